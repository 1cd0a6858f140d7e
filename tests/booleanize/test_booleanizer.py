import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from tsetlinkit import Booleanizer, DataWarning, InputError
from tsetlinkit._booleanize.numbers import choose_thresholds
from tsetlinkit._booleanize.summaries import ValueCounts

CELLS = {
    "size": [1.5, 2.5, None, 40.0],
    "count": [0, 3, 3, None],
    "town": ["b", "a", None, "a"],
    "open": [True, None, False, True],
    "bit": [0, 1, 1, 0],
}
BITS = {
    "size > 2": [0, 1, 0, 1],
    "size > 20": [0, 0, 0, 1],
    "size is missing": [0, 0, 1, 0],
    "count > 0": [0, 1, 1, 0],
    "count is missing": [0, 0, 0, 1],
    "town = a": [0, 1, 0, 1],
    "town = b": [1, 0, 0, 0],
    "town is missing": [0, 0, 1, 0],
    "open": [1, 0, 0, 1],
    "open is missing": [0, 1, 0, 0],
    "bit": [0, 1, 1, 0],
}
FRAMES = [
    pd.DataFrame(CELLS),
    pd.DataFrame(CELLS, dtype=object),
    pd.DataFrame(CELLS).convert_dtypes(),
    pd.DataFrame(CELLS).convert_dtypes(dtype_backend="pyarrow"),
    pd.DataFrame(CELLS).astype({"town": "category", "size": "float32"}),
    pl.DataFrame(CELLS),
    pl.DataFrame(CELLS).cast({"town": pl.Categorical, "size": pl.Decimal(5, 2)}),
]


def names(X, **parameters):
    return Booleanizer(**parameters).fit(X).get_feature_names_out().tolist()


@pytest.mark.parametrize("frame", FRAMES)
def test_every_library_gives_the_same_bits(frame):
    booleanizer = Booleanizer().fit(frame)
    assert booleanizer.get_feature_names_out().tolist() == list(BITS)
    for other in FRAMES:
        assert booleanizer.transform(other).T.tolist() == list(BITS.values())


def test_arrays_and_lists_of_mixed_cells():
    assert names(np.array([[1.5, "a"], [2.5, "b"]])) == ["x0 > 2", "x1 = a", "x1 = b"]
    assert names([[1, "a"], [np.nan, "a"]]) == ["x0", "x0 is missing", "x1 = a"]
    assert names(np.ma.masked_equal([[1], [3], [-9]], -9)) == ["x0 > 2", "x0 is missing"]


def test_bits_pass_through_even_when_constant():
    X = np.array([[0, 1, 0, 1], [0, 1, 1, 0]])
    assert_array_equal(Booleanizer().fit_transform(X), X)


def test_a_sparse_matrix_after_a_dense_one_stands_for_its_values():
    X = np.random.default_rng(0).poisson(1, (50, 4))
    booleanizer = Booleanizer().fit(X)
    assert_array_equal(
        booleanizer.transform(sparse.csr_array(X)).toarray(), booleanizer.transform(X)
    )


def test_categories_match_across_types():
    booleanizer = Booleanizer().fit(pd.DataFrame({"zone": pd.Categorical([1, 2])}))
    for zones in ([2, 1], [2.0, 1.0], ["2", "1"]):
        assert booleanizer.transform(pd.DataFrame({"zone": zones})).tolist() == [[0, 1], [1, 0]]


def test_only_the_commonest_categories_get_bits_and_an_id_gets_none():
    X = pd.DataFrame({"town": list("aaabbccccde"), "id": list("ABCDEFGHIJK")})
    booleanizer = Booleanizer(max_categories=2).fit(X)
    assert booleanizer.get_feature_names_out().tolist() == ["town = a", "town = c"]
    assert not booleanizer.transform(pd.DataFrame({"town": ["d"], "id": ["Z"]})).any()
    with pytest.raises(InputError, match="No column gives a bit"):
        Booleanizer(max_categories=2).fit(X[["id"]])


def test_numbers_with_stray_text_warn():
    with pytest.warns(DataWarning, match=r"'age' looks like numbers.*'unknown'"):
        Booleanizer().fit(pd.DataFrame({"age": [*range(30), "unknown"]}))


def test_a_gap_that_training_lacked_warns():
    booleanizer = Booleanizer().fit(pd.DataFrame({"age": [20, 40]}))
    with pytest.warns(DataWarning, match="no missing value in 'age'"):
        assert booleanizer.transform(pd.DataFrame({"age": [None, 50]})).tolist() == [[0], [1]]


def test_a_value_on_a_threshold_is_not_above_it_at_any_precision():
    booleanizer = Booleanizer().fit([[0.1], [0.11]])
    assert booleanizer.get_feature_names_out().tolist() == ["x0 > 0.1"]
    for dtype in (np.float32, np.float64):
        assert booleanizer.transform(np.array([[0.1], [0.11]], dtype)).tolist() == [[0], [1]]


def test_rows_are_encoded_alike_in_every_chunk():
    X = np.random.default_rng(0).normal(size=(70_000, 4))
    X[-1, 0] = np.nan
    booleanizer = Booleanizer().fit(X[-100:])
    assert_array_equal(booleanizer.transform(X)[-50:], booleanizer.transform(X[-50:]))


def test_thresholds_are_round_and_near_the_quantiles():
    values = np.random.default_rng(0).normal(50, 10, 10_000)
    thresholds = choose_thresholds(ValueCounts.of(values), 9)
    assert all(threshold == round(threshold) for threshold in thresholds)
    shares = [np.mean(values <= threshold) for threshold in thresholds]
    assert shares == pytest.approx(np.arange(1, 10) / 10, abs=0.026)


def test_a_very_common_value_does_not_swallow_the_thresholds():
    thresholds = choose_thresholds(ValueCounts.of(np.r_[np.zeros(9500), np.arange(1, 501)]), 10)
    assert len(thresholds) == 10
    assert np.mean(np.arange(1, 501) <= thresholds[0]) < 0.03


@given(
    values=st.sampled_from(["f2", "f4", "f8", "i1", "i4"]).flatmap(
        lambda dtype: arrays(
            dtype,
            st.integers(2, 40),
            elements={"allow_nan": False, "allow_infinity": False},
            unique=True,
        )
    ),
    limit=st.integers(1, 50),
)
def test_thresholds_split_any_values(values, limit):
    bits = Booleanizer(n_thresholds=limit).fit_transform(values[:, None])
    assert 1 <= bits.shape[1] <= limit
    assert bits.any(axis=0).all()
    assert not bits.all(axis=0).any()
    if len(values) <= limit + 1:
        assert len(np.unique(bits, axis=0)) == len(values)


def test_a_new_spelling_matches_the_only_category_like_it():
    booleanizer = Booleanizer().fit(pd.DataFrame({"c": ["MW", "Paris", "mW"]}))
    rows = pd.DataFrame({"c": [" PARIS ", "mW ", "mw"]})
    with pytest.warns(DataWarning, match="'c' has 'mw'"):
        assert booleanizer.transform(rows).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


def test_a_category_without_a_bit_is_not_taken_for_another_spelling():
    X = pd.DataFrame({"c": ["mW", "mW", "MW"]})
    assert Booleanizer(max_categories=1).fit_transform(X).tolist() == [[1], [1], [0]]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_training_rows_give_the_same_bits_when_widened(dtype):
    X = np.array([[0.1, 0.3], [0.11, 0.31]], dtype)
    for same in X, X.tolist(), X.astype(np.float64):
        assert Booleanizer().fit(X).transform(same).tolist() == [[0, 0], [1, 1]]


def test_numbered_columns_in_another_order_are_refused():
    X = pd.DataFrame(np.eye(4))
    for trained, other in (
        (X, X[[3, 2, 1, 0]]),
        (X.to_numpy(), X[[0, 2, 1, 3]]),
        (X[[1, 0, 2, 3]], X),
    ):
        with pytest.raises(InputError, match="where training had"):
            Booleanizer().fit(trained).transform(other)


def test_values_in_a_column_that_was_empty_give_a_warning():
    booleanizer = Booleanizer().fit([[np.nan, 1], [np.nan, 0]])
    booleanizer.transform([[np.nan, 1]])
    with pytest.warns(DataWarning, match="only missing values in 'x0'"):
        booleanizer.transform([[4, 1]])


@pytest.mark.parametrize("dtype", ["i1", ">i4", "i8", "f4", object])
@pytest.mark.parametrize("value", [2, -1])
def test_other_values_in_a_flag_give_a_warning(dtype, value):
    booleanizer = Booleanizer().fit(np.eye(2))
    booleanizer.transform(np.eye(2).astype(dtype))
    booleanizer.transform(np.eye(2, dtype=np.uint8) * 255)
    with pytest.warns(DataWarning, match="only 0 and 1 in 'x1'"):
        assert booleanizer.transform(np.array([[1, value]], dtype)).tolist() == [[1, value > 0]]


def test_a_row_of_text_does_not_depend_on_the_others():
    X = np.array([["1.0"], ["2.0"], ["beta"]])
    assert Booleanizer().fit(X).transform(X[:2]).tolist() == [[1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("other", [[0, 1], [0, 9], [5, 9]])
def test_non_zero_in_a_sparse_matrix_is_true_for_a_flag(other):
    booleanizer = Booleanizer().fit(np.c_[[0, 1], other])
    rows = sparse.csr_array([[-2, 0], [3, 9], [0, 0]])
    assert booleanizer.transform(rows).toarray().tolist() == [[1, 0], [1, 1], [0, 0]]
