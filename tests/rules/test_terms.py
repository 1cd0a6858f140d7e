"""Words and parts of dates share one empty cell, which the logic of formulas must know."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tsetlinkit._booleanize.encoding import EncodingPlan
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._model.columns import MOMENT, Column
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._rules.simplification import CaseSpace, simplified

TEXTS = ["z", "a", "b", "c", "a b", "a c", "b c", "a b c", None]
WORDS = [Column("x", "word", has_missing=word == "a", part=word) for word in "abc"]
DATES = [
    *map("".join, product(["1960", "2020"], ["-01", "-02", "-03"], ["-01 02:00", "-01 20:00"]))
]
PARTS = [
    Column("x", "number", (0,), has_missing=True, part=MOMENT),
    Column("x", "category", categories=("Jan", "Feb"), has_other_categories=True, part="month"),
    Column("x", "number", (12,), part="hour"),
]


@pytest.mark.parametrize(("parts", "cells"), [(WORDS, TEXTS), (PARTS, [*DATES, None])])
def test_simplification_is_exact_on_empty_cells(parts, cells):
    columns = [*parts, Column("p", "flag"), Column("q", "flag")]
    table = as_table(pd.DataFrame(product(cells, [0, 1], [0, 1]), columns=["x", "p", "q"]))
    space, literals = CaseSpace(columns), EncodingPlan(tuple(columns)).encode(table).literals()

    def holds(clauses):
        return [any(row[clause].all() for clause in clauses) for row in literals]

    rng = np.random.default_rng(0)
    for _ in range(200):
        sizes = rng.integers(1, 4, rng.integers(2, 7))
        clauses = [rng.choice(literals.shape[1], size).tolist() for size in sizes]
        terms = simplified(space, list(filter(None, map(space.term, clauses))), 60)
        shorter = list(map(space.literals, terms))
        assert holds(shorter) == holds(clauses)
        assert None not in map(Vocabulary(columns).conditions, shorter)


def test_containing_or_lacking_a_word_means_not_missing():
    space = CaseSpace(WORDS)
    (term,) = simplified(space, [space.term([2]), space.term([6])], 60)
    assert list(map(str, Vocabulary(WORDS).conditions(space.literals(term)))) == [
        "x is not missing"
    ]
