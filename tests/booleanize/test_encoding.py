"""Every short cut gives the bits, warnings and errors of reading all bits column by column."""

import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsetlinkit import Booleanizer, InputError, RuleClassifier, TsetlinClassifier
from tsetlinkit._booleanize.encoding import EncodingPlan
from tsetlinkit._booleanize.inputs import as_table

RNG = np.random.default_rng(0)
N = 200


def gapped(values):
    return pd.Series(values).mask(RNG.random(N) < 0.2)


NUMBERS = pd.DataFrame(
    {
        "wide": RNG.normal(size=N).round(1),
        "narrow": RNG.normal(size=N).round(1).astype("f4"),
        "half": (RNG.integers(-9, 99, N) / 10).astype("f2"),
        "count": gapped(RNG.integers(0, 300, N)),
        "flag": RNG.integers(0, 2, N),
        "gapped flag": gapped(RNG.integers(0, 2, N)),
        "constant": 7,
    }
)
MIXED = NUMBERS.assign(
    town=gapped(RNG.choice(["Ayr", "Bath", "Cork"], N)),
    day=gapped(pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 900, N), "h")),
    note=gapped([" ".join(RNG.choice(list("abcdefghijkl"), 4)) for _ in range(N)]),
)


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return call().tolist(), [str(warning.message) for warning in caught]
        except InputError as error:
            return str(error)


def spoilt(frame, name, value):
    frame = frame.astype({name: object if isinstance(value, str) else float})
    frame.loc[3, name] = value
    return frame


def assert_like_the_general_path(columns, X):
    table = as_table(X)
    by_column = replace(table, matrix=None, columns=list(map(table.column, range(table.shape[1]))))
    n_bits = sum(column.n_bits for column in columns)
    for share in 0.05, 0.5, 1:
        wanted = np.sort(np.random.default_rng(0).permutation(n_bits)[: 1 + int(share * n_bits)])
        literals = np.concatenate([wanted, wanted + n_bits])
        expected = outcome(
            lambda at=literals: EncodingPlan(columns).encode(by_column).literals()[:, at]
        )
        assert (
            outcome(lambda at=wanted: EncodingPlan(columns, at).encode(table).literals())
            == expected
        )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "f2", "i8", "u1", "i1", bool])
@pytest.mark.parametrize("trained", [NUMBERS, NUMBERS.astype("f4"), NUMBERS.notna() * 1])
def test_a_matrix_of_any_type(trained, dtype, order):
    X = NUMBERS if np.dtype(dtype).kind == "f" else NUMBERS.fillna(0).astype(int)
    columns = Booleanizer().fit(trained)._columns
    for rows in slice(None), slice(1):
        assert_like_the_general_path(columns, X.to_numpy().astype(dtype, order)[rows])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 2, 255, -1, 1e-60, 1e300])
@pytest.mark.parametrize("name", NUMBERS)
def test_a_matrix_with_a_surprise(name, value):
    columns = Booleanizer().fit(NUMBERS)._columns
    assert_like_the_general_path(columns, spoilt(NUMBERS, name, value).to_numpy()[:9])


def test_some_bits_of_categories_dates_and_words():
    columns = Booleanizer().fit(MIXED)._columns
    assert {"category", "word"} <= {column.kind for column in columns}
    assert_like_the_general_path(columns, MIXED)


@pytest.fixture(scope="module")
def one_rule():
    return RuleClassifier(1, 1, random_state=0).fit(MIXED, MIXED["wide"] > 0)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (spoilt(MIXED, "town", "Derry"), "'town' has 'Derry'"),
        (spoilt(MIXED, "count", "many"), "now holds text: 'many'"),
        (spoilt(MIXED, "narrow", np.inf), "'narrow' holds infinity"),
        (spoilt(MIXED, "constant", np.nan), "no missing value in 'constant'"),
        (spoilt(MIXED, "flag", 3), "only 0 and 1 in 'flag'"),
        (MIXED.assign(day="soon"), "held dates"),
        (MIXED.assign(day=pd.Timestamp("2021-08-01")), "has 'Aug'"),
        (MIXED.iloc[:, ::-1], "where training had"),
        (MIXED.to_numpy(), "valid feature names"),
    ],
)
def test_columns_that_no_rule_reads_are_still_checked(one_rule, X, message):
    assert [c.split()[0] for rule in one_rule.rules() for c in rule.conditions] == ["wide"]
    found = outcome(lambda: one_rule._sums(X))
    engine, voter = one_rule._engine(), one_rule._model.clauses
    assert found == outcome(lambda: engine.class_sums(voter, one_rule._bits(X)))
    assert message in (found if isinstance(found, str) else found[1][0])


def test_a_level_that_no_row_holds_is_no_surprise(one_rule):
    X = MIXED.astype({"town": pd.CategoricalDtype(["Derry", "Cork", "Bath", "Ayr"])})
    for rows in slice(None), slice(2):
        assert_array_equal(one_rule._bits(X[rows]).true, one_rule._bits(MIXED[rows]).true)


def test_predictions_follow_the_model_as_it_trains_on():
    model, y = TsetlinClassifier(6, random_state=0), NUMBERS["wide"] > NUMBERS["narrow"]
    seen = set()
    for _ in range(3):
        sums = model.partial_fit(NUMBERS, y, classes=[False, True]).class_sums(NUMBERS)
        expected = model._engine().class_sums(model._model.clauses, model._bits(NUMBERS))
        assert_array_equal(sums, expected)
        assert_array_equal(pickle.loads(pickle.dumps(model)).class_sums(NUMBERS), expected)
        seen.add(sums.tobytes())
    assert len(seen) == 3
