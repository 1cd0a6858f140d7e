"""`evaluate`, against scikit-learn, SciPy and pandas."""

import html
import json
import re
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import tsetlinkit as tk
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._evaluation import ranking
from tsetlinkit._evaluation.scoring import Scorer
from tsetlinkit._evaluation.segments import Segments

MARKUP = '<b>R&D</b>"<script>'
INPUTS = ["debt", f"{MARKUP} job"]


def loans(seed, n=900):
    rng = np.random.default_rng(seed)
    debt, job = rng.uniform(0, 100, n).round(1), rng.choice(["clerk", MARKUP, "none"], n)
    risk = debt / 25 + 2 * (job == MARKUP) - 4
    years = rng.uniform(0.1, 2, n).round(2)
    return pd.DataFrame(dict(zip(INPUTS, (debt, job), strict=True))).assign(
        status=np.where(rng.logistic(size=n) < risk, "bad", "good"),
        grade=np.digitize(risk + rng.normal(size=n), [-2, 0]),
        claims=rng.poisson(years * np.exp(risk / 2)),
        years=years,
        weight=rng.integers(0, 4, n) / 2,
        branch=np.where(rng.random(n) < 0.1, None, rng.choice([MARKUP, "Ayr"], n)),
    )


OLD, NEW = loans(0), loans(1)


@pytest.fixture(scope="module")
def scorer():
    return tk.RuleClassifier(pos_label="bad", costs={"bad": 4}).fit(OLD[INPUTS], OLD.status)


@pytest.fixture(scope="module")
def pricer():
    rates = (OLD.claims / OLD.years).rename("claims")
    model = tk.RuleRegressor(3, loss="poisson").fit(OLD[INPUTS], rates, OLD.years)
    return model._adopt(replace(model._model, task=replace(model._model.task, exposure="years")))


def numbers_in(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    return [value] if isinstance(value, int | float) else []


def test_two_classes_with_the_first_positive_at_a_cut_off(scorer):
    found = tk.evaluate(scorer, NEW, "status", sample_weight="weight").to_dict()
    bad, p, w = NEW.status == "bad", scorer.predict_proba(NEW[INPUTS])[:, 0], NEW.weight
    false, true, _ = metrics.roc_curve(bad, p, sample_weight=w)
    auc = metrics.roc_auc_score(bad, p, sample_weight=w)
    assert {name: x for name, x in found["discrimination"].items() if name != "curve"} == (
        pytest.approx(
            {
                "ROC AUC": auc,
                "Gini": 2 * auc - 1,
                "KS": (true - false).max(),
                "average precision": metrics.average_precision_score(bad, p, sample_weight=w),
            }
        )
    )
    decision, flagged = found["decision"], p >= 0.2
    matrix = metrics.confusion_matrix(~bad, ~flagged, sample_weight=w)
    assert [one["weight"] for one in decision["confusion"]] == matrix.ravel().tolist()
    assert [decision[name] for name in ("threshold", "precision", "recall", "cost")] == (
        pytest.approx(
            [
                0.2,
                metrics.precision_score(bad, flagged, sample_weight=w),
                metrics.recall_score(bad, flagged, sample_weight=w),
                (4 * matrix[0, 1] + matrix[1, 0]) / w.sum(),
            ]
        )
    )
    assert found["calibration"]["Brier"] == pytest.approx(
        metrics.brier_score_loss(bad, p, sample_weight=w)
    )
    assert (found["rows"], found["positive_class"]) == ((w > 0).sum(), "bad")
    assert found["settings"]["costs"] == {"bad": 4}


def test_ks_and_the_tenths(scorer):
    found = tk.evaluate(scorer, NEW[INPUTS], NEW.status).to_dict()
    rows = pd.DataFrame({"expected": scorer.predict_proba(NEW[INPUTS])[:, 0]})
    rows = rows.assign(observed=NEW.status == "bad").sort_values("expected")
    ks = stats.ks_2samp(rows.expected[rows.observed], rows.expected[~rows.observed], method="asymp")
    assert found["discrimination"]["KS"] == pytest.approx(ks.statistic)
    tenths = pd.DataFrame(found["calibration"]["tenths"])
    assert tenths.rows.tolist() == pytest.approx([90] * 10, abs=25)
    means = rows.groupby(np.repeat(np.arange(10), tenths.rows)).mean()
    assert tenths[["expected", "observed"]].to_numpy() == pytest.approx(means.to_numpy())


def test_segments_by_a_column_that_is_no_input_by_ranges_and_by_many_values(scorer):
    new = NEW.assign(id=[f"n{at % 50}" for at in range(len(NEW))])
    found = tk.evaluate(scorer, new, "status", by=["branch", "debt", "id"]).to_dict()["segments"]
    new["p"] = scorer.predict_proba(NEW[INPUTS])[:, 0]
    groups = dict(iter(new.groupby(new.branch.fillna("(empty)"))))
    assert [one["segment"] for one in found["branch"]] == [MARKUP, "Ayr", "(empty)"]
    for one in found["branch"]:
        bad, p = groups[one["segment"]].status == "bad", groups[one["segment"]].p
        assert [one["rows"], one["observed"], one["expected"], one["scores"]["ROC AUC"]] == (
            pytest.approx([len(p), bad.mean(), p.mean(), metrics.roc_auc_score(bad, p)])
        )
    cuts = [float(one["segment"].split()[-1]) for one in found["debt"][:-1]]
    sizes = pd.cut(new.debt, [-1, *cuts, 101]).value_counts(sort=False)
    assert [one["rows"] for one in found["debt"]] == sizes.tolist()
    assert [one["rows"] for one in found["id"]] == [18] * 20 + [540]


def test_a_rule_then_and_now(scorer):
    rules = tk.evaluate(scorer, NEW, "status").to_dict()["rules"]
    (rule,) = (one for one in rules if "job" in one["rule"])
    for when, rows in ("then", OLD), ("now", NEW):
        holds = (rows[INPUTS[1]] == MARKUP) ^ ("!=" in rule["rule"])
        outcome = (rows.status[holds] == "bad").mean()
        assert list(rule[when].values()) == pytest.approx([holds.sum(), holds.mean(), outcome])


def test_counts_are_scored_with_their_exposure_and_never_without(pricer):
    found, rates = tk.evaluate(pricer, NEW, "claims").to_dict(), pricer.predict(NEW[INPUTS])
    observed, years = (NEW.claims / NEW.years).to_numpy(), NEW.years.to_numpy()
    assert found["scores"] == pytest.approx(
        {
            "deviance": metrics.mean_poisson_deviance(observed, rates, sample_weight=years),
            "actual/expected": NEW.claims.sum() / (rates @ years),
        }
    )
    # How much more often a claim ranks above a year of exposure than below it.
    gini, best = (
        NEW.claims.to_numpy() @ np.sign(by[:, None] - by) @ years / NEW.claims.sum() / years.sum()
        for by in (rates, observed)
    )
    assert found["discrimination"]["Gini"] == pytest.approx(gini)
    assert found["discrimination"]["normalised Gini"] == pytest.approx(gini / best)
    with pytest.raises(tk.InputError, match="fitted with the exposure 'years'"):
        tk.evaluate(pricer, NEW[INPUTS], NEW.claims)


def test_many_classes_and_a_machine(small):
    model = small().fit(OLD[INPUTS], OLD.grade)
    found, p = tk.evaluate(model, NEW, "grade").to_dict(), model.predict_proba(NEW[INPUTS])
    assert [found["discrimination"]["ROC AUC"], found["calibration"]["Brier"]] == pytest.approx(
        [
            metrics.roc_auc_score(NEW.grade, p, multi_class="ovr"),
            ((p - np.eye(3)[NEW.grade]) ** 2).sum(axis=1).mean(),
        ]
    )
    counted = {(r.label, str(r)): r for r in model.rules(NEW[INPUTS], NEW.grade)}
    assert len(found["rules"]) == 9
    for one in found["rules"]:
        rule = counted[one["class"], one["rule"]]
        assert (one["then"], one["now"]["rows"], one["now"]["outcome"]) == (
            (None, rule.rows, rule.share)
        )


def test_the_unlimited_model_of_amounts_that_may_be_negative():
    y = NEW.debt - 50
    model = tk.RuleRegressor(None, None, random_state=0).fit(NEW[INPUTS][:150], y[:150])
    result = tk.evaluate(model, NEW, y)
    found = result.to_dict()
    assert found["scores"]["R2"] == pytest.approx(model.score(NEW[INPUTS], y))
    unknown = {"Gini": None, "normalised Gini": None, "curve": []}
    assert (found["discrimination"], len(found["rules"])) == (unknown, 10)
    assert "The main rules, of" in result._repr_html_()


def test_rows_of_one_class_give_strict_json(scorer):
    result = tk.evaluate(scorer, NEW[NEW.status == "good"][:1], "status", by="branch")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["scores"]["ROC AUC"] is None
    assert not re.search(r"\b(nan|None)\b", f"{result} {result._repr_html_()}")


def test_chunks_a_scan_and_polars_give_the_same(scorer, tmp_path):
    whole = numbers_in(tk.evaluate(scorer, NEW, "status", by="debt").to_dict())
    sums = Scorer(scorer, [Segments("debt", NEW.debt)])
    for _, rows in NEW.groupby(NEW.debt // 30):
        y = scorer._model.task.encode(rows.status)
        sums.add(as_table(rows[INPUTS]), y, np.ones(len(y)), None, [rows.debt])
    assert numbers_in(sums.result({})) == pytest.approx(whole)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    for X in tk.scan_table(tmp_path / "new.csv"), pl.from_pandas(NEW):
        found = tk.evaluate(scorer, X, "status", by="debt").to_dict()
        assert numbers_in(found) == pytest.approx(whole)


def test_a_ranking_of_ever_new_scores_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_LEVELS", 400)
    rng, sums = np.random.default_rng(0), ranking.Ranking()
    p = rng.random((20, 300))
    y = rng.random(p.shape) < p
    for chunk in zip(p, y, np.ones(p.shape), strict=True):
        sums.add(*chunk)
    assert len(sums.roc()[0]) <= 401
    auc = metrics.roc_auc_score(y.ravel(), p.ravel())
    assert sums.of_a_class()["ROC AUC"] == pytest.approx(auc, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "brunch"}, "no column 'brunch' for by. Did you mean 'branch'"),
        ({"by": NEW.branch[:5]}, "900 rows, but by has 5 values for 'branch'"),
        ({"by": np.zeros((900, 2))}, "one value a row"),
        ({"exposure": "years"}, "is for a regressor"),
    ],
)
def test_bad_arguments(scorer, arguments, message):
    with pytest.raises(tk.InputError, match=message):
        tk.evaluate(scorer, NEW, "status", **arguments)


@pytest.mark.parametrize("chunked", ["--chunked", "--no-chunked"])
def test_the_command_gives_what_python_does(pricer, tsetlin, chunked):
    pricer.save("m")
    NEW.to_csv("new.csv", index=False)
    line, expected = (
        f"evaluate m new.csv {chunked}",
        tk.evaluate(pricer, NEW, "claims", by="branch"),
    )
    printed = tsetlin(f"{line} --by branch --json out.json --report page.html").out
    assert printed == f"{expected}\nWrote page.html and out.json.\n"
    assert tsetlin(f"{line} --by branch --json --report page.html").out == (
        Path("out.json").read_text()
    )
    found = json.loads(Path("out.json").read_text())
    assert numbers_in(found) == pytest.approx(numbers_in(expected.to_dict()))
    NEW.rename(columns={"years": "time"}).to_csv("new.csv", index=False)
    assert "give --exposure COLUMN" in tsetlin(line, 1).err
    assert "with exposure time" in tsetlin(f"{line} --exposure time --json out.json").out
    for wrong in {"years": 0.0, "claims": 1}, {"claims": -1}:
        pd.concat([NEW[:6], NEW[6:7].assign(**wrong)]).to_csv("new.csv", index=False)
        assert re.search(r"rows? .*\b7\b", tsetlin(line, 1).err)


@pytest.mark.parametrize("chunked", ["--chunked", "--no-chunked"])
def test_the_command_keeps_rows_whose_segment_is_empty_in_their_place(scorer, tsetlin, chunked):
    scorer.save("m")
    new = NEW.sort_values("branch").iloc[np.arange(-40, 860)]
    new.to_csv("new.csv", index=False)
    expected = tk.evaluate(scorer, new, "status", by="branch")
    assert tsetlin(f"evaluate m new.csv --by branch {chunked}").out == f"{expected}\n"


def test_only_its_own_outputs_are_replaced(scorer, tsetlin):
    scorer.save("m")
    NEW.to_csv("new.csv", index=False)
    Path("mine").write_text("{}")
    for flags in "--json mine", "--report mine", "--json m --overwrite", "--json a --report ./a":
        tsetlin(f"evaluate m new.csv {flags}", 1)
    with pytest.raises(tk.InputError, match="left alone"):
        tk.evaluate(scorer, NEW, "status").save("mine")
    assert Path("mine").read_text() == "{}"
    tsetlin("evaluate m new.csv --report mine --overwrite")
    assert "Validation of status" in Path("mine").read_text("utf-8")


def test_the_page_on_a_phone_with_markup_in_every_name(scorer, browse, tmp_path):
    new = NEW.assign(debt=NEW.debt / 4).rename(columns={"branch": MARKUP})
    result = tk.evaluate(scorer, new, "status", by=MARKUP)
    result.save(tmp_path / "page.html")
    seen, found = browse(375), result.to_dict()
    assert seen["figures"] == ["calibration", "tenths", "ranking", "confusion"]
    assert seen["tiles"][:3] == [
        f"{found['discrimination'][name]:.3f}" for name in ("ROC AUC", "Gini", "KS")
    ]
    assert seen["rules"] == [str(rule) for rule in scorer.rules()]
    assert (seen["segments"], seen["drift"]) == ([MARKUP, "Ayr", "(empty)"], INPUTS)
    assert "drift in debt" in seen["warnings"][0]
    assert (seen["bold"], seen["links"], max(seen["overflow"])) == (0, 0, 0)
    framed = re.fullmatch(
        r'<iframe sandbox [^<>]*srcdoc="([^"<>]*)"></iframe>', result._repr_html_()
    )
    assert html.unescape(framed[1]) == (tmp_path / "page.html").read_text("utf-8")


def reversed_records(frame):
    return frame[frame.columns[::-1]].to_dict("records")


def test_records_are_matched_by_name(scorer, pricer):
    for model, y in (scorer, "status"), (pricer, "claims"):
        on_frame, on_records = (
            tk.evaluate(model, X, y, sample_weight="weight", by=["branch", "debt"]).to_dict()
            for X in (NEW, reversed_records(NEW))
        )
        assert on_records == on_frame
    assert tk.drift(scorer, reversed_records(NEW)).to_dict() == tk.drift(scorer, NEW).to_dict()


def test_a_field_that_records_leave_out_has_not_drifted():
    model = tk.RuleClassifier.from_rules([("debt > 50", 1)], OLD[["years", "debt"]], OLD.status)
    records = reversed_records(NEW[["debt", "status", "weight"]])
    for found in (
        tk.drift(model, records).to_dict(),
        tk.drift(model, NEW, reference=records).to_dict(),
        tk.evaluate(model, records, "status", sample_weight="weight").to_dict()["drift"],
    ):
        assert [(one["column"], one["has_moved"]) for one in found["columns"]] == [("debt", False)]
    with pytest.raises(tk.InputError, match="lacks the field 'debt'"):
        tk.drift(model, [{"years": 1.0}])


def test_two_average_precisions_name_their_classes(scorer):
    rows = NEW[(NEW.status == "bad") | (NEW.index % 20 == 0)]
    result, chances = tk.evaluate(scorer, rows, "status"), scorer.predict_proba(rows[INPUTS])
    found = result.to_dict()
    assert (found["positive_class"], found["rare_class"]) == ("bad", "good")
    for at, (label, key) in enumerate({"bad": "discrimination", "good": "scores"}.items()):
        expected = metrics.average_precision_score(rows.status == label, chances[:, at])
        assert found[key]["average precision"] == pytest.approx(expected)
        pattern = rf"average precision of {label}( +|<\D*>){expected:.3f}"
        assert re.search(pattern, str(result))
        assert re.search(pattern, result._page())
    assert tk.evaluate(scorer, NEW, "status").to_dict()["rare_class"] is None


def test_a_cut_off_near_1_keeps_its_digits(scorer, tmp_path):
    model = copy(scorer).set_params(costs=None, threshold=0.9996)
    assert "a probability of 0.9996 for" in tk.evaluate(model, NEW, "status")._page()
    tk.export(model.set_params(threshold=0.99999996), "sql", tmp_path / "model.sql")
    assert "a probability of 0.99999996 or more" in (tmp_path / "model.sql").read_text()


def test_every_score_on_the_page_has_its_meaning(pricer):
    page = tk.evaluate(pricer, NEW, "claims")._page()
    scores = re.search(r'id="scores".*?</table>', page, re.DOTALL)[0]
    assert "share in the 90% interval" in scores
    assert not re.search(r"<td[^>]*></td>", scores)
