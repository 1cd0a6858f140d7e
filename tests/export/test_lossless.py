from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from generated_models import ALL, COMPOSITES, generated
from numpy.testing import assert_array_equal

from tsetlinkit import Booleanizer
from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._engines.base import get_engine
from tsetlinkit._export.lossless import lossless
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column
from tsetlinkit._model.images import Patches

COLUMNS = (
    Column("x", "number", (1.0, 2.0, 3.0), has_missing=True),
    Column("town", "category", categories=("a", "b")),
    Column("shop", "category", categories=("c", "d", None), has_missing=True),
    Column("note", "word", part="free", has_missing=True),
    Column("note", "word", part="now"),
)
BITS = ["x>1", "x>2", "x>3", "x?", "a", "b", "c", "d", "other", "shop?", "free", "note?", "now"]
LITERALS = BITS + [f"!{bit}" for bit in BITS]


def clauses_of(clauses, votes, tolerances=None, names=LITERALS):
    votes = np.array(votes, dtype=np.float64).reshape(len(clauses), -1)
    clauses = [sorted(map(names.index, clause.split())) for clause in clauses]
    return Clauses.of(clauses, votes, np.zeros(votes.shape[1]), tolerances)


def said(built, names=LITERALS):
    votes = built.matrix().toarray().tolist()
    return {" ".join(names[one] for one in built.literals[at]): v for at, v in enumerate(votes)}


@pytest.mark.parametrize(
    ("clause", "left"),
    [
        ("", None),
        ("x>2 !x>2", None),
        ("x>3 !x>1", None),
        ("x? !x>1", None),
        ("a b", None),
        ("!c !d !other", None),
        ("note? now", None),
        ("x>1 x>2 !x?", "x>2"),
        ("!x>2 !x>3", "!x>2"),
        ("!x?", "!x?"),  # fails on an empty cell
        ("a !b", "a"),
        ("!a !b", "!a !b"),  # holds on an unseen town
        ("!c !other", "d"),
        ("!c !d", "other"),
        ("!note? now", "now"),
    ],
)
def test_a_strict_clause_is_tightened_or_dropped(clause, left):
    assert said(lossless(clauses_of([clause], [1]), COLUMNS).clauses) == (
        {left: [1]} if left else {}
    )


def test_clauses_of_one_meaning_merge_across_classes_and_cancel():
    clauses = ["a", "x>2", "x>1 x>2", "a !b", "x>2 !x?", "now"]
    built, origins = lossless(
        clauses_of(clauses, [[2, 0], [1, 0], [0, 3], [-2, 0], [4, 0], [0, 1]]), COLUMNS
    )
    assert said(built) == {"x>2": [5, 3], "now": [0, 1]}
    assert origins.tolist() == [1, 5]


def test_a_fuzzy_clause_keeps_every_literal_and_goes_only_if_it_never_votes():
    clauses = ["x>1 x>2", "x>2", "x>2 !x>2", "a b x>2 !x>2", "", "x>1 x>2"]
    built = lossless(clauses_of(clauses, [1, 1, 1, 1, -1, 1], [2] * 6), COLUMNS).clauses
    assert said(built) == {"x>1 x>2": [2], "x>2": [1], "x>2 !x>2": [1]}
    assert built.bias.tolist() == [-2]


def test_each_clause_keeps_its_own_tolerance():
    texts = ["x>1 x>2", "x>1 x>2", "x>1 x>2", "x>1 x>2", "x>2", "a a", "a", "a b", "a b", "", ""]
    tolerances = [1, 2, 3, 2, 1, 2, 2, 1, 2, 1, 5]
    small, origins = lossless(clauses_of(texts, [1] * 11, tolerances), COLUMNS)
    assert origins.tolist() == [0, 1, 2, 4, 5, 6, 8]
    kept = [" ".join(LITERALS[one] for one in small.literals[at]) for at in range(7)]
    assert kept == ["x>1 x>2", "x>1 x>2", "x>1 x>2", "x>2", "a a", "a", "a b"]
    assert small.tolerances.tolist() == [1, 2, 3, 1, 2, 2, 2]
    assert (small.weights.tolist(), small.bias.tolist()) == ([1, 2, 1, 1, 1, 1, 1], [6])


@pytest.mark.parametrize("tolerances", [None, [2, 2]])
def test_an_empty_cell_with_a_fill_is_missing_and_has_a_value(tolerances):
    columns = replace(COLUMNS[0], fill=2.5), *COLUMNS[1:]
    clauses = clauses_of(["x? x? x>2 x>2", "x? x? x>3 x>3"], [1, 1], tolerances)
    assert said(lossless(clauses, columns).clauses) == {"x>2 x>2 x? x?": [1]}


def test_a_clause_that_asks_only_for_a_position_is_a_constant():
    columns = Column("column", "number", (0.0, 1.0)), Column("pixel", "flag")
    names = ["q>0", "q>1", "on", "!q>0", "!q>1", "!on"]
    clauses = ["q>0 !q>1", "q>1 !q>0", "q>0 q>1 on"]
    patches = Patches(1, 3, 1, 1, 1)
    built = lossless(
        replace(clauses_of(clauses, [5, 7, 1], names=names), patches=patches), columns
    ).clauses
    assert (said(built, names), built.bias.tolist()) == ({"q>1 on": [1]}, [5])


def test_votes_that_would_overflow_stay_apart_but_idle_clauses_still_go():
    built = lossless(clauses_of(["a", "", "a", "a"], [2**31 - 1, 5, 0, 2**31 - 1]), COLUMNS).clauses
    assert built.weights.tolist() == [2**31 - 1] * 2
    assert len(built.literals) == 2


def crowded(rng, n_bits, n_clauses, tolerances, patches=None):
    """Clauses on a few neighbouring bits, so that they clash, overlap and repeat."""
    firsts, clauses = rng.integers(n_bits, size=n_clauses), []
    several = tolerances is not None and len(set(tolerances)) > 1
    for first in firsts:
        near = (first + np.arange(min(6, n_bits))) % n_bits
        options = np.append(near, near + n_bits)
        clauses.append(np.sort(rng.choice(options, rng.integers(5), replace=several)).tolist())
    # An output for each clause, or errors could cancel.
    outputs = RaggedArray.of([1] * n_clauses, np.arange(n_clauses))
    ones = np.ones(n_clauses, np.int32)
    own = None if tolerances is None else rng.choice(np.int32(tolerances), n_clauses)
    return Clauses(RaggedArray.joined(clauses), outputs, ones, 0 * ones, patches, own)


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("tolerances", [None, [1], [2], [3], [1, 2, 3]])
def test_no_sum_changes_on_any_possible_row(tolerances):
    cells = {
        "x": [1, 2, 3, 4, np.nan],
        "town": ["a", "b", "unseen", None],
        "shop": ["c", "d", "unseen", None],
        "note": ["free", "now", "free now", "hello", None],
    }
    rows = as_table(pd.DataFrame(product(*cells.values()), columns=list(cells)))
    bits = Booleanizer()._adopt(tuple(COLUMNS), named=True)._encode(rows, "test")
    built = crowded(np.random.default_rng(0), len(BITS), 3000, tolerances)
    small, engine = lossless(built, COLUMNS).clauses, get_engine()
    assert len(small.literals) < len(built.literals) * 0.6
    assert_array_equal(engine.class_sums(small, bits), engine.class_sums(built, bits))


@pytest.mark.parametrize("name", [name for name in ALL if name not in COMPOSITES])
def test_no_sum_changes_with_the_columns_of_any_family(name):
    case, engine = generated(name), get_engine()
    own, bits = case.model._model.clauses, case.bits
    columns = case.model._model.clause_columns
    n_bits = sum(column.n_bits for column in columns)
    for built in own, crowded(np.random.default_rng(0), n_bits, 500, own.tolerances, own.patches):
        small = lossless(built, columns).clauses
        assert_array_equal(engine.class_sums(small, bits), engine.class_sums(built, bits))
        again = lossless(small, columns).clauses
        assert_array_equal(again.literals.items, small.literals.items)
    assert len(small.literals) < len(built.literals)
