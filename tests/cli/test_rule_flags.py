"""Weights, orders, cut-offs and constraints in the command, and what it says of them."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, log_loss, r2_score, roc_auc_score
from tools import need_module

from tsetlinkit import DataWarning, RuleClassifier, RuleRegressor, load
from tsetlinkit._cli import fit_estimator as tuning
from tsetlinkit._cli.printing import with_flags

ROW = np.arange(240)
SIZES = np.array(["S", "M", "L"])
PEOPLE = {"age": ROW % 80, "size": SIZES[ROW % 3], "y": 0.5 + (ROW % 80 > 18) + ROW % 3}
# Most rows say that y is a, but nearly all the weight says the opposite.
HEAVY = ROW // 2 % 3 == 0
OUTWEIGHED = {"a": ROW % 2, "w": np.where(HEAVY, 50, ROW // 6 % 3), "y": ROW % 2 ^ HEAVY}

both_ways = pytest.mark.parametrize("way", ["--no-chunked", "--chunked"])


@pytest.fixture
def fit(tsetlin):
    def run(flags, columns, status=0):
        pd.DataFrame(columns).to_csv("t.csv", index=False)
        return tsetlin(f"fit t.csv --target y --quiet -o m --folds 2 {flags}", status)

    return run


def score(printed, name):
    return float(re.search(rf"{name} +(\S+)", printed.out)[1])


@both_ways
@pytest.mark.parametrize("flags", ["", "--task regression", "--clauses 10 --epochs 10"])
def test_weights_decide_the_model_its_score_and_the_baselines(fit, way, flags):
    printed = fit(f"--weight w {way} {flags}", OUTWEIGHED)
    model = load("m")
    assert model.feature_names_in_.tolist() == ["a"]
    assert model.predict(pd.DataFrame({"a": [0, 1]})).round().tolist() == [1, 0]
    assert f"from {np.count_nonzero(OUTWEIGHED['w'])} rows, weighted by w" in printed.out
    assert "folds, weighted by w" in printed.out
    for name in "this model", "linear model", "tree of depth 4":
        assert score(printed, name) > 0.75


def test_the_figures_and_the_search_are_weighted(fit, monkeypatch):
    need_module("optuna")
    found, tune = [], tuning.tune

    def noting(*arguments, **more):
        found.append(tune(*arguments, **more))
        return found[0]

    monkeypatch.setattr(tuning, "tune", noting)
    fit("--weight w --tune 2 --clauses 10 --epochs 10 --report p.html", OUTWEIGHED)
    assert found[0].trials.loss.min() < 0.4
    page = Path("p.html").read_text(encoding="utf-8")
    wrong = re.findall(r'class="wrong"[^>]*>(\d+)<', page)
    assert len(wrong) == 2
    assert sum(map(int, wrong)) == OUTWEIGHED["w"][~HEAVY].sum()  # the weights count rows


@both_ways
def test_evaluate_weighs_as_scikit_learn_does(fit, tsetlin, way):
    X, y, w = pd.DataFrame({"a": OUTWEIGHED["a"]}), OUTWEIGHED["y"], OUTWEIGHED["w"]
    fit("--weight w --folds 0", OUTWEIGHED)
    printed, said = tsetlin(f"evaluate m t.csv --weight w {way}"), load("m").predict_proba(X)[:, 1]
    for name, wanted in [
        ("ROC AUC", roc_auc_score(y, said, sample_weight=w)),
        ("accuracy", accuracy_score(y, said > 0.5, sample_weight=w)),
        ("log-loss", log_loss(y, said, sample_weight=w)),
    ]:
        assert score(printed, name) == pytest.approx(wanted, abs=6e-4)
    assert f"2000 of {w[y == 1].sum()} found" in printed.out
    fit("--weight w --folds 0 --task regression", OUTWEIGHED)
    wanted = r2_score(y, load("m").predict(X), sample_weight=w)
    printed = tsetlin(f"evaluate m t.csv --weight w {way}")
    assert score(printed, "R2") == pytest.approx(wanted, abs=6e-4)


@both_ways
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.where(ROW == 4, -1, 1), "negative or infinite in data rows 5"),
        (np.where(ROW == 4, np.nan, 1), "missing in data rows 5"),
        (0 * ROW, "0 in every row"),
        (SIZES[ROW % 3], "'w'"),
    ],
)
def test_weights_that_cannot_be_used(fit, tsetlin, way, weights, message):
    fit("--folds 0 --ignore w", OUTWEIGHED)
    assert message in fit(f"--weight w {way}", OUTWEIGHED | {"w": weights}, 1).err
    assert message in tsetlin(f"evaluate m t.csv --weight w {way}", 1).err


@both_ways
@pytest.mark.parametrize("kind", ["", "--clauses 10 --epochs 2"])
def test_orders_and_cut_offs_reach_the_bits(fit, tsetlin, way, kind):
    printed = fit(f"--ordered size=S,M,L --thresholds AGE=65,18 {way} {kind}", PEOPLE)
    age, size = load("m").booleanizer_._columns
    assert set(age.thresholds) <= {18, 65}
    assert (size.ordered, size.named_categories) == (True, [*SIZES])
    assert "ordered categories 'S' < 'M' < 'L'" in printed.out
    assert not tsetlin("predict m t.csv").err


def test_an_order_of_values_that_look_like_something_else(fit, tsetlin):
    columns = {"a": np.array(["no", "yes"])[ROW % 2], "b": np.array(["1,5", "<=2"])[ROW // 120]}
    fit('--ordered a=yes,no --ordered b="1,5",<=2', columns | {"y": ROW % 2})
    orders = [column.named_categories for column in load("m").booleanizer_._columns]
    assert orders == [["yes", "no"], ["1,5", "<=2"]]
    assert tsetlin("predict m t.csv").out.split()[1:3] == ["0", "1"]


def test_flags_become_settings_and_only_the_last_fit_resamples(fit, monkeypatch):
    seen, original = [], RuleRegressor.fit

    def noting(self, *arguments, **more):
        seen.append(self.get_params())
        return original(self.set_params(monotonic_cst=None), *arguments, **more)

    monkeypatch.setattr(RuleRegressor, "fit", noting)
    flags = "--min-rows 7 --interactions Age,size --weight w --weight-type relative --resamples 2"
    fit(f"{flags} --ordered size=S,M,L --increasing size", PEOPLE | {"w": 1})
    assert [one["n_resamples"] for one in seen] == [2, 0, 0]
    assert seen[0]["monotonic_cst"] == {"size": 1}
    for one in seen:
        names = "min_samples_leaf", "interaction_cst", "weight_type"
        assert [one[name] for name in names] == [7, [["age", "size"]], "relative"]
    fit("--interactions none --folds 0", PEOPLE)
    assert seen[-1]["interaction_cst"] == "no_interactions"


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--weight y", 2, "--weight names the target"),
        ("--weight-type counts", 2, "needs --weight"),
        ("--machine --min-rows 3", 2, "contradicts --min-rows"),
        ("--interactions none --interactions age", 2, "contradicts"),
        ("--interactions age,", 2, "not a list"),
        ("--ordered size", 2, "not a column and a list"),
        ("--ordered age=1 --thresholds age=1", 2, "more than one"),
        ("--interactions age,sise", 1, "'size'"),
        ("--min-rows 0", 1, "--min-rows must be"),
        ("--resamples 1", 1, "--resamples must be"),
        ("--ordered size=S,M", 1, "holds 'L', which its order lacks"),
        ("--ordered size=S,M --chunked", 1, "holds 'L', which its order lacks"),
        ("--thresholds age=old", 1, "finite numbers"),
        ("--thresholds size=1", 1, "holds categories"),
        ("--increasing size", 1, "--ordered"),
    ],
)
def test_flags_that_are_refused(fit, flags, status, message):
    assert message in fit(flags, PEOPLE, status).err


def test_a_warning_of_the_fit_names_the_flag_once_and_is_in_the_report(fit, monkeypatch):
    original = RuleClassifier.fit

    def warning(self, X, *arguments, **more):
        warnings.warn(f'Of {len(X)} rows. Pass weight_type="counts".', DataWarning, stacklevel=1)
        return original(self, X, *arguments, **more)

    monkeypatch.setattr(RuleClassifier, "fit", warning)
    printed = fit("--report p.html --max-rules 1", OUTWEIGHED)
    assert printed.err.count('weight_type="counts" (--weight-type counts)') == 1
    assert "--weight-type counts" in Path("p.html").read_text(encoding="utf-8")


def test_a_flag_is_not_added_to_a_column_or_twice():
    for message in "Column 'max_rules' is empty.", "Raise max_rules (--max-rules).":
        assert with_flags(message) == message


def test_a_model_without_rules_says_so_and_gives_no_advice(fit):
    printed = fit("--report p.html", {"a": ROW % 2, "y": ROW // 2 % 2})
    said = "No rule beats chance, so every row gets the same answer."
    assert said in printed.out
    assert said in Path("p.html").read_text(encoding="utf-8")
    assert not printed.err


def test_a_constraint_against_the_data_is_named(fit):
    debt = ROW % 20
    printed = fit("--increasing debt", {"debt": debt, "y": np.where(debt > 10, "default", "paid")})
    assert "No rule within --increasing debt beats chance" in printed.out
    assert "but it is not bound by --increasing debt" in printed.err
    assert printed.err.count("the data run the other way") == 1


@both_ways
def test_the_rules_obey_the_flags_with_or_without_a_checkpoint(fit, way):
    columns = PEOPLE | {"y": PEOPLE["y"] + 3 * (ROW % 80 > 59) * (ROW % 3 == 2)}
    assert " AND " in fit(f"--folds 0 {way}", columns).out
    flags = "--ordered size=S,M,L --increasing size --interactions none --min-rows 58 --resamples 2"
    flags += f" --folds 0 {way}"
    printed, model = fit(f"{flags} --checkpoint c", columns), load("m")
    assert "found in" in printed.out
    assert not Path("c").exists()
    assert {len(rule.conditions) for rule in model.rules()} == {1}
    assert all(58 <= rule.rows <= len(ROW) - 58 for rule in model.rules())
    assert (np.diff(model.predict(pd.DataFrame({"age": 70, "size": SIZES}))) > 0).all()
    assert fit(flags, columns).out == printed.out


@both_ways
@pytest.mark.parametrize("kind", ["", "--clauses 10 --epochs 2"])
def test_an_outlier_is_named_with_its_row(fit, way, kind):
    y = np.where(ROW == 16, 999999, PEOPLE["y"] + ROW % 7 / 100)
    printed = fit(f"--weight w {way} {kind}", PEOPLE | {"y": y, "w": 1 * (ROW > 3)})
    assert "999999 in data row 17." in printed.err
    assert printed.err.count("999999") == 1
    assert "dominates the cross-validated score" in printed.err
    assert "constant guess" not in printed.err


def test_an_outlier_that_the_sample_of_a_large_file_lacks(fit, monkeypatch):
    monkeypatch.setattr("tsetlinkit._data.sampling._SAMPLE_ROWS", 10)
    y = np.where(ROW == 200, -5e6, ROW / 8)
    printed = fit("--chunked --clauses 10 --epochs 2", {"a": ROW % 2, "y": y})
    assert "-5000000 in data row 201." in printed.err
    assert "dominates" not in printed.err
