"""Straight lines: their ends and steps, and what a model with them predicts."""

from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest
from generated_models import FILLED, LINES, ODD_RULES, Case, generated
from scipy import sparse

from tsetlinkit import RuleRegressor, TsetlinRegressor, load, scan_table
from tsetlinkit._base.limits import MAX_VOTE
from tsetlinkit._model.columns import Line
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.line_terms import (
    LineTerm,
    line_between,
    line_terms,
    with_lines,
    without_lines,
)

WITH_LINES = [*LINES, "lines, array"]


def holding(case, model):
    return Case(type(case.model)()._adopt(model, case.model.booleanizer_), case.X)


@pytest.mark.parametrize(
    ("low", "high", "whole", "expected"),
    [
        (40, 250, True, Line(40, 250, 1)),
        (40, 250, False, Line(40, 250, 0.01)),
        (0.123456, 0.987654, False, Line(0.123, 0.988, 0.0001)),
        (-7.5, 3.5, True, Line(-8, 4, 1)),
        (12_345, 987_654, True, Line(12_000, 988_000, 100)),
        (1e15, 1e15 + 4, False, None),
        (-1e308, 1e308, False, None),
        (0, 1e-300, False, None),
        (3, 3, True, None),
    ],
)
def test_ends_and_steps_read_well(low, high, whole, expected):
    assert line_between(low, high, whole=whole) == expected


def test_decimals_are_rounded_to_steps_as_by_hand():
    line, texts = Line(-3.2, 27.1, 0.01), [f"{k / 1000:.3f}" for k in range(-3300, 27_200)]
    within = (min(max(Decimal(text), Decimal("-3.2")), Decimal("27.1")) for text in texts)
    by_hand = [int((100 * x + 320).quantize(1, ROUND_HALF_UP)) for x in within]
    assert line.steps(np.array(texts, dtype=float)).tolist() == by_hand


@pytest.mark.parametrize("name", WITH_LINES)
def test_a_line_adds_its_weight_for_each_step(name):
    case = generated(name)
    model, X = case.model._model, pd.DataFrame(case.X).add_prefix("x" * ("array" in name))
    expected = model.scores(holding(case, without_lines(model)).sums)
    for term in line_terms(model):
        low, high, step = term.line
        steps = ((X[term.name].clip(low, high) - low) / step + 0.5 + 2**-20) // 1
        expected += np.outer(steps.fillna(term.share * term.line.n_steps), term.weights)
    assert len(model.lines) > 3
    assert "lines" in model.requirements
    errors = abs(model.scores(case.sums) - expected) / model.score_scale
    assert errors[X.notna().all(axis=1)].max() < 0.01
    assert errors.max() < len(model.lines)  # each part is rounded to a vote


def test_every_kind_of_x_gives_the_same_steps():
    case = generated("lines, array")
    X = np.nan_to_num(case.X).astype(np.float32)
    expected = Case(case.model, X.astype(np.float64)).sums
    for other in X, sparse.csr_array(X), pd.DataFrame(X).astype({0: int}):
        np.testing.assert_array_equal(Case(case.model, other).sums, expected)
        every_bit = Case(case.model, other).bits
        sums = case.model._engine().class_sums(case.model._model.clauses, every_bit)
        np.testing.assert_array_equal(sums, expected)


@pytest.mark.parametrize("name", [*LINES, *FILLED, *ODD_RULES])
def test_a_file_keeps_lines_and_fills(name, tmp_path):
    case = generated(name)
    case.model.save(tmp_path / "model")
    opened = load(tmp_path / "model")
    assert opened._model.columns == case.model._model.columns
    np.testing.assert_array_equal(Case(opened, case.X).sums, case.sums)
    assert len(set(case.predictions)) > 1


@pytest.mark.parametrize("name", ["lines, quantity", "filled, quantity", "filled, dates"])
def test_a_scan_is_predicted_as_its_frame(name, tmp_path):
    case = generated(name)
    if "open" in case.X:  # a file's Booleans must be true or false
        case = Case(case.model, case.X.assign(open=case.X.open > 0))
    case.X.to_parquet(tmp_path / "rows.parquet")
    scanned = Case(case.model, scan_table(tmp_path / "rows.parquet"))
    np.testing.assert_array_equal(scanned.sums, case.sums)


def test_a_line_is_one_condition_under_any_name():
    model = generated("lines, array").model._model.renamed({"x0": "area", "x1": "b", "x2": "c"})
    rule = next(iter(model.lines))
    (condition,) = Vocabulary(model.columns).conditions(model.rule_clauses.literals[rule].tolist())
    assert str(condition) == "for each 1 of area, from 100 to 800"
    assert list(model.if_missing[rule]) == ["area"]


def test_clauses_are_not_expanded_twice():
    model = generated("lines").model._model
    flat = replace(model, rule_clauses=model.clauses, if_missing=None)
    assert flat.clauses is model.clauses


@pytest.mark.parametrize("slope", [3.14159e-30, 2.5, 3.14159e30])
def test_any_slope_fits_in_the_votes(slope):
    model = without_lines(generated("lines, quantity").model._model)
    model = replace(model, score_scale=10.0 ** round(np.log10(slope) - 5), support=None)
    line = line_between(0, 29.9, whole=False)
    term = LineTerm("mass", line, np.array([1000 * slope * line.step]), 0.5)
    found = with_lines(model, [term], 1e-9 * slope)
    assert abs(found.clauses.weights.astype(np.int64)).sum() <= 2 * MAX_VOTE
    assert line_terms(found)[0].weights == pytest.approx(term.weights, rel=1e-3)


def test_the_frequencies_of_digits_give_the_mean_steps():
    model = generated("lines, quantity").model._model
    rule, (name, line) = next(iter(model.lines.items()))
    first = model.rule_clauses.literals[rule][0] + 1
    mean = model.literal_frequencies[first : first + line.n_digits] @ 2 ** np.arange(line.n_digits)
    assert mean == pytest.approx(model.if_missing[rule][name] * line.n_steps)


@pytest.mark.parametrize("name", ["lines, array", "filled, array"])
@pytest.mark.parametrize("family", [RuleRegressor, TsetlinRegressor])
def test_a_new_model_takes_neither_lines_nor_fills_from_a_given_booleanizer(name, family):
    case = generated(name)
    X, y = np.nan_to_num(case.X), np.arange(len(case.X)) % 2
    model = family(booleanizer=case.model.booleanizer_, random_state=0).fit(X, y)
    assert not {"lines", "filled cells"} & model._model.requirements
