"""Text in a frame or in partitions gives the bits that it gives in a file."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from local_sites import LocalSites

from tsetlinkit import (
    Booleanizer,
    DataWarning,
    InputError,
    RuleClassifier,
    load,
    read_table,
    scan_table,
)
from tsetlinkit._booleanize.booleanizer import fit_shared
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._tables.dates import parse_date

ROWS = range(60)
COLUMNS = {
    "day first": ([f"{1 + at // 2:02}/03/2023" for at in ROWS], "v > 2023-03-"),
    "months": ([f"{2012 + at // 12}-{1 + at % 12:02}" for at in ROWS], "v > 2012-"),
    "quarters": ([f"{2000 + at // 4}Q{1 + at % 4}" for at in ROWS], "v > 200"),
    "seasons": ([f"{2000 + at // 3}-{1 + at // 3:02}" for at in ROWS], "v = 2000-01"),
    "clock": ([f"{at // 3}:{at % 3 * 20:02}" for at in ROWS], "v > 1:00"),
    "decimal comma": ([f"{at},5" for at in ROWS], "v > 4"),
    "money": ([f"${at},000.50" for at in range(1, 61)], "v > "),
    "percent": ([f"{at}%" for at in ROWS], "v > 0.0"),
    "minus last": ([f"{at}.50-" for at in ROWS], "v > -5"),
    "own unit": ([f"{at} month{'s' * (at != 1)}" for at in ROWS], "v > 3"),
    "few of a unit": (["36 months", "60 months"] * 30, "v = 36 months"),
    "houses": ([f"{at} {'Elm' if at % 2 else 'Oak'}" for at in range(30)] * 2, "v = 0 Oak"),
    "question mark": ([str(at) if at % 7 else "?" for at in ROWS], "v > "),
    "or more": (["1", "2", "3", "more"] * 15, "v = 1"),
    "truths": (["TRUE", "false", "?"] * 20, "v"),
    "padded": ([" a", " b", " ?"] * 20, "v = a"),
    "careless": (["Red", "Red", "red ", "Blue", "", "NA"] * 10, "v = Blue"),
    "regions": (["NA", "EU", "APAC"] * 20, "v = APAC"),
    "leading zeros": (["007", "12", "13"] * 20, "v = 007"),
    "sections": (["1.1", "1.10", "1.2"] * 20, "v = 1.1"),
    "versions": (["2.101.300", "2.102.307"] * 30, "v = 2.101.300"),
}


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize(("cells", "first_bit"), COLUMNS.values(), ids=COLUMNS)
def test_every_way_in_gives_the_same_bits(tmp_path, cells, first_bit):
    frame = pd.DataFrame({"v": cells, "load": [f"{at}.25" for at in ROWS]})
    frame.to_csv(tmp_path / "table", index=False)
    parts = LocalSites([as_table(frame[at : at + 6]) for at in range(0, 60, 6)])
    of_file = Booleanizer().fit(table := read_table(tmp_path / "table"))
    names, bits = of_file.get_feature_names_out().tolist(), of_file.transform(table).tolist()
    assert names[0].startswith(first_bit)
    fits = Booleanizer().fit(frame), Booleanizer().fit(pl.from_pandas(frame))
    for booleanizer in (*fits, fit_shared(Booleanizer(), parts)):
        assert booleanizer.get_feature_names_out().tolist() == names
        with warnings.catch_warnings(action="error"):
            assert booleanizer.transform(table).tolist() == bits
            assert booleanizer.transform(frame).tolist() == bits
            assert [booleanizer.transform(frame[at : at + 1])[0].tolist() for at in ROWS] == bits


def test_the_order_of_training_reads_a_single_date(tmp_path):
    days = pd.date_range("2023-01-01", periods=200, freq="2D")
    X = pd.DataFrame({"day": days.strftime("%d/%m/%Y")})
    RuleClassifier().fit(X, days > "2023-06-30").save(tmp_path / "model")
    new = pd.DataFrame({"day": ["01/09/2023", "09/01/2023"]})
    assert load(tmp_path / "model").predict(new).tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "because"),
    [
        ([str(at) for at in range(20)], "stored as text"),
        ([*map(str, range(20)), "Unknown"], "also holds 'Unknown'"),
        ([f"1,{at:03}" for at in range(20)], "decimal mark"),
        ([f"01/{at:02}/2024" for at in range(1, 13)], "day or month"),
    ],
)
def test_what_is_unclear_stays_text_with_its_cause(cells, because):
    with pytest.warns(DataWarning, match=because):
        names = Booleanizer().fit(pd.DataFrame({"v": cells})).get_feature_names_out()
    assert names[0].startswith("v = ")


@pytest.mark.parametrize("cells", [["2024-01-01", "2024-02-01"], ["1.5", "2.5"], ["No", "no"]])
def test_declared_text_stays_as_it_is(tmp_path, cells):
    frame = pd.DataFrame({"v": cells, "n": [0, 1]})
    frame.to_csv(tmp_path / "table", index=False)
    for X in read_table(tmp_path / "table", types={"v": "verbatim"}), frame.astype("category"):
        assert Booleanizer().fit(X).get_feature_names_out()[:2].tolist() == [
            f"v = {c}" for c in cells
        ]


def test_a_stored_number_beside_text_has_no_thousands_mark():
    booleanizer = Booleanizer(thresholds={"v": [100]}).fit(pd.DataFrame({"v": ["1,5", "1.234"]}))
    mixed = pd.DataFrame({"v": pd.Series([1.234, "2.345", "?"], dtype=object)})
    with pytest.warns(DataWarning, match="no missing value"):
        assert booleanizer.transform(mixed).tolist() == [[0], [1], [0]]


def test_another_unit_than_in_training_is_refused():
    booleanizer = Booleanizer().fit(pd.DataFrame({"v": [f"{at} kg" for at in ROWS]}))
    for cell, cause in ("900 g", "was in 'kg'"), ("9 stone", "holds text: '9 stone'"):
        with pytest.raises(InputError, match=cause):
            booleanizer.transform(pd.DataFrame({"v": [cell]}))


def test_own_words_for_missing_are_kept_for_prediction(tmp_path):
    ages = [str(age) if age % 5 else "Unknown" for age in range(200)]
    frame = pd.DataFrame({"age": ages, "town": ["Oslo", "Unknown"] * 100})
    frame.to_csv(path := tmp_path / "table", index=False)
    with pytest.raises(InputError, match=r'na_values=\["Unknown"\] \(--na-values "Unknown"\)'):
        read_table(path)
    X = read_table(path, na_values=["Unknown"])
    assert X.isna().sum().tolist() == [40, 100]
    y = np.array(X.age.isna() | X.town.isna())
    RuleClassifier().fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.score(frame, y) == model.score(X, y) == 1
    assert model.predict(scan_table(path)).tolist() == y.tolist()


def test_a_duration_that_was_converted_is_a_number(tmp_path):
    (tmp_path / "table").write_text("took,n\n0:01:00,0\n0:03:00,1\n")
    X = read_table(tmp_path / "table")
    X["took"] = X.took.dt.total_seconds()
    assert Booleanizer().fit(X).get_feature_names_out()[0] == "took > 100"


@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint64[pyarrow]", object])
def test_integers_that_floats_cannot_tell_apart_are_codes(dtype):
    codes = [2**60 + 1, 2**60 + 2, 2**60 + 3, 2**60 + 1 if dtype == "int64" else None]
    X = pd.DataFrame({"v": pd.array(codes * 10, dtype=dtype)})
    y = [False, True, False, False] * 10
    model = RuleClassifier().fit(X, y)
    assert [str(rule) for rule in model.rules() if rule.conditions] == [f"v = {2**60 + 2}"]
    for same in X, pl.DataFrame({"v": codes * 10}):
        assert model.predict(same).tolist() == y


def test_a_word_for_missing_among_very_many_texts():
    X = pd.DataFrame({"v": [f"shop{at % 900}" for at in range(1800)] + ["?"]})
    assert Booleanizer().fit(X).get_feature_names_out()[-1] == "v is missing"


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["31/12/2023", "02/08/2024"], ["02/08/2024", "01/13/2024"]),
        (["6,340.0", "1"], ["9,000", "1,5"]),
    ],
)
def test_a_stray_cell_does_not_change_what_the_others_mean(trained, new):
    booleanizer = Booleanizer().fit(pd.DataFrame({"v": trained}))
    with pytest.raises(InputError, match="not written as they were then"):
        booleanizer.transform(pd.DataFrame({"v": new}))


def test_a_fit_parses_each_date_once(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "tsetlinkit._tables.cells.parse_date",
        lambda cell, declared: calls.append(cell) or parse_date(cell, declared=declared),
    )
    days = [f"{day}/03/2023" for day in range(1, 29)]
    X = pd.DataFrame({"v": [*days, "n/a"]})
    names = Booleanizer().fit(X).get_feature_names_out()
    assert calls == days
    assert names[0].startswith("v > 2023-03-")
    assert "v is missing" in names
