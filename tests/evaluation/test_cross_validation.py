"""The cross-validated score and the warnings of `tsetlin fit`."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tsetlinkit import RuleClassifier
from tsetlinkit._evaluation.cross_validation import MeanScore, Validation
from tsetlinkit._evaluation.diagnostics import about_scores, gross_outliers
from tsetlinkit._evaluation.folds import MOST_ROWS, drawn, make_folds
from tsetlinkit._model.task import Binary, Regression


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tsetlin):
    def run(flags="", **columns):
        pd.DataFrame(columns).to_csv("t.csv", index=False)
        return tsetlin(f"fit t.csv --target y --quiet {flags}")

    return run


def score(printed, model="this model"):
    return float(re.search(rf"{model} +(\S+)", printed.out)[1])


def test_scores_are_those_of_scikit_learn(fit, rng):
    X = pd.DataFrame(rng.normal(size=(200, 4)).round(2), columns=[*"abcd"])
    y = np.where(X.sum(axis=1) + rng.normal(size=200) > 0, "yes", "no")
    printed = fit("--max-rules 2 --folds 3", **X, y=y)
    for name, model in [
        ("this model", RuleClassifier(max_rules=2, random_state=0)),
        ("linear model", make_pipeline(StandardScaler(), LogisticRegression())),
    ]:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        auc = cross_val_score(model, X, y, cv=folds, scoring="roc_auc")
        assert re.search(rf"{name} +{auc.mean():.3f} \+/- {auc.std(ddof=1):.3f}", printed.out)
    assert "A linear model does better" in printed.err


def test_groups_expose_a_model_that_memorises_them(fit):
    person = np.repeat(np.arange(12), 10)
    columns = {"person": person, "town": [f"t{n}" for n in person], "y": person * 2.5 + 0.25}
    assert score(fit("--ignore person --folds 3", **columns)) > 0.9
    grouped = fit("--group person --folds 3", **columns)
    assert score(grouped) < 0.1
    assert "3 folds that keep each person together" in grouped.out


def test_time_folds_train_on_the_past_and_keep_a_moment_together(rng):
    time = pd.Series(rng.integers(0, 9, 100), name="day")
    splits = make_folds(Regression(), np.zeros(100), 4, 0, time=time).splits
    assert len(splits) == 4
    for seen, scored in splits:
        assert seen.tolist() == np.flatnonzero(time < time[scored].min()).tolist()
    assert sum(len(scored) for _, scored in splits) == 100 - len(splits[0][0])


@pytest.mark.parametrize("flags", ["", "--ignore day"])
def test_time_folds_cannot_foresee_a_trend(fit, flags):
    day = pd.date_range("2024-01-01", periods=90)
    printed = fit(f"--time day --folds 2 {flags}", day=day, x=np.arange(90) / 4, y=np.arange(90))
    assert "2 folds in order of day" in printed.out
    assert score(printed) < 0
    assert score(printed, "linear model") > 0.95


def test_a_big_table_is_sampled_and_says_so():
    folds = make_folds(Binary(np.arange(2)), np.arange(50_000) % 2, 5, 0)
    scored = np.concatenate([scored for _, scored in folds.splits])
    assert len(set(scored)) == len(scored) == MOST_ROWS
    assert "20,000 of the 50,000 rows" in folds.description


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([*"aab"], "too few rows"),
        ([*"aabb"], "on 2 folds"),
        ([*"abcdef"], "on 3 folds"),
        (["a"] * 19 + ["b"], "on 5 folds"),
        ([*"ab"] * 10 + ["c"], "on 5 folds"),
        ([1.5, 2.5, 4.0, 8.0, 9.0], "on 2 folds"),
        ([0.0] * 18 + [1.5, 2.5], "on 5 folds"),
    ],
)
def test_tiny_tables_and_rare_classes_get_a_score_and_a_report(fit, y, expected):
    printed = fit("--report page.html", x=np.arange(len(y)) / 2, y=y)
    assert expected in printed.out
    assert not re.search(r"\bnan\b|\binf\b", printed.out + printed.err)
    assert "Wrote page.html" in printed.out


def test_the_baselines_read_free_text(fit, rng):
    words = [f"w{a}{b}" for a in "abcdefgh" for b in "abcdefgh"]
    y = rng.choice(["spam", "ham"], 150)
    text = [" ".join(rng.choice(words, 5)) + " free" * (label == "spam") for label in y]
    printed = fit("--folds 2", text=text, y=y)
    assert score(printed, "linear model") == score(printed, "tree of depth 4") == 1
    assert "ID" not in printed.err


def test_an_id_and_a_leak_are_named_but_honest_columns_are_not(fit, rng):
    y = rng.choice(["yes", "no"], 120)
    printed = fit(
        "--folds 0",
        row=np.arange(120),
        code=[f"K{n}" for n in range(120)],
        price=rng.choice(10**6, 120, replace=False),
        hint=(y == "yes") + rng.normal(size=120),
        refund=(y == "yes") * rng.uniform(1, 9, 120),
        y=y,
    )
    assert re.findall(r"Column '(\w+)' (looks like an ID|gives the target)", printed.err) == [
        ("row", "looks like an ID"),
        ("code", "looks like an ID"),
        ("refund", "gives the target"),
    ]


def test_rules_that_beat_a_linear_model_get_no_warning(fit, rng):
    a, b = rng.integers(0, 2, (2, 200))
    printed = fit("--folds 2", a=a, b=b, y=a ^ b)
    assert (score(printed), printed.err) == (1, "")


def test_rows_are_drawn_in_proportion_to_their_weights():
    weights = np.tile([3.0, 1.0], 500)
    assert np.mean(drawn(weights, 400, 0) % 2) == pytest.approx(0.25, abs=0.04)
    assert drawn(np.full(3, 0.1), 5, 0).tolist() == [0, 1, 2]


def test_a_linear_model_that_is_ahead_by_luck_is_not_advised():
    means = {"this model": 0.5, "linear model": 0.52, "constant guess": 0.5}
    scores = {name: {"ROC AUC": MeanScore(mean, 0.03)} for name, mean in means.items()}
    validation = Validation("", scores, np.zeros(0), np.zeros(0), ())
    assert about_scores(validation, "", has_rules=False) == []


def test_long_tails_and_rare_events_are_no_outliers():
    rng, rows = np.random.default_rng(0), np.arange(240)
    for y in rng.lognormal(size=5000), 100.0 * (rows == 3), np.array([1.0, 2, 3, 1000]):
        assert gross_outliers(pd.Series(y)).empty
    assert gross_outliers(pd.Series([*rows, 1e6, -1e9])).tolist() == [1e6, -1e9]
