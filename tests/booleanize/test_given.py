"""The user's own cut-offs and orders, and the defaults that a model may bring."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from local_sites import LocalSites
from sklearn.base import clone

from tsetlinkit import Booleanizer, InputError, TsetlinClassifier, load, scan_table
from tsetlinkit._booleanize.booleanizer import fit_shared
from tsetlinkit._booleanize.column_kind import Limits
from tsetlinkit._booleanize.fitting import united
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._model.columns import Column

ROW = np.arange(120)
SIZES = ["S", "M", "L", "XL"]
FRAME = pd.DataFrame(
    {
        "age": ROW % 80,
        "size": np.array(SIZES)[ROW // 40],
        "day": pd.Timestamp("2020-01-06") + pd.to_timedelta(ROW % 3 * 7, "D"),
    }
)
OWN = {
    "thresholds": {"age": np.array([65, 18]), "day": [date(2020, 1, 10), "2020-01-15 12:00"]},
    "ordered": {"size": SIZES},
}
NAMES = ["age > 18", "age > 65", *(f"size = {size}" for size in SIZES)]
NAMES += ["day > 2020-01-10", "day > 2020-01-15 12:00"]


def in_parts(booleanizer, frame, *defaults):
    parts = [as_table(frame.iloc[rows]) for rows in np.array_split(np.arange(len(frame)), 3)]
    return fit_shared(booleanizer, LocalSites(parts), *defaults)


def whole(booleanizer, frame, *defaults):
    return booleanizer._fit(as_table(frame), *defaults)


either = pytest.mark.parametrize("fit", [whole, in_parts])


@either
def test_own_cut_offs_and_orders_pass_the_limits(fit):
    booleanizer = fit(Booleanizer(1, max_categories=2, **OWN), FRAME)
    assert booleanizer.get_feature_names_out().tolist() == NAMES
    assert [column.ordered for column in booleanizer._columns] == [False, True, False]
    assert booleanizer.transform(FRAME)[19].tolist() == [1, 0, 1, 0, 0, 0, 1, 0]


def test_they_hold_for_a_scan_and_are_saved(tmp_path):
    FRAME.assign(y=ROW % 2).to_csv(tmp_path / "t.csv", index=False)
    model = TsetlinClassifier(4, n_epochs=1, booleanizer=Booleanizer(**OWN))
    model.fit(scan_table(tmp_path / "t.csv"), "y").save(tmp_path / "m.tsetlin")
    loaded = load(tmp_path / "m.tsetlin")
    assert loaded.booleanizer_.get_feature_names_out().tolist() == NAMES
    assert loaded.booleanizer_._columns == clone(loaded.booleanizer).fit(FRAME)._columns


def test_columns_of_bits_and_of_numbers_take_them_too():
    booleanizer = Booleanizer(thresholds={"x0": [0.5]}, ordered={"x1": [1, 0]}).fit(np.eye(3))
    assert booleanizer.get_feature_names_out().tolist() == ["x0 > 0.5", "x1 = 1", "x1 = 0", "x2"]


def test_an_ordered_type_needs_no_entry():
    typed = FRAME[["size"]].astype(pd.CategoricalDtype(SIZES, ordered=True))
    enum = pl.DataFrame({"size": pl.Series(FRAME["size"].tolist(), dtype=pl.Enum(SIZES))})
    wanted = (Column("size", "category", categories=tuple(SIZES), ordered=True),)
    for fit, X in (whole, typed), (in_parts, typed), (whole, enum):
        assert fit(Booleanizer(), X)._columns == wanted
    assert not Booleanizer().fit(FRAME[["size"]].astype("category"))._columns[0].ordered


def test_a_machine_that_starts_from_a_rule_keeps_the_order():
    rules = {"no": [], "yes": ["size in {L, M}"]}
    model = TsetlinClassifier.from_rules(rules, FRAME, booleanizer=Booleanizer(**OWN))
    assert model.booleanizer_._columns[1].named_categories == SIZES


def test_partitions_must_agree_on_the_order():
    parts = [pd.DataFrame({"a": pd.Categorical(["x"], list(o), True)}) for o in ("xy", "yx")]
    with pytest.raises(InputError, match="differ in the order"):
        fit_shared(Booleanizer(), LocalSites(list(map(as_table, parts))))


def test_united_columns_keep_an_order_that_covers_them_all():
    def union(*orders):
        columns = [Column("a", "category", categories=(*o, None), ordered=True) for o in orders]
        column = united([(column,) for column in columns])[0]
        return "".join(column.named_categories), column.ordered

    assert union("SL", "SML") == ("SML", True)
    assert union("LS", "SML") == ("LMS", False)


@either
@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"thresholds": [18]}, "dict by column name"),
        ({"thresholds": {"age": 18}}, "a list of one or more"),
        ({"thresholds": {"age": []}}, "a list of one or more"),
        ({"thresholds": {"age": [np.nan]}}, "finite numbers"),
        ({"thresholds": {"day": ["2020-01-01T00:00Z"]}}, "without a time zone"),
        ({"thresholds": {"aeg": [18]}}, "no column 'aeg'.*'age'"),
        ({"thresholds": {"size": [1]}}, "holds categories"),
        ({"thresholds": {"day": [1]}}, "holds dates"),
        ({"thresholds": {"age": ["2020-01-01"]}}, "holds numbers"),
        ({"ordered": {"size": "SML"}}, "a list of one or more"),
        ({"ordered": {"size": ["S", "S"]}}, "'S' twice"),
        ({"ordered": {"size": ["S", None]}}, "texts or numbers"),
        ({"ordered": {"size": ["S", "M"]}}, "holds 'L', which its order lacks"),
        ({"ordered": {"age": [1]}, "thresholds": {"age": [1]}}, "both"),
    ],
)
def test_what_is_refused(fit, parameters, message):
    with pytest.raises(InputError, match=message):
        fit(Booleanizer(**parameters), FRAME)


def at_the_limit(_, limit):
    return (float(limit),)


@either
def test_defaults_fill_in_only_what_is_none(fit):
    defaults = Limits(7, 2, 0, at_the_limit)
    age, size, _ = fit(Booleanizer(), FRAME, defaults)._columns
    assert (age.thresholds, len(size.categories)) == ((7,), 2)
    age, size, _ = fit(Booleanizer(3, max_categories=9), FRAME, defaults)._columns
    assert (len(age.thresholds), len(size.categories)) == (3, 3)


@either
@pytest.mark.parametrize("n_values", [70, 3000])
def test_ids_get_no_bit_however_high_the_limit(fit, n_values):
    row = np.arange(2 * n_values)
    frame = pd.DataFrame({"id": row, "twice": row % n_values, "some": row % (2 * n_values - 5)})
    ids, twice, some = fit(Booleanizer(max_categories=50_000), "c" + frame.astype(str))._columns
    assert [len(column.categories) for column in (ids, twice, some)] == [0, n_values, 5]
    assert [column.has_other_categories for column in (ids, twice, some)] == [True, False, True]
