"""The contributions of fuzzy rules are Shapley values."""

from dataclasses import replace
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from generated_models import generated
from numpy.testing import assert_allclose

from tsetlinkit import Booleanizer, RuleRegressor
from tsetlinkit._data.support import literal_frequencies
from tsetlinkit._explain.reference import Reference
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import first_bits

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")


def by_definition(model, row, references):
    """The baseline and the values, with each unknown column drawn from the references."""
    names, n = list(row), row.shape[1]
    cells = pd.concat([row, references], ignore_index=True)
    choices = np.array(list(product(range(len(cells)), repeat=n)))
    rows = pd.DataFrame({name: cells[name].array[choices[:, at]] for at, name in enumerate(names)})
    scores = getattr(model, "decision_function", model.predict)(rows)
    keys = (choices == 0) @ 2 ** np.arange(n)
    worth = [scores[keys == key].mean(axis=0) for key in range(2**n)]
    values = [
        sum(
            (worth[key | 1 << at] - worth[key]) / (n * comb(n - 1, key.bit_count()))
            for key in range(2**n)
            if not key >> at & 1
        )
        for at in range(n)
    ]
    return worth[0], np.array(values)


@pytest.mark.parametrize(
    "name", ["filled", "filled, three classes", "filled, array", "tolerances, quantity"]
)
@pytest.mark.parametrize("n_references", [1, 2])
def test_they_match_the_definition_with_empty_cells_on_both_sides(name, n_references):
    model, X = generated(name).model, pd.DataFrame(generated(name).X)
    X = X[X.isna().any(axis=1)]
    references = X[5 : 5 + n_references]
    explanation = model.explain(X[:2], reference=references)
    for at in range(2):
        baseline, values = by_definition(model, X[at : at + 1], references)
        assert_allclose(explanation.contributions[at], values, atol=1e-8 * abs(values).max())
        assert_allclose(explanation.baseline, baseline, atol=1e-8 * abs(values).max())


def with_clauses(X, literals, votes, tolerances):
    model = RuleRegressor(1, booleanizer=Booleanizer(8).fit(X)).fit(X, np.zeros(len(X)))
    clauses = Clauses.of(literals(model._model), np.array(votes)[:, None], np.zeros(1), tolerances)
    changes = {"support": None, "if_missing": None, "score_scale": 1.0, "score_offset": 0.0}
    frequencies = literal_frequencies(model._bits(X))
    return model._adopt(
        replace(model._model, rule_clauses=clauses, literal_frequencies=frequencies, **changes)
    )


def test_an_additive_model_gets_its_terms_and_an_unread_column_nothing():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(700, 3)), columns=list("abc"))

    def literals(model):
        a, b = (list(range(*first_bits(model.columns)[at : at + 2])) for at in (0, 1))
        return [a, b, a + b]

    model = with_clauses(X, literals, [5, -3, 2], [4, 6, 1000])  # the last never reaches 0
    found = model.explain(X).to_frame()
    for name in "ab":
        term = model.predict(X.assign(**{other: 0 for other in "abc" if other != name}))
        assert_allclose(found[name], term - term.mean(), atol=1e-7)
    assert not found.c.any()
    assert model.feature_importances_[2] == 0
    assert_allclose(model.explain(X[3:4]).to_frame(), found[3:4], atol=1e-7)


@pytest.mark.parametrize(("n_columns", "tolerance"), [(40, 3), (150, 64)])
def test_a_long_clause_has_the_values_that_counting_gives(n_columns, tolerance):
    """It asks every bit to be true, and each is so on 3/5 of the reference."""
    X = (np.arange(20)[:, None] + np.arange(n_columns)) % 5 < 3
    model = with_clauses(X, lambda own: [first_bits(own.columns)[:-1]], [1], [tolerance])
    row = np.ones((1, n_columns), dtype=bool)
    row[0, 0] = False

    def worth(n_unknown, n_failed):
        counts = np.arange(n_unknown + 1)
        chances = [comb(n_unknown, k) * 0.4**k * 0.6 ** (n_unknown - k) for k in counts.tolist()]
        return np.maximum(0, tolerance - n_failed - counts) @ chances

    first = np.mean([worth(n, 1) - worth(n + 1, 0) for n in range(n_columns)])
    rest = (tolerance - 1 - worth(n_columns, 0) - first) / (n_columns - 1)
    expected = [first, *[rest] * (n_columns - 1)]
    assert_allclose(model.explain(row).contributions[0], expected, rtol=1e-6)


def test_a_date_is_one_column_whose_parts_are_drawn_apart():
    case = generated("filled, dates")
    explanation = case.model.explain(case.X[:50], reference=case.X[7:8])
    for at in range(0, 50, 7):
        values = by_definition(case.model, case.X[at : at + 1], case.X[7:8])[1]
        assert_allclose(explanation.contributions[at], values, atol=1e-7)


@pytest.mark.parametrize("name", ["filled", "tolerances"])
def test_drawn_rows_are_like_the_reference_and_their_empty_cells_have_the_fill(name):
    model = generated(name).model._model
    literals = Reference(model.columns, model.literal_frequencies).drawn(4000).literals()
    assert_allclose(literals.mean(axis=0), model.literal_frequencies, atol=0.03)
    first, end = first_bits(model.columns)[1:3]
    empty = literals[literals[:, end - 1], first : end - 1]
    assert len(empty) > 100
    assert (empty == model.columns[1].filled_bits).all()


def test_the_parts_of_a_learnt_function_are_near_the_truth():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (1000, 5)), columns=list("abcde"))
    truth = X.assign(a=2 * X.a, b=np.sin(3 * X.b), c=X.c * X.d, d=X.c * X.d, e=0.0)
    model = RuleRegressor(None, None, random_state=0)
    found = model.fit(X, truth.sum(axis=1) + rng.normal(0, 0.2, len(X))).explain(X[:60]).to_frame()
    errors = (found - (truth - truth.mean())[:60]).pow(2).mean().pow(0.5)
    assert (errors < 0.1).all()
