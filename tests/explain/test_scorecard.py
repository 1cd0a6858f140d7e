import math
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from numpy.testing import assert_allclose, assert_array_equal
from printed_rules import holds
from written_rules import applicants, written

from tsetlinkit import InputError, RuleClassifier, load
from tsetlinkit._model.columns import Line
from tsetlinkit._model.line_terms import LineTerm, with_lines
from tsetlinkit._model.model import Support

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

LINE = re.compile(r" +([-+]\d+)  (.*?)(?:, and (\S+) for each full (\S+) above (\S+))?(  .*|)")
DOUBLING = math.log(2)


def by_hand(text, X):
    """Each row's total from the printed card and nothing else, in exact decimals."""
    totals, title, n_bins = np.zeros(len(X), dtype=int), None, {}
    for line in text.split("\n\n")[1].splitlines()[1:]:
        if not (found := LINE.fullmatch(line)):
            title = line
            continue
        points, condition, plus, width, low, rest = found.groups()
        if title is None:
            totals += int(points)
        elif title.startswith("Rules"):
            totals += rule_by_hand(int(points), condition, rest, X)
        else:
            met = holds(condition, X).to_numpy(bool)
            n_bins[title] = n_bins.get(title, 0) + met
            totals += int(points) * met
            for at in np.flatnonzero(met) if plus else ():
                above = Fraction(str(X[title].iloc[at])) - Fraction(low)
                totals[at] += int(plus) * (above // Fraction(width))
    assert all((n == 1).all() for n in n_bins.values())
    return totals


def rule_by_hand(points, rule, remarks, X):
    percentages = dict(re.findall(r"(\w+) (\d+)%", remarks.partition("if missing:")[2]))
    shares = np.full(len(X), Fraction(1))
    for condition in rule.split(" AND "):
        (name,) = (name for name in X if re.search(rf"\b{name}\b", condition))
        met = holds(condition, X).to_numpy(bool).astype(int).astype(object)
        if name in percentages:
            met[X[name].isna()] = Fraction(int(percentages[name]), 100)
        shares *= met
    return np.array([np.sign(points) * int(abs(points) * one + Fraction(1, 2)) for one in shares])


@pytest.fixture(scope="module")
def loans():
    """A model with lines on whole numbers and on decimals, a set, and a rule on two columns."""
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame(
        {
            "years": rng.integers(0, 12, n),
            "ratio": rng.uniform(-1, 2, n).round(2),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.integers(10, 300, n)),
            "home": rng.choice(["own", "rent", "board", "farm"], n),
        }
    )
    y = pd.Series(rng.choice(["bad", "good"], n), name="y")
    rules = {"home in {board, rent}": -1.4, "ratio > 0.5": -0.02, "income is missing": -0.5}
    model = written(X, y, rules | {"income <= 100 AND years <= 5": -2.9}, 4)
    terms = [
        LineTerm("years", Line(1, 9, 1), np.array([0.31]), 0.5),
        LineTerm("ratio", Line(-0.8, 1.1, 0.001), np.array([-0.00137]), 0.4),
        LineTerm("ratio", Line(0.9, 2, 0.001), np.array([-0.0004]), 0.2),
        LineTerm("income", Line(20, 250, 1), np.array([0.0007]), 0.5),
    ]
    support = Support(np.full(5, n), np.full((2, 5), n / 2))
    model._adopt(with_lines(model._model, terms, 0.01, support))
    return model.set_params(pos_label="bad", threshold=0.2), X, y


def test_a_card_that_is_known():
    X = applicants()
    rules = {
        "age > 50": -DOUBLING,
        "job = a": 2 * DOUBLING,
        "income <= 100 AND age > 50": 0.55 * DOUBLING,
    }
    model = written(X, X.index % 4 == 0, rules, -math.log(50), unit=1e-6)
    frame = model.scorecard(X, X.index % 4 == 0).to_frame()
    assert frame[["kind", "condition", "points", "rows"]].to_numpy().tolist() == [
        ["base", "always", 600, 400],
        ["bin", "age <= 50", -10, 200],
        ["bin", "age > 50", 10, 200],
        ["bin", "age is missing", 0, 0],
        ["bin", "job != a", 10, 300],
        ["bin", "job = a", -30, 100],
        ["bin", "job is missing", 0, 0],
        ["rule", "income <= 100 AND age > 50", -11, 40],
        ["cut-off", "y = True at this total or less", 487, 0],
    ]
    assert_allclose(frame.rate, [0.25, 0.25, 0.25, np.nan, 0.25, 0.25, np.nan, 1, np.nan])
    assert frame.if_missing[7] == "income 25%, age 50%"
    card = model.set_params(threshold=1 / 11).scorecard(points=100, odds=5, pdo=40)
    assert (card.cutoff, card.max_error, card.n_changed) == (140, None, None)
    assert_allclose(card.probability([60, 100, 140]), [1 / 3.5, 1 / 6, 1 / 11])


@pytest.mark.parametrize("pdo", [1, 20, 333])
def test_a_total_is_the_sum_of_the_printed_card(loans, pdo):
    model, X, _ = loans
    text = str(card := model.scorecard(X, pdo=pdo))
    assert all(part in text for part in ("for each full", " AND ", " < years <= "))
    rng = np.random.default_rng(1)
    rows = X[:600].assign(
        years=rng.integers(-4, 60, 600) / 4,
        ratio=np.arange(-300, 300) / 100,
        home=rng.choice(["own", "rent", "board", "farm", "boat"], 600),
    )
    rows = rows.mask(rng.random(rows.shape) < 0.15)
    assert_array_equal(card.points(rows), by_hand(text, rows))
    assert_array_equal(card.points(rows.astype({"ratio": "float32"})), by_hand(text, rows))


@pytest.mark.parametrize("name", ["rules", "lines", "hostile, rules"])
@pytest.mark.parametrize("seed", range(2))
def test_no_row_is_further_from_the_model_than_the_card_says(name, seed):
    model, X = generated(name, seed).model, generated(name, seed).X
    X = X.assign(size=X["size"].round()) if "size" in X else X
    card = model.scorecard(X, pdo=200)
    exact = 600 - 200 * (model.decision_function(X) + math.log(50)) / DOUBLING
    most = int(re.search(r"at most (\d+) point", str(card))[1])
    assert most / 10 < abs(card.points(X) - exact).max() <= most < 30
    assert card.max_error <= card.error_bound


def test_the_rounding_is_measured_and_the_bins_are_counted(loans):
    model, X, y = loans
    card = model.scorecard(X, y)
    totals, frame = card.points(X), card.to_frame()
    probabilities = 1 / (1 + 50 * 2 ** ((totals - 600) / 20))
    assert card.max_error == pytest.approx(abs(probabilities - model.predict_proba(X)[:, 0]).max())
    assert 0 < card.max_error < card.error_bound < 0.05
    assert_array_equal(totals <= card.cutoff, probabilities >= 0.2)
    assert card.n_changed == ((totals <= card.cutoff) != (model.predict(X) == "bad")).sum() > 0
    assert f"changes {card.n_changed} decisions" in str(card)
    for line in frame[frame.kind.isin(["bin", "rule"])].itertuples():
        met = np.all([holds(one, X) for one in line.condition.split(" AND ")], axis=0)
        assert_allclose([line.rows, line.rate], [met.sum(), (y[met] == "bad").mean()])
    assert_array_equal(model.scorecard().to_frame().points, frame.points)


def test_a_score_that_only_rises_gives_points_that_only_fall(loans):
    model, X, _ = loans
    rows = X.iloc[[0] * 4000].assign(ratio=np.linspace(-2, 3, 4000))
    for pdo in range(3, 60, 7):
        steps = np.diff(model.scorecard(pdo=pdo).points(rows))
        assert steps.min() < steps.max() == 0


def test_dates_words_times_and_flags():
    rng, n = np.random.default_rng(0), 800
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "note": [
                f"a {word} word on call {at}" for at, word in enumerate(["late", "kind"] * 400)
            ],
            "wait": pd.to_timedelta(rng.integers(0, 600, n), "min"),
            "new": rng.random(n) < 0.5,
        }
    )
    signs = [X.when > "2022", X.note.str.contains("late"), X.wait > pd.Timedelta("5h"), X.new]
    model = RuleClassifier(4, 1).fit(X, rng.logistic(size=n) < 3 * np.sum(signs, axis=0) - 6)
    card = model.scorecard(X.mask(rng.random(X.shape) < 0.1))
    frame = card.to_frame()
    assert set(frame.column.dropna()) == {"wait", "new"}
    assert sorted(rule[:4] for rule in frame.condition[frame.kind == "rule"]) == ["note", "when"]
    assert re.fullmatch(r"wait <= \d:\d\d", frame.condition[1])
    assert card.max_error <= card.error_bound < 0.04


def test_no_rule_and_class_weights():
    X, y = pd.DataFrame({"a": np.arange(200) // 4}), np.arange(200) % 4 == 0
    card = RuleClassifier().fit(X, y).scorecard(X, y, odds=3)
    assert card.points(X).tolist() == [600] * 200
    text = str(RuleClassifier(class_weight="balanced").fit(X, y).scorecard())
    assert "if the classes were equally common" in text
    assert "not the rate among real rows" in text


def test_refusals(loans):
    model, X, y = loans
    for name, message in [("rules, three classes", "two classes"), ("filled", "unlimited")]:
        with pytest.raises(InputError, match=message):
            generated(name).model.scorecard()
    for bad in {"pdo": 0}, {"odds": -1}, {"points": math.nan}, {"y": y}:
        with pytest.raises(InputError, match=next(iter(bad))):
            model.scorecard(**bad)
    with pytest.raises(InputError, match="years"):
        model.scorecard().points(X.drop(columns="years"))


def test_the_command(loans, tsetlin, tmp_path):
    model, X, y = loans
    model.save("model")
    X.join(y).to_csv("t.csv", index=False)
    X.to_csv("new.csv", index=False)
    assert tsetlin("scorecard model --pdo 40").out == f"{load('model').scorecard(pdo=40)}\n"
    assert tsetlin("scorecard model new.csv --no-target").out == f"{model.scorecard(X)}\n"
    tsetlin("scorecard model -o card.csv")
    assert "decisions" in tsetlin("scorecard model t.csv -o card.csv").out
    numbers = ["points", "low", "high", "plus", "for_each", "rows", "rate"]
    assert_allclose(pd.read_csv("card.csv")[numbers], model.scorecard(X, y).to_frame()[numbers])
    assert tsetlin("scorecard model t.csv -o -").out == (tmp_path / "card.csv").read_text()
    assert "is not a scorecard" in tsetlin("scorecard model -o new.csv", 1).err
    assert "needs a TABLE" in tsetlin("scorecard model --target status", 2).err
    generated("rules, quantity").model.save("quantity")
    assert "holds a RuleRegressor" in tsetlin("scorecard quantity", 1).err
