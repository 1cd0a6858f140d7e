"""`drift`, and the profile that a model keeps for it."""

import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import tsetlinkit as tk
from tsetlinkit._data import sampling
from tsetlinkit._files import container


def customers(seed, n=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "tenure": rng.integers(1, 73, n),
            "plan": rng.choice(["monthly", "yearly", "<b>trial"], n, p=[0.5, 0.4, 0.1]),
            "spend": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 1, n)),
            "town": [f"town{at}" for at in rng.zipf(1.2, n) % 900],
        }
    )
    risk = 2 * (X.plan == "monthly") - X.tenure / 20
    return X, pd.Series(np.where(rng.logistic(size=n) < risk, "gone", "stays"), name="churn")


(X, Y), NEW = customers(0), customers(1)[0]
IN_DAYS = NEW.assign(tenure=NEW.tenure * 30)


@pytest.fixture(scope="module")
def model():
    return tk.RuleClassifier(pos_label="gone", threshold=0.37).fit(X, Y)


def by_column(result):
    return {one["column"]: one for one in result.to_dict()["columns"]}


def changed(model, **fields):
    return copy(model)._adopt(replace(model._model, **fields))


@pytest.mark.filterwarnings("ignore:The scale seems to differ")
def test_tenure_in_days(model):
    result = tk.drift(model, IN_DAYS)
    found, score = by_column(result), result.to_dict()["score"]
    assert result.has_drifted
    assert [name for name, one in found.items() if one["has_moved"]] == ["tenure"]
    assert found["tenure"]["out_of_range"] == {"then": 0, "now": (IN_DAYS.tenure > 72).mean()}
    for when, rows in ("then", X), ("now", IN_DAYS):
        assert score["flagged"][when] == pytest.approx((model.predict(rows) == "gone").mean())
        assert score["mean"][when] == pytest.approx(model.predict_proba(rows)[:, 0].mean())
        assert found["spend"]["empty"][when] == rows.spend.isna().mean()
    assert "drift in tenure, the score." in str(result)


def test_a_renamed_category_but_not_another_spelling(model):
    result = tk.drift(model, NEW.replace("<b>trial", "free"))
    assert result.has_drifted
    assert by_column(result)["plan"]["unseen"] == {
        "then": 0,
        "now": (NEW.plan == "<b>trial").mean(),
    }
    assert "'plan' has 'free'" in str(result)
    assert "&lt;b&gt;trial" in result._repr_html_()
    assert "<b>" not in result._repr_html_()
    assert not tk.drift(model, NEW.replace("monthly", "Monthly")).has_drifted


def test_psi_and_its_test_are_the_textbook_ones(model):
    older = NEW[NEW.tenure > NEW.index % 20]
    found = by_column(tk.drift(model, older))["tenure"]
    cuts = [0, *(float(one["bin"].split()[-1]) for one in found["bins"][:-1]), 99]
    counts = np.array([pd.cut(rows.tenure, cuts).value_counts(sort=False) for rows in (X, older)])
    then, now = counts / counts.sum(axis=1, keepdims=True)
    test = stats.chi2_contingency(counts, lambda_="log-likelihood")
    assert [found["psi"], found["chance"], np.log(found["p_value"])] == pytest.approx(
        [
            stats.entropy(then, now) + stats.entropy(now, then),
            9 * (1 / len(X) + 1 / len(older)),
            np.log(test.pvalue),
        ]
    )


def test_small_samples_raise_no_false_alarm_and_still_a_true_one(model):
    results = [tk.drift(model, NEW[first : first + 30]) for first in range(0, 1500, 30)]
    assert np.mean([by_column(one)["tenure"]["psi"] > 0.2 for one in results]) > 0.5
    assert not any(one.has_drifted for one in results)
    assert tk.drift(model, IN_DAYS[:30]).has_drifted


def test_a_column_that_no_rule_reads_is_reported_and_raises_no_alarm(model):
    result = tk.drift(model, NEW.assign(spend=np.nan, extra=1))
    first = result.to_frame().iloc[0]
    assert first[["column", "is_read", "has_moved", "empty_now"]].tolist() == ["spend", 0, 1, 1]
    assert not result.has_drifted


def test_a_cut_off_that_is_moved_after_the_fit(model):
    moved = copy(model).set_params(threshold=0.61)
    then = tk.drift(moved, NEW).to_dict()["score"]["flagged"]["then"]
    assert then == pytest.approx((moved.predict(X) == "gone").mean(), abs=0.02)


def test_a_reference_takes_the_place_of_training(model):
    assert tk.drift(model, NEW, X).to_dict()["columns"] == tk.drift(model, NEW).to_dict()["columns"]
    assert not tk.drift(model, IN_DAYS[:700], reference=IN_DAYS[700:]).has_drifted
    assert tk.drift(model, NEW, reference=IN_DAYS).has_drifted


def test_other_weights_make_the_past_of_the_score_unknown(model):
    clauses = model._model.rule_clauses
    edited = changed(model, rule_clauses=replace(clauses, weights=clauses.weights * 2))
    found = tk.drift(edited, NEW).to_dict()
    assert (found["score"], found["has_drifted"], len(found["columns"])) == (None, False, 4)
    assert "rules have changed" in found["notes"][0]


def test_without_a_profile_the_shares_of_the_literals_serve(model, small):
    unlimited = tk.RuleClassifier(None, None, random_state=0).fit(X[:200], Y[:200])
    others = (model, X), (small().fit(X, Y), X), (unlimited, X[:200])
    for one, rows in ((changed(one, profile=None), rows) for one, rows in others):
        assert tk.drift(one, rows).to_frame().psi.max() < 1e-9
        assert not tk.drift(one, NEW).has_drifted
        assert tk.drift(one, IN_DAYS).has_drifted
        assert "--reference" in str(tk.drift(one, NEW))
    with pytest.raises(tk.InputError, match="--reference"):
        tk.drift(changed(model, profile=None, literal_frequencies=None), NEW)


def test_the_classes_that_are_predicted():
    model = tk.RuleClassifier(3).fit(X[["tenure"]], X.tenure // 25)
    young = NEW[NEW.tenure < 40]
    bins = tk.drift(model, young).to_dict()["score"]["bins"]
    for when, rows in ("then", X), ("now", young):
        shares = np.bincount(rows.tenure // 25, minlength=3) / len(rows)
        assert [one[when] for one in bins] == pytest.approx(shares)


def test_dates_and_free_text():
    def notes(start, word):
        days = pd.date_range(start, periods=300)
        texts = [f"{word} {'very ' * (at % 9)}late by {at} days" for at in range(300)]
        return pd.DataFrame({"day": days, "note": texts})

    old = notes("2020-01-01", "paid")
    model = tk.RuleRegressor(1).fit(old, np.arange(300))
    assert tk.drift(model, old).to_frame().psi.max() == 0
    found = by_column(tk.drift(model, notes("2021-01-01", "a much longer form of words, paid")))
    assert [found[name]["has_moved"] for name in ("day", "note")] == [True, True]
    assert found["day"]["bins"][-1]["bin"].startswith("over 2020-")


def test_a_wide_sparse_matrix_is_profiled_where_the_rules_read():
    rng = np.random.default_rng(0)
    dense = (rng.random((600, 300)) < 0.02) * 1.0
    dense[:, 250], dense[:, 7] = rng.normal(size=600), rng.random(600) < 0.5
    matrix = sparse.csr_array(dense)
    model = tk.RuleRegressor(2).fit(matrix, 2 * dense[:, 7] + dense[:, 250])
    found = tk.drift(model, matrix).to_dict()
    assert {one["column"]: one["psi"] for one in found["columns"]} == {"x7": 0, "x250": 0}
    assert found["score"]["psi"] == 0
    assert found["score"]["mean"]["then"] == pytest.approx(model.predict(matrix).mean(), abs=1e-6)


def test_the_profile_is_the_same_in_any_order_in_chunks_and_from_the_file(model, tmp_path):
    rows = X.assign(churn=Y).sample(frac=1, random_state=0)
    rows.to_parquet(tmp_path / "t.parquet")
    model.save(tmp_path / "m")
    shuffled = copy(model).fit(rows[list(X)], rows.churn)
    scanned = copy(model).fit(tk.scan_table(tmp_path / "t.parquet"), "churn")
    for other in shuffled, scanned, tk.load(tmp_path / "m"):
        assert other._model.profile == model._model.profile


def test_the_rows_that_a_scan_picks_for_rare_values_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 300)
    X.assign(churn=Y).to_parquet(tmp_path / "t.parquet")
    model = tk.RuleClassifier(2).fit(tk.scan_table(tmp_path / "t.parquet"), "churn")
    result = tk.drift(model, X)
    assert result.to_dict()["rows"]["then"] == 300
    assert by_column(result)["town"]["psi"] < 0.05


def test_the_profile_quotes_no_row_and_is_small(model, tmp_path):
    model.save(tmp_path / "m")
    profile = container.read(tmp_path / "m")[0]["profile"]
    _, _, (_, cuts, counts, _), (_, towns, *_) = profile["columns"]
    assert min(counts) >= 10
    assert not X.spend.isin(cuts).any()
    assert X.town.value_counts()[towns].min() >= 10
    assert len(json.dumps(profile)) < 2500


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["columns"], 3),
        (["columns", 0, 0], 4),
        (["columns", 0, 0], 2),
        (["columns", 0, 1, 0], 1e9),
        (["columns", 0, 1, 0], "a"),
        (["columns", 1, 1, 0], 1),
        (["columns", 0, 2], [1, 2]),
        (["columns", 0, 2, 0], -1),
        (["columns", 1, 2], [0] * 5),
        (["columns", 0, 3], 10**6),
        (["predictions", 1], [1]),
        (["predictions", 2, -1], 1.5),
        (["predictions", 3], None),
        (["other"], 1),
    ],
)
def test_a_damaged_profile(model, tmp_path, path, value):
    model.save(tmp_path / "m")
    description, arrays = container.read(tmp_path / "m")
    entry = description["profile"]
    for key in path[:-1]:
        entry = entry[key]
    entry[path[-1]] = value
    container.write(tmp_path / "m", description, arrays)
    with pytest.raises(tk.ModelFileError):
        tk.load(tmp_path / "m")


@pytest.mark.parametrize("chunked", ["--chunked", "--no-chunked"])
def test_the_exit_status(model, tsetlin, chunked):
    model.save("m")
    NEW.to_csv("new.csv", index=False)
    IN_DAYS.assign(id=1).to_csv("days.csv", index=False)
    Path("other.csv").write_text("a,b\n1,2\n")
    assert "no drift" in tsetlin(f"drift m new.csv --fail-above 0.2 {chunked}").out
    assert "drift in tenure" in tsetlin(f"drift m days.csv {chunked}").out
    printed = tsetlin(f"drift m days.csv --fail-above 0.2 --json {chunked}", 3).out
    assert json.loads(printed)["columns"] == tk.drift(model, IN_DAYS).to_dict()["columns"]
    tsetlin(f"drift m days.csv --fail-above 50 {chunked}")
    tsetlin(f"drift m days.csv --fail-above 0 --reference days.csv {chunked}")
    tsetlin(f"drift m other.csv --fail-above 0.2 {chunked}", 1)
    tsetlin("drift m new.csv --fail-above nan", 2)
