"""A trend becomes one line and a step stays a step, under all that holds for other rules."""

import numpy as np
import pandas as pd
import pytest
from local_sites import LocalSites
from numpy.testing import assert_allclose
from printed_rules import scores_from_text
from sklearn.base import clone

from tsetlinkit import Booleanizer, DataWarning, RuleClassifier, RuleRegressor, scan_table
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed._fit import fit_jointly

N = 1200
rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "area": rng.integers(10, 400, N),
        "mass": rng.normal(size=N).round(2),
        "dose": rng.lognormal(size=N).round(3),
        "member": rng.random(N) < 0.3,
    }
)
NOISE, DRAWS = rng.normal(size=N), rng.gumbel(size=(3, N))
GAPS = X.assign(mass=X.mass.mask(rng.random(N) < 0.2))
TREND = X.area / 100 - X.mass + 2 * X.member - 2.6
STEPS = 3.0 * (X.area > 137) - 3 * (X.mass > 0.37) + 2 * (X.dose > 2.2) - 1.2
TASKS = "quantity", "two classes", "three classes"


def drawn(task, score):
    """An estimator, and a y that scatters around the score."""
    if task == "quantity":
        return RuleRegressor(), score + NOISE
    odds = np.array([0 * score, score, -score][: TASKS.index(task) + 1])
    return RuleClassifier(), pd.Series((odds + DRAWS[: len(odds)]).argmax(axis=0))


def lines(model):
    """Each as its column, ends and slope."""
    return sorted(
        (line.column, line.low, line.high, rule.weight / line.per)
        for rule in model.rules()
        if (line := rule.line)
    )


def steps(model):
    return sorted(str(rule) for rule in model.rules() if not rule.line)


@pytest.mark.parametrize("task", TASKS)
def test_a_trend_is_one_line(task):
    model, y = drawn(task, TREND)
    model.fit(X, y)
    assert [line[0] for line in lines(model)] == ["area", "mass"]
    assert steps(model) == ["member"]
    assert {len(rule.conditions) for rule in model.rules()} == {1}


@pytest.mark.parametrize("task", TASKS)
def test_a_step_stays_a_step(task):
    model, y = drawn(task, STEPS)
    assert not lines(model.fit(X, y))
    assert [text.split()[0] for text in steps(model)] == ["area", "dose", "mass"]


def test_classes_that_steps_part_cleanly_get_no_line():
    assert not lines(RuleClassifier().fit(X, np.digitize(STEPS, [-1, 1])))


@pytest.mark.parametrize("end", [60, 200, 330])
def test_classes_on_two_sides_of_a_gap_get_one_step(end):
    model = RuleClassifier().fit(X.assign(area=X.area + 150 * (X.area > end)), X.area > end)
    assert (lines(model), len(steps(model))) == ([], 1)


@pytest.mark.parametrize(
    ("y", "expected", "others"),
    [
        (310 * X.area.clip(40, 250), [("area", 40, 250, 310)], []),
        (abs(X.area - 137), [("area", 10, 137, -1), ("area", 137, 400, 1)], []),
        (X.area + 2 * X.area.clip(300), [("area", 10, 300, 1), ("area", 300, 400, 3)], []),
        (1.25 * X.area + 80 * (X.area > 222), [("area", 10, 400, 1.25)], ["area > 222"]),
    ],
    ids=["flat ends", "valley", "bend", "jump"],
)
def test_without_noise_ends_and_slopes_are_exact(y, expected, others):
    model = RuleRegressor().fit(X, y)
    assert (lines(model), steps(model)) == (expected, others)
    assert_allclose(model.predict(X), y, atol=1e-6)


def test_with_noise_a_bend_has_one_round_end():
    first, second = lines(RuleRegressor().fit(X, X.area + 2 * X.area.clip(287) + 40 * NOISE))
    assert first[1:] == (10, 290, pytest.approx(1, abs=0.05))
    assert second[1:] == (290, 400, pytest.approx(3, abs=0.2))


@pytest.mark.parametrize(("far", "n_rows"), [(-1e9, 1), (1e300, 2), (999, 40)])
def test_no_line_runs_out_to_an_outlier_or_a_code(far, n_rows):
    dirty = X.assign(area=X.area.astype(float).mask(X.index < n_rows, far))
    ((_, low, high, slope),) = lines(RuleRegressor().fit(dirty, X.area / 50 + NOISE))
    assert (low, high, slope) == (10, 400, pytest.approx(0.02, rel=0.05))


@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e20, 0), (1, 1e6), (-1, 0)])
def test_the_units_of_a_column_do_not_matter(scale, shift):
    model = RuleRegressor().fit(X[["dose"]] * scale + shift, X.dose + NOISE)
    ((*_, slope),) = lines(model)
    assert slope * scale == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_line_goes_the_way_that_is_asked(direction):
    model = RuleRegressor(monotonic_cst={"area": direction})
    ((*_, slope),) = lines(model.fit(X, abs(X.area - 200) + 5 * NOISE))
    assert slope == pytest.approx(direction, rel=0.1)
    sweep = X[:1].loc[[0] * 390].assign(area=np.arange(10, 400))
    assert (direction * np.diff(model.predict(sweep))).min() >= 0


def test_a_trend_against_the_direction_is_named():
    with pytest.warns(DataWarning, match="'area' may only lower"):
        model = RuleRegressor(monotonic_cst={"area": -1}).fit(X[["area"]], X.area + NOISE)
    assert not model.rules()


def test_min_samples_leaf_leaves_as_many_rows_beyond_each_end():
    found = lines(RuleRegressor(min_samples_leaf=150).fit(X, X.mass + NOISE))
    assert found
    for column, low, high, _ in found:
        assert min((X[column] <= low).sum(), (X[column] >= high).sum()) >= 150


def test_a_line_counts_as_a_rule():
    model = RuleRegressor(1, 1).fit(X, X.area + 10 * X.mass)
    assert ([line[0] for line in lines(model)], steps(model)) == (["area"], [])


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("table", [X, GAPS], ids=["new", "known"])
def test_an_empty_cell_gets_the_mean_of_a_line(table):
    model = RuleRegressor().fit(table[["mass"]], 3 * X.mass + NOISE)
    (blank,) = model.predict(pd.DataFrame({"mass": [np.nan]}))
    assert (len(lines(model)), steps(model)) == (1, [])
    assert blank == pytest.approx(model.predict(table[["mass"]].dropna()).mean(), abs=0.002)


@pytest.mark.parametrize(
    ("booleanizer", "expected"),
    [
        (Booleanizer(), ["area", "mass"]),
        (Booleanizer(thresholds={"area": [100, 200, 300]}), ["mass"]),
        (Booleanizer(n_thresholds=32), []),
        (Booleanizer().fit(X), []),
    ],
    ids=["open", "thresholds", "n_thresholds", "fitted"],
)
def test_a_column_with_given_cut_offs_gets_no_line(booleanizer, expected):
    model = RuleRegressor(6, booleanizer=booleanizer).fit(X, TREND + NOISE)
    assert [line[0] for line in lines(model)] == expected


@pytest.mark.parametrize(
    "column",
    [X.area % 3, pd.to_datetime(X.area, unit="D"), pd.to_timedelta(X.area, unit="h")],
    ids=["three values", "dates", "durations"],
)
def test_other_columns_get_steps(column):
    model = RuleRegressor(3).fit(column.to_frame(), column.rank() + NOISE)
    assert len(steps(model)) == len(model.rules()) > 1


def test_resamples_give_a_slope_its_standard_error():
    model = RuleRegressor(n_resamples=20, random_state=0).fit(X[["area"]], X.area / 100 + NOISE)
    (rule,) = model.rules()
    assert rule.standard_error / rule.line.per == pytest.approx(N**-0.5 / X.area.std(), rel=0.35)
    assert rule.frequency == 1


@pytest.mark.parametrize("task", TASKS)
def test_the_printed_rules_give_the_scores(task):
    model, y = drawn(task, TREND + X.dose.clip(1, 3))
    scores = getattr(model.fit(GAPS, y), "decision_function", model.predict)(GAPS)
    assert len(lines(model)) > 1
    assert_allclose(scores_from_text(str(model.rules()), GAPS).squeeze(), scores, atol=1e-3)


@pytest.mark.parametrize("task", TASKS)
def test_the_same_lines_from_counts_and_a_scan(task, tmp_path):
    model, y = drawn(task, 1.5 * TREND + abs(X.area - 222) / 100)
    counts = np.arange(N) % 3
    rows = np.random.default_rng(1).permutation(X.index.repeat(counts))
    table, labels = GAPS.loc[rows], y[rows].to_numpy()
    expected = clone(model).fit(table, labels)
    assert len(lines(expected)) > 1

    table.assign(y=labels).to_csv(tmp_path / "table.csv", index=False)
    scanned = clone(model).fit(scan_table(tmp_path / "table.csv"), "y")
    for other in (clone(model).fit(GAPS, y, counts), scanned):
        assert (lines(other), steps(other)) == (lines(expected), steps(expected))


@pytest.mark.parametrize("task", TASKS)
def test_the_same_lines_from_sites_that_each_see_a_part_of_the_trend(task):
    model, y = drawn(task, TREND)
    parts, local = np.array_split(np.argsort(X.area.to_numpy()), 3), clone(model).fit(GAPS, y)
    fit_jointly(model, LocalSites([Partition(GAPS.iloc[at], y.to_numpy()[at]) for at in parts]))
    assert len(lines(local)) == 2
    assert (lines(model), steps(model)) == (lines(local), steps(local))


def test_a_line_of_many_rows_gets_its_ends_from_all():
    at = np.arange(60_000)
    model = RuleRegressor().fit(pd.DataFrame({"t": at / 10}), at.clip(1230, 45_670) / 5)
    assert (lines(model), steps(model)) == ([("t", 123, 4567, 2)], [])
