"""Counts, exposure, intervals and cut-offs, from the command."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tsetlinkit import RuleRegressor, load
from tsetlinkit._cli.arguments.fit import LOSSES
from tsetlinkit._data.detection import COUNTS, detect_task
from tsetlinkit._model.losses import REGRESSION_LOSSES

FIT = "fit t.csv --quiet -o model --target"


@pytest.fixture
def table(tsetlin):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 70, 1500), "days": rng.integers(730, size=1500)})
    frame.loc[2, "days"] = 0
    frame["claims"] = rng.poisson(frame.days / 365 * np.where(frame.age < 30, 1.2, 0.3))
    frame.to_csv("t.csv", index=False)
    return frame


def read(printed):
    return pd.read_csv(io.StringIO(printed.out))


@pytest.mark.parametrize("reading", ["--no-chunked", "--chunked"])
def test_claims_with_exposure_give_pythons_model_and_its_intervals(tsetlin, table, reading):
    printed = tsetlin(f"{FIT} claims --exposure days --folds 2 {reading}").out
    assert re.search(r"deviance +actual/expected\n +this model +\S+ \S+ \S+ +(0\.9|1\.0)", printed)
    model = RuleRegressor(loss="poisson").fit(
        X := table[["age"]], table.claims, exposure=table.days
    )
    found = read(tsetlin(f"predict model t.csv --exposure days --interval 0.8 {reading}"))
    assert_allclose(found.prediction, model.predict(X, table.days), rtol=1e-5)
    bounds = model.predict_interval(X, 0.8, exposure=table.days)
    assert_allclose(found[["lower", "upper"]], bounds, rtol=0.02)
    assert_allclose(read(tsetlin("predict model t.csv")).prediction, model.predict(X), rtol=1e-5)


@pytest.mark.parametrize("reading", ["--no-chunked", "--chunked"])
def test_the_command_notices_counts_unless_it_is_told_otherwise(tsetlin, table, reading):
    assert "holds counts" in tsetlin(f"{FIT} claims --folds 0 {reading}").out
    assert load("model").loss == "poisson"
    tsetlin(f"{FIT} claims --folds 0 --task classification {reading}")
    assert load("model").classes_[:3].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("rows", "are_counts"),
    [
        ([63878, 643, 27], True),
        ([100, 300, 450, 440, 340, 200, 100, 45, 15, 6, 2], True),
        (np.maximum(500 * 0.85 ** np.arange(60), 1).astype(int), True),
        ([50, 50, 50], False),
        ([900, 80, 20], False),  # a rare class
        ([0, 0, 0, 10, 53, 681, 638, 199, 4], False),  # grades
        ([500, 20, 400, 30, 2], False),
        ([*[30] * 80, 1], False),  # ages
        ([990, 3], False),
    ],
)
def test_counts_peter_out_and_codes_do_not(rows, are_counts):
    cells = pd.Series(np.repeat(np.arange(len(rows)), rows).astype(str), name="y")
    found = detect_task(cells, cells.value_counts(), None, allows_counts=True)
    assert (found.reason == COUNTS) == are_counts


def test_the_flag_lists_every_loss():
    assert LOSSES == REGRESSION_LOSSES


def test_a_quantile_is_scored_as_one(tsetlin, table):
    printed = tsetlin(f"{FIT} days --quantile 0.9 --folds 2").out
    assert re.search(r"pinball loss +share below\n +this model +\S+ \S+ \S+ +0\.(8|9)", printed)


@pytest.mark.parametrize("reading", ["--no-chunked", "--chunked"])
@pytest.mark.parametrize(
    ("claims", "days", "message"),
    [
        (1, 0, "'days' is 0 in data rows 5, but the target is not"),
        (-1, 9, "claims is negative in data rows 5"),
        (0, None, "'days' is negative, missing or infinite in data rows 5"),
    ],
)
def test_a_bad_row_is_named(tsetlin, table, reading, claims, days, message):
    table.loc[4, ["claims", "days"]] = claims, days
    table.to_csv("t.csv", index=False)
    assert message in tsetlin(f"{FIT} claims --exposure days {reading}", status=1).err


def test_costs_decide_the_predictions_and_the_cross_validated_score(tsetlin, table):
    table.assign(risk=np.where(table.claims > 0, "bad", "good")).to_csv("t.csv", index=False)
    printed = tsetlin(f"{FIT} risk --ignore claims --cost bad=4 --folds 3").out
    assert "risk = bad" in printed
    found = read(tsetlin("predict model t.csv --probabilities"))
    assert_array_equal(found.prediction == "bad", found.probability_bad >= 0.2)
    # The constant guess then flags every row, at a cost of 1 for each good one.
    guess = re.search(r"constant guess.*", printed)[0].split()
    assert float(guess[8]) == pytest.approx((table.claims == 0).mean(), abs=0.002)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--loss gamma --threshold 0.2", 2, "one is for a number"),
        ("--loss gamma --machine", 2, "plain machine"),
        ("--loss quantile", 2, "go together"),
        ("--power 1.2", 2, "needs --loss tweedie"),
        ("--cost 5", 2, "as in bad=5"),
        ("--threshold 20", 1, "--threshold"),
        ("--positive yes", 1, "--positive 'yes' is not a class"),
    ],
)
def test_wrong_flags_are_named(tsetlin, table, flags, status, message):
    assert message in tsetlin(f"{FIT} claims {flags}", status).err


def test_retraining_keeps_the_decision_on_labels_that_are_spelt_otherwise(tsetlin, table):
    table.assign(claims=table.claims == 0).to_csv("t.csv", index=False)
    tsetlin(f"{FIT} claims --cost False=4 --decreasing age --folds 0")
    table.assign(claims=(table.claims == 0).astype(int)).to_csv("t.csv", index=False)
    tsetlin("fit t.csv --from model --folds 0 -o new")
    new = load("new")
    assert (new.costs, new.monotonic_cst) == ({0: 4}, {"age": -1})
    tsetlin("fit t.csv --from model --threshold 0.3 --folds 0 -o new")
    assert (load("new").pos_label, load("new").monotonic_cst) == (0, {"age": -1})


def test_json_lines_with_intervals_and_reasons_are_replaced(tsetlin, table):
    tsetlin(f"{FIT} claims --exposure days --folds 0")
    for flags in "--interval 0.8 --reasons 1", "":
        tsetlin(f"predict model t.csv -o p.jsonl {flags}")
    assert list(pd.read_json("p.jsonl", lines=True)) == ["prediction"]


@pytest.mark.parametrize("reading", ["--no-chunked", "--chunked"])
def test_any_rule_regressor_takes_an_exposure_which_is_kept_as_written(tsetlin, table, reading):
    model = RuleRegressor(1).fit(table[["age"]], table.claims)
    model.save("model")
    cells = [f"{days / 100:.2f}00" for days in table.days]
    table.assign(years=cells).to_csv("t.csv", index=False)
    printed = tsetlin(f"predict model t.csv --keep years --exposure years {reading}")
    assert [line.split(",")[0] for line in printed.out.splitlines()[1:]] == cells
    expected = model.predict(table[["age"]]) * table.days / 100
    assert_allclose(read(printed).prediction, expected, rtol=1e-5)
    refusal = tsetlin("predict model t.csv --exposure years --interval 0.8", status=1)
    assert "fitted without --exposure" in refusal.err


@pytest.mark.parametrize("reading", ["--no-chunked", "--chunked"])
@pytest.mark.parametrize("stopping", ["", "--validation v.csv"])
def test_the_unlimited_model_keeps_the_exposure_in_its_units(tsetlin, table, reading, stopping):
    table[:1000].to_csv("t.csv", index=False)
    table[1000:].to_csv("v.csv", index=False)
    tsetlin(f"{FIT} claims --exposure days --unlimited --folds 0 {stopping} {reading}")
    found = read(tsetlin("predict model t.csv --exposure days --interval 0.9 --keep claims"))
    assert found.prediction.sum() == pytest.approx(found.claims.sum(), rel=1e-4)
    assert 0.9 < found.claims.between(found.lower, found.upper).mean() < 0.99
