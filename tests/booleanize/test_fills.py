"""An empty cell of a column with a fill has the bits of that value."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tsetlinkit import Booleanizer, DataWarning
from tsetlinkit._booleanize.fills import with_fills
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.on_disk import _Cells
from tsetlinkit._model.columns import first_bits
from tsetlinkit._model_file.booleanizers import describe_booleanizer, restore_booleanizer

N = 101


def _frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "mass": rng.normal(70, 9, N),
            "single": rng.choice([0.1, 0.3, 0.7], N).astype(np.float32),
            "flag": 1.0 * (rng.random(N) < 0.8),
            "town": rng.choice(["Ayr", "Bath", "Cork"], N, p=[0.2, 0.6, 0.2]),
            "wait": pd.to_timedelta(rng.integers(0, 9000, N), unit="s"),
            "when": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 9000, N), "h"),
        }
    )


def _filled(X):
    return with_fills(Booleanizer(70).fit(X), as_table(X), "Booleanizer")


def _bits(booleanizer, X):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        return booleanizer._encode(as_table(X), "Booleanizer")


def _with_gaps(X):
    return X.mask(np.random.default_rng(1).random(X.shape) < 0.2)


@pytest.mark.parametrize("names", [["mass", "single", "flag"], ["mass", "town", "wait"]])
@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize("trained_with_gaps", [False, True])
def test_an_empty_cell_has_the_bits_of_the_typical_value(names, as_matrix, trained_with_gaps):
    X = _frame()[names]
    if as_matrix:
        X = X.select_dtypes("floating").astype(float)
    gappy = _with_gaps(X)
    trained = gappy if trained_with_gaps else X
    typical = {
        name: "Bath" if name == "town" else cells.quantile(0.5, interpolation="lower")
        for name, cells in trained.items()
    }
    booleanizer = _filled(trained)
    found, expected = (_bits(booleanizer, one).literals() for one in (gappy, gappy.fillna(typical)))
    if trained_with_gaps:
        firsts = np.array(first_bits(booleanizer._columns))
        expected[:, firsts[1:] - 1] = gappy.isna()
        expected[:, firsts[1:] - 1 + firsts[-1]] = gappy.notna()
    np.testing.assert_array_equal(found, expected)


def test_each_part_of_a_date_has_its_own_fill():
    X = _frame()[["when"]]
    booleanizer = _filled(X)
    _, month, weekday, hour = booleanizer._columns
    assert month.fill == np.bincount(X.when.dt.month - 1).argmax()
    assert weekday.fill == np.bincount(X.when.dt.day_of_week).argmax()
    assert hour.fill == X.when.dt.hour.median()
    bits = _bits(booleanizer, X.mask(X.notna()))
    expected = np.concatenate([column.filled_bits for column in booleanizer._columns])
    assert (bits.literals() == np.append(expected, ~expected)).all()


@pytest.mark.parametrize("trained_with_gaps", [False, True])
def test_fills_last_through_a_temporary_file_and_a_description(trained_with_gaps):
    gappy = _with_gaps(_frame())
    booleanizer = _filled(gappy if trained_with_gaps else _frame())
    bits, codes = _bits(booleanizer, gappy), _Cells(booleanizer._columns)
    np.testing.assert_array_equal(codes.bits(codes.of(bits)).literals(), bits.literals())
    assert restore_booleanizer(describe_booleanizer(booleanizer))._columns == booleanizer._columns


def test_the_warning_says_what_a_new_empty_cell_counts_as():
    X = _frame()[["mass"]]
    with pytest.warns(DataWarning, match="in 'mass'. It counts as the median or the commonest"):
        _filled(X).transform(_with_gaps(X))


def test_a_fill_does_not_quote_a_row():
    X = _frame()[["mass"]]
    (column,) = _filled(X)._columns
    assert column.fill not in set(X.mass)
    assert column.fill == pytest.approx(X.mass.median(), abs=0.05)


def test_only_the_numbers_of_a_sparse_matrix_are_filled():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(np.column_stack([rng.random(N) < 0.1, np.arange(N)]))
    assert [column.fill for column in _filled(X)._columns] == [None, 50]
