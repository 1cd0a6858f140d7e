import io
import subprocess
import sys
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scans import check_scan

from tsetlinkit import InputError, RuleClassifier, read_table, scan_table


def parquet(options=None, **columns):
    pq.write_table(pa.table(columns), content := io.BytesIO(), **options or {})
    return content.getvalue()


def test_stored_types_are_kept(read, frame_of):
    content = parquet(
        small=pa.array([1, 2], pa.int8()),
        gap=[1, None],
        money=[Decimal("0.10"), None],
        ok=[True, None],
        digits=["12", "NA"],
        kind=pa.array(["a", None]).dictionary_encode(),
        day=[date(2024, 3, 1), None],
        time=[datetime(2024, 3, 1, 12, 30), None],
        nothing=[None, None],
    )
    assert read(content) == {
        "small": [1, 2],
        "gap": [1, None],
        "money": [0.1, None],
        "ok": [True, None],
        "digits": ["12", "NA"],
        "kind": ["a", None],
        "day": [datetime(2024, 3, 1), None],
        "time": [datetime(2024, 3, 1, 12, 30), None],
        "nothing": [None, None],
    }
    dtypes = [
        "int64",
        "float64",
        "float64",
        "boolean",
        *["string"] * 2,
        *["datetime64[us]"] * 2,
        "float64",
    ]
    assert list(map(str, frame_of(content).dtypes)) == dtypes


def test_declared_types(read, refusal):
    content = parquet(a=[1.0, float("nan")], b=["1.5", "2"], c=["3", "x"])
    assert read(content, types={"a": "text", "b": "number"}, columns=["b", "a"]) == {
        "b": [1.5, 2],
        "a": ["1", None],
    }
    assert "row 2 has 'x' in column 'c'" in refusal(content, types={"c": "number"})


def test_a_nested_column_matters_only_if_it_is_wanted(read, refusal):
    content = parquet(a=[1], lists=[[1, 2]])
    assert "column 'lists'" in refusal(content)
    assert read(content, columns=["a"]) == {"a": [1]}


def test_the_unnamed_index_of_a_frame_is_left_out(read):
    assert read(pd.DataFrame({"a": [1, 2, 3]}, index=[7, 3, 4]).to_parquet()) == {"a": [1, 2, 3]}


def test_a_file_cut_short(refusal):
    assert "damaged" in refusal(parquet(a=[1, 2])[:-20])


def test_a_damaged_description_of_a_column_does_not_abort(tmp_path):
    """Each optional column becomes a required one in turn, against its stored statistics."""
    content, path, causes = parquet(a=[1, 2], b=["x", "y"]), tmp_path / "table", []
    for name in b"a", b"b":
        optional = b"\x25\x02\x18\x01" + name
        assert optional in content
        path.write_bytes(content.replace(optional, b"\x25\x00\x18\x01" + name))
        try:
            read_table(path)
        except InputError as error:
            causes.append(str(error))
    assert all("damaged" in cause for cause in causes)
    assert causes


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_rule_on_narrow_floats_is_true_of_them_by_every_way_in(tmp_path, dtype):
    doses = np.tile([0.1, 0.2, 0.3, 0.4, np.nan], 20)
    pq.write_table(pa.table({"dose": doses.astype(dtype)}), tmp_path / "narrow")
    pd.DataFrame({"dose": doses, "n": 1}).to_csv(tmp_path / "text", index=False)
    X = read_table(tmp_path / "narrow")
    assert X.dose.dtype == dtype
    model = RuleClassifier(random_state=0).fit(X, doses >= 0.3)
    assert "0.3" not in [word for rule in model.rules() for word in str(rule).split()]
    for rows in X, read_table(tmp_path / "text")[["dose"]], scan_table(tmp_path / "text"):
        assert model.predict(rows).tolist() == (doses >= 0.3).tolist()
    assert read_table(tmp_path / "narrow", types={"dose": "text"}).dose[2] == "0.3"


@pytest.mark.parametrize("stored", [pa.int64(), pa.uint64(), pa.decimal128(38)])
def test_no_integer_loses_a_digit(frame_of, read, stored):
    large = 2**53 + 1
    columns = {"full": [1, large], "gap": [None, large], "small": [None, 5]}
    content = parquet(**{name: pa.array(values, stored) for name, values in columns.items()})
    assert read(content) == {"full": [1, large], "gap": [None, str(large)], "small": [None, 5]}
    assert list(map(str, frame_of(content).dtypes)) == ["int64", "string", "float64"]
    assert read(content, types={"gap": "number"})["gap"] == [None, float(large)]
    assert read(parquet(a=pa.array([2**64 - 1], pa.uint64()))) == {"a": [str(2**64 - 1)]}


def test_dates_of_int96_go_beyond_2262(read):
    days = [datetime(9999, 12, 31), datetime(1500, 1, 1, 12), None]
    assert read(parquet({"use_deprecated_int96_timestamps": True}, a=days)) == {"a": days}


def test_times_durations_and_zones(frame_of, read):
    tokyo = pd.to_datetime(["2024-01-01 18:00", None]).tz_localize("Asia/Tokyo").as_unit("ns")
    content = parquet(
        at=pa.array([time(8, 30), None], pa.time32("ms")),
        took=pa.array([timedelta(days=2, microseconds=1), None], pa.duration("ns")),
        local=pa.array([tokyo[0], None], pa.timestamp("ns", "Asia/Tokyo")),
    )
    dtypes = "timedelta64[us]", "timedelta64[us]", "datetime64[us, Asia/Tokyo]"
    assert tuple(map(str, frame_of(content).dtypes)) == dtypes
    assert [values[0] for values in read(content).values()] == [
        timedelta(hours=8.5),
        timedelta(days=2, microseconds=1),
        tokyo[0],
    ]
    assert read(content, types={"at": "verbatim"})["at"] == ["08:30:00", None]


def test_periods_are_their_first_days_also_before_pandas_has_read_any(tmp_path):
    months = pd.PeriodIndex(["2022-01", None, "2023-05"], freq="M")
    pd.DataFrame({"month": months}).to_parquet(path := tmp_path / "table")
    assert check_scan(path, 2).month.tolist() == months.to_timestamp().tolist()
    program = "import sys, tsetlinkit; print(tsetlinkit.read_table(sys.argv[1]).month[2])"
    assert subprocess.check_output([sys.executable, "-c", program, path]).startswith(b"2023-05-01")


def test_ordered_categories_keep_their_order(frame_of):
    sizes = pd.Categorical(["low", None, "high"] * 9, ["low", "mid", "high"], ordered=True)
    content = pd.DataFrame({"size": sizes}).to_parquet(row_group_size=2)
    pd.testing.assert_extension_array_equal(frame_of(content)["size"].array, sizes)
    assert frame_of(content, types={"size": "text"})["size"].dtype == "string"


def test_bytes_are_text_if_they_decode(read, refusal):
    assert read(parquet(a=[b"red", "grün".encode(), None])) == {"a": ["red", "grün", None]}
    content = parquet(a=[b"gr\xfcn"], b=[1])
    assert "--ignore a" in refusal(content)
    assert read(content, encoding="cp1252")["a"] == ["grün"]


def test_a_uuid_is_text(read):
    key = uuid.UUID(int=7920)
    assert read(parquet(key=pa.array([key.bytes], pa.uuid()))) == {"key": [str(key)]}


def write_parts(folder, parts):
    for name, content in parts.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(content)


def test_a_folder_is_its_parts_in_the_order_of_their_numbers(tmp_path):
    parts = {f"part.{n}.parquet": parquet(a=[n], b=["x"]) for n in range(11)}
    parts |= {"part.11.parquet": parquet(b=["y"], a=[11.5], c=[True])}
    parts |= {"part.12.parquet": parquet(a=pa.array([], pa.int64()))}
    write_parts(tmp_path, parts | {"_SUCCESS": b"", ".part.0.crc": b"x", "_temporary/0": b"x"})
    frame = check_scan(tmp_path, 2)
    assert frame.a.tolist() == [*range(11), 11.5]
    assert (frame.b[11], frame.c.count(), frame.c.dtype) == ("y", 1, "boolean")
    assert max(map(len, scan_table(tmp_path).chunks())) == 1


def test_the_folders_of_hive_are_columns(tmp_path):
    places = "year=2023/zip=007/town=a%2Fb", "year=2024/zip=010/town=__HIVE_DEFAULT_PARTITION__"
    write_parts(tmp_path, {f"{place}/0.parquet": parquet(n=[1, 2]) for place in places})
    assert check_scan(tmp_path, 2).iloc[1:3].to_dict("list") == {
        "n": [2, 1],
        "year": [2023, 2024],
        "zip": ["007", "010"],
        "town": ["a/b", None],
    }
    assert check_scan(tmp_path, 2, columns=["year"]).year.tolist() == [2023, 2023, 2024, 2024]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({}, "without parquet files"),
        ({"0": parquet(a=[1]), "1.csv": b"a\n2\n"}, "'1.csv' in it is no parquet file"),
        ({"0": parquet(a=[1]), "1": parquet(a=["x"])}, "differ in types"),
        ({"0": parquet(a=[1]), "_delta_log/0.json": b"{}"}, "Delta"),
    ],
)
def test_a_folder_that_is_no_table(tmp_path, parts, cause):
    write_parts(tmp_path, parts)
    assert cause in str(check_scan(tmp_path, 2))
