"""`fit --rules`, `fit --from` and `compare`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tsetlinkit import RuleClassifier, load
from tsetlinkit._rule_search import learner

DRAWS = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "age": DRAWS.integers(18, 80, 600),
        "debt": DRAWS.normal(0, 9, 600).round(1),
        "zone": DRAWS.choice(["01", "1", "02"], 600),
        "job": ["rare", *DRAWS.choice(["cook", "chéf"], 599)],
    }
)
SCORE = 2 * (ROWS.age > 40) - 0.2 * ROWS.debt + 2 * (ROWS.zone == "01") + DRAWS.logistic(size=600)
ROWS["status"] = np.where(SCORE > 2, "good", "bad")
ROWS["leak"] = ROWS.status == "good"


@pytest.fixture(scope="module")
def old():
    model = RuleClassifier(5, pos_label="bad", threshold=0.3, min_samples_leaf=9)
    return model.set_params(monotonic_cst={"zone": 0}).fit(ROWS.iloc[:400, :4], ROWS.status[:400])


@pytest.fixture
def run(tsetlin, old):
    ROWS.to_csv("t.csv", index=False)
    old.save("old")
    tsetlin("rules old -o rules.csv")
    return tsetlin


def texts(model):
    return {str(rule) for rule in model.rules()}


@pytest.mark.parametrize("way", ["--no-chunked", "--chunked"])
def test_an_unedited_file_gives_the_old_model(run, old, way):
    run(f"fit t.csv --from old --rules rules.csv --keep-weights --folds 0 -o new {way}")
    new, X = load("new"), ROWS.iloc[:, :4]
    np.testing.assert_array_equal(new.predict_proba(X), old.predict_proba(X))
    np.testing.assert_array_equal(new.predict(X), old.predict(X))


def test_a_file_saved_by_a_german_excel_gives_the_same_weights_for_the_same_class(run, old):
    frame = pd.read_csv("rules.csv")
    frame.loc[len(frame), ["weight", "rule"]] = 1.25, "job = chéf"
    frame.to_csv("rules.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    run("fit t.csv --target status --text zone --rules rules.csv --keep-weights --folds 0 -o new")
    assert {(str(rule), rule.label, rule.weight) for rule in load("new").rules()} == {
        ("job = chéf", "bad", 1.25),
        *((str(rule), "bad", rule.weight) for rule in old.rules()),
    }


def test_typed_rules_may_be_short_lines_and_rare_and_name_any_column(run, old):
    with Path("rules.csv").open("a") as file:
        file.write(",,job = rare\n,,leak\n")
    printed = run("fit t.csv --from old --rules rules.csv --folds 2 -o new")
    assert texts(load("new")) == {*texts(old), "job = rare", "leak"}
    assert "optimistic if the given rules were chosen on these rows" in printed.out
    assert "could not be fitted" not in printed.err


def test_the_folds_fit_only_the_given_rules(run):
    Path("one.csv").write_text("rule\nage > 40\n")
    printed = run("fit t.csv --target status --rules one.csv --folds 2")
    score = float(printed.out.split("this model")[1].split()[0])
    assert score == pytest.approx(roc_auc_score(ROWS.status, ROWS.age > 40), abs=0.003)


def test_a_retrain_inherits_all_that_no_flag_overrides(run, old, monkeypatch):
    starts, of = [], learner.ReadRules.of
    monkeypatch.setattr(
        learner.ReadRules, "of", lambda *given: starts.append(given[0]) or of(*given)
    )
    printed = run("fit t.csv --from old --max-rules 20 --decreasing age --folds 2 -o new")
    new = load("new")
    assert (new.max_rules, new.min_samples_leaf, new.pos_label, new.threshold) == (
        20,
        9,
        "bad",
        0.3,
    )
    assert new.monotonic_cst == {"zone": 0, "age": -1}
    assert list(new.feature_names_in_) == list(old.feature_names_in_)
    assert "as in the old model: 'leak'" in printed.err
    assert (
        f"Kept {len(texts(old) & texts(new))} of the old model's {len(old.rules())}" in printed.out
    )
    # The folds start from the old model, and not from the one that has seen their rows.
    assert [{rule.text for rule in one.given.rules} for one in starts] == [
        {"always", *texts(old)}
    ] * 3


def test_a_mistake_leaves_the_saved_model(run):
    before = Path("old").read_bytes()
    Path("rules.csv").write_text("rule\nage > 40\nincome > 3\n")
    assert "rules.csv, line 3" in run("fit t.csv --from old --rules rules.csv -o old", 1).err
    assert Path("old").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "required: --target"),
        ("--from old --unlimited", "not --unlimited"),
        ("--from old --keep-weights", "needs --rules"),
        ("--from old --rules rules.csv --max-rules 3", "--rules has none"),
    ],
)
def test_flags_that_contradict(run, flags, message):
    assert message in run(f"fit t.csv {flags}", 2).err


def test_compare_reads_each_models_own_columns(run, old):
    new = RuleClassifier.from_rules(["leak"], ROWS[["leak"]], ROWS.status)
    new.save("new")
    found = json.loads(run("compare old new t.csv --json").out)
    wrong = old.predict(ROWS.iloc[:, :4]) != ROWS.status
    assert sum(change["rows"] for change in found["changes"]) == wrong.sum()
    assert found["gains"]["accuracy"]["gain"] == pytest.approx(wrong.mean())

    ROWS.drop(columns="status").to_csv("t.csv", index=False)
    printed = run("compare old new t.csv")
    assert f"Decisions changed on {wrong.sum()} of 600 rows" in printed.out
    assert "no answers" in printed.err
