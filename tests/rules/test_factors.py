"""Under the log link, all that people read is a product."""

import math
import re
from copy import copy
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from numpy.testing import assert_allclose
from printed_rules import scores_from_text
from written_rules import applicants, written

from tsetlinkit import RuleRegressor
from tsetlinkit._model.losses import SquaredError, Tweedie
from tsetlinkit._report.effects import effect_section
from tsetlinkit._rules.factors import exp_text, factor_ticks, tick_text

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")


def with_task(model, **fields):
    task = replace(model._model.task, **fields)
    return copy(model)._adopt(replace(model._model, task=task))


def as_weights(text):
    """The printed factors, and the base, as their logarithms."""
    text = re.sub(r"(\S+) +base \w+", r"x\1  always", text)
    return re.sub(r"(?<= )x([\d.]+)(?= )", lambda found: f"{math.log(float(found[1])):+.12f}", text)


@pytest.fixture(scope="module")
def claims():
    rng, n = np.random.default_rng(0), 3000
    X = pd.DataFrame({"age": rng.integers(18, 80, n), "power": rng.integers(0, 900, n)})
    y = pd.Series(rng.poisson(np.exp(X.power / 400 + 0.7 * (X.age <= 25) - 1)), name="claims")
    model = RuleRegressor(3, loss="poisson", n_resamples=3).fit(X, y)
    return with_task(model, exposure="years"), X


def test_the_printed_factors_multiply_to_the_prediction(claims):
    model, X = claims
    text = str(model.rules())
    assert text.startswith("claims for each unit of years: multiply the factors of the rules that")
    assert re.search(r"\n +0\.\d+ +base rate\n", text)
    assert re.search(r"x1\.002\d+ +\+/- 0\.0\d+% +for each 1 of power", text)
    plain = as_weights(re.sub(r"\+/- \S+", "", text))
    assert_allclose(np.exp(scores_from_text(plain, X)[:, 0]), model.predict(X), rtol=1e-3)


def test_so_do_those_of_fuzzy_rules():
    model = generated("filled, quantity").model
    scale = 0.3 / abs(model._model.rule_clauses.weights).max() / 40
    model = copy(model)._adopt(replace(model._model, score_scale=float(f"{scale:.0e}")))
    added, multiplied = model.rules(), with_task(model, loss=Tweedie(1.0)).rules()
    printed = re.findall(r"x(\S+) +up to \d+ may fail, x(\S+) each", str(multiplied))
    wanted = [(rule.weight, rule.per_failure) for rule in added if rule.may_fail]
    assert_allclose(np.array(printed, dtype=float), np.exp(wanted), rtol=6e-4)


def test_frames_keep_the_log_scale_and_add_factors(claims):
    model, X = claims
    frame = model.rules().to_frame(intercept=True)
    assert [*frame.columns[:3], frame.columns[-1]] == ["weight", "rule", "n_conditions", "factor"]
    assert_allclose(frame.factor, np.exp(frame.weight))
    assert "<td>base rate</td>" in model.rules()._repr_html_()
    effects = model.effects(X, columns="age").dropna(subset="low")
    young, old = model.predict(X[:2].assign(age=[18, 79], power=100))
    assert effects.factor.iloc[0] / effects.factor.iloc[-1] == pytest.approx(young / old)
    assert generated("rules, quantity").model.rules()[0].factor is None


def test_an_explanation_is_the_baseline_times_the_factors(claims, tsetlin):
    model, X = claims
    rows = X[:2].assign(age=[20, np.nan])
    for at, prediction in enumerate(model.predict(rows)):
        columns, rules = str(model.explain(rows)[at]).split("\nclaims for each")
        assert columns.startswith(f"Prediction {prediction:#.4g} (claims for each unit of years)")
        for text in columns, rules:
            numbers = re.findall(r"^ +x?([\d.]+) ", text, re.MULTILINE)
            assert math.prod(map(float, numbers)) == pytest.approx(prediction, rel=2e-3)
    model.save("model")
    X[:5].to_csv("t.csv", index=False)
    tsetlin("explain model t.csv -o out.csv")
    found = pd.read_csv("out.csv")
    assert_allclose(found.base * found.factor_age * found.factor_power, found.prediction)


def test_effects_in_words_and_in_the_report():
    X = applicants()
    model = written(X, X.age, {"job = a": math.log(16)}, unit=1e-6)
    model = with_task(model, loss=Tweedie(1.0))
    effects = model._effects(model._model, None, None)
    assert effects[0].in_words(0, 1) == "x8.00 for a, x0.500 for b, x0.500 for c, x0.500 for d"
    assert re.findall(r">(x[\d.]+)<", effect_section(model._model, effects))[:2] == [
        "x8.00",
        "x0.500",
    ]


def test_any_axis_gets_a_few_round_factors():
    for low, width in product([-30, -1, -1e-3, 0, 12.3], np.geomspace(1e-4, 80, 40)):
        ticks = factor_ticks(low, low + width)
        assert 2 <= len(set(map(tick_text, ticks))) == len(ticks) <= 6
        assert low - 1e-9 <= min(ticks) < max(ticks) <= low + width + 1e-9
    assert list(map(tick_text, factor_ticks(-1, 2))) == ["x0.5", "x1", "x2", "x5"]
    assert [exp_text(score) for score in (-20, 0, 12, 1e4)] == [
        "2.0612e-09",
        "1.0000",
        "162755",
        "inf",
    ]


@pytest.mark.parametrize(("level", "name"), [(0.5, "Median"), (0.9, "Quantile 0.9")])
def test_a_quantile_is_named(level, name):
    @dataclass(frozen=True)
    class Quantile(SquaredError):
        quantile: float

    X = applicants()
    model = with_task(written(X, X.age, {"job = a": 2}), loss=Quantile(level))
    assert str(model.rules()).startswith(f"{name} of y: add up")
    assert str(model.explain(X[:1])).startswith(f"Prediction 2.00 ({name.lower()} of y)")
