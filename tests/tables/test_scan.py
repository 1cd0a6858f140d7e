import gzip
import io
import os
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scans import check_scan, scan_of

from tsetlinkit import DataWarning, InputError, read_table, scan_table
from tsetlinkit._model.columns import Notation
from tsetlinkit._tables.options import TrainingTable
from tsetlinkit._tables.read import is_too_large
from tsetlinkit._tables.source import Source

N = 500  # more than the rows that settle the header
COUNTS = [str(row + 1) for row in range(N)]
DAYS = [f"{1 + row % 12:02}/{1 + row // 12 % 12:02}/{2000 + row // 144}" for row in range(N)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def text_of(cells):
    return "v;k\n" + "".join(f"{cell};{row % 2}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("early", "late", "dtype", "first"),
    [
        (COUNTS, "0.5", "float64", 1),
        (COUNTS, "", "float64", 1),
        (COUNTS, "007", "string", "1"),
        (COUNTS, "9" * 20, "string", "1"),
        (COUNTS, "5 kg", "int64", 1),
        ([f"1.{row:03}" for row in range(N)], "2,5", "float64", 1000),
        ([f"1.{row:03}" for row in range(N)], "2.5", "float64", 1),
        ([f"1,{row:03}" for row in range(N)], "1,234,567", "int64", 1000),
        ([f"${row + 1}" for row in range(N)], "$0.5", "float64", 1),
        (["0", "1"] * N, "7", "int64", 0),
        (["true"] * N, "NA", "boolean", True),
        (["x"] + [""] * N, "y", "string", "x"),
        (["?"] * N, "word", "string", None),
        (["?"] * N, "2024-01-01 10:00Z", "datetime64[us, UTC]", None),
        (["NA"] * N, "US", "string", "NA"),
        (["Yes"] * N + ["yes"] * N, "yes", "string", "yes"),
        (["5."] + COUNTS + ["5"] + ["word"] * N * 2, "x", "string", "5."),
        (DAYS[1:], "12/31/2024", "datetime64[us]", pd.Timestamp("2000-02-01")),
        (DAYS[1:], "31/12/2024", "datetime64[us]", pd.Timestamp("2000-01-02")),
    ],
)
def test_the_last_row_decides_how_the_first_is_read(path, early, late, dtype, first):
    path.write_text(text_of([*early, late]))
    column = check_scan(path, 700, header=True)["v"]
    assert str(column.dtype) == dtype
    assert pd.isna(column[0]) if first is None else column[0] == first


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (b"oops;1\n", "has 'oops'"),
        (b"5%;1\n", "has '5%'"),
        (b"1;2;3\n", "has 3 cells"),
        (b"v;k\n", "repeats the column names"),
        (b'1;"2\n3;4\n', "opens a quote"),
        (b"Total;\n", "has 'Total'"),
        (f"{N * (N + 1) // 2};{N // 2}\n".encode(), "totals"),
        (b"\xff;1\n", "is not valid utf-8"),
    ],
)
def test_a_late_fault_is_refused_with_its_line(path, ending, cause, monkeypatch):
    monkeypatch.setattr("tsetlinkit._tables.source._HEAD_BYTES", 700)
    path.write_bytes('Größen für "Köln"\r\n\r\n'.encode() + text_of(COUNTS).encode() + ending)
    message = str(check_scan(path, 700))
    assert f"line {N + 4} " in message
    assert cause in message


def test_a_late_byte_decides_the_encoding(path):
    path.write_bytes(text_of(["Bonn"] * N + ["Köln"]).encode("cp1252"))
    assert check_scan(path, 700)["v"][N] == "Köln"


def test_late_quotes_decide_how_early_ones_are_read(path):
    path.write_text('a\tb\n"x"\t1\n' + "y\t2\n" * N + '"Hi" he said\t3\n')
    assert check_scan(path, 700)["a"][0] == '"x"'


def test_a_late_value_keeps_a_column_without_a_name(path):
    path.write_text("a,b,\n" + "1,2,\n" * N + "1,2,3\n")
    assert list(check_scan(path, 700)) == ["a", "b", "x2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932"])
def test_a_chunk_may_end_at_any_byte(path, encoding):
    path.write_bytes('a,b\r\n"東\r\n\r\n""京",1\r\n\r\n"x",2\r\n'.encode(encoding))
    for size in range(1, 12):
        assert check_scan(path, size, encoding=encoding)["a"].tolist() == ['東\n\n"京', "x"]


def test_a_chunk_may_end_inside_a_padded_quote(path):
    path.write_text('a,b\n "x,\ny" ,1\n"z",2\n')
    for size in range(1, 30):
        assert check_scan(path, size)["a"].tolist() == ["x,\ny", "z"]


def test_spellings_of_very_many_values_are_kept(path, monkeypatch):
    monkeypatch.setattr("tsetlinkit._tables.column_types.MOST_CATEGORIES", 250)
    monkeypatch.setattr("tsetlinkit._tables.cells.MOST_CATEGORIES", 250)
    path.write_text(text_of([f"word {row}" for row in range(300)] * 3 + ["WORD 1", "?"]))
    assert check_scan(path, 700)["v"].iloc[-2:].tolist() == ["WORD 1", pd.NA]


def write_parquet(path, n_rows=N, **options):
    late = [*range(n_rows - 1), None]
    columns = {
        "count": late,
        "flag": [None if row is None else row % 2 == 0 for row in late],
        "town": ["OSLO"] * 9 + ["Oslo"] * (n_rows - 9),
        "digits": [None if row is None else f"{row},5" for row in late],
        "large": pa.array([*late[:-1], 2**63], pa.uint64()),
    }
    pq.write_table(pa.table(columns), path, **options)


@pytest.mark.parametrize("options", [{}, {"row_group_size": 70}, {"use_dictionary": False}])
def test_parquet_is_cut_within_and_across_row_groups(path, options):
    write_parquet(path, **options)
    frame = check_scan(path, 700, types={"digits": "number"})
    assert list(map(str, frame.dtypes)) == ["float64", "boolean", "string", "float64", "string"]
    assert frame.iloc[1].tolist() == [1, False, "Oslo", 1.5, "1"]
    assert max(map(len, scan_of(path, 700, columns=["count", "flag"]).chunks())) < N / 2


def test_narrowing_leaves_the_first_scan_as_it_was(path):
    path.write_text("a;b\n1.500;1\n2.500;0\n")
    scan = scan_table(path, types={"a": "text"})
    assert next(scan.chunks())["a"][0] == "1.500"
    trained = TrainingTable({"a": Notation(decimal=",")})
    narrowed = scan._narrowed(types={"b": "boolean"}, columns=["b", "a"], training=trained)
    assert next(narrowed.chunks()).iloc[0].tolist() == [True, 1500]
    assert next(scan.chunks()).iloc[0].tolist() == ["1.500", 1]


def test_a_warning_comes_once_for_all_passes(path):
    path.write_text(text_of(["red", "red", "Red"]))
    scan = scan_table(path)
    with pytest.warns(DataWarning) as caught:
        assert len([*scan.chunks(), *scan.chunks()]) == 2
    assert len(caught) == 1


@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
@pytest.mark.parametrize("write", [write_parquet, lambda to: to.write_text(text_of(COUNTS))])
def test_a_file_that_changes_is_refused(path, write):
    write(path)
    scan = scan_of(path, 700)
    chunks = scan.chunks()
    next(chunks)
    os.utime(path, (0, 0))
    for remaining in chunks, scan.chunks():
        with pytest.raises(InputError, match="changed while"):
            list(remaining)


def test_standard_input_can_be_scanned_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n1,2\n")))
    scan = scan_table("-")
    assert [chunk["b"][0] for chunk in (*scan.chunks(), *scan.chunks())] == [2, 2]


def test_memory_does_not_grow_with_the_file(path, monkeypatch):
    monkeypatch.setattr("tsetlinkit._tables.source._HEAD_BYTES", 1 << 15)
    monkeypatch.setattr("tsetlinkit._tables.delimited._SAMPLE_BYTES", 1 << 15)

    def peak(n_rows):
        values = np.random.default_rng(0).normal(size=(n_rows, 3))
        pd.DataFrame(values, columns=[*"abc"]).to_csv(path, index=False)
        tracemalloc.start()
        try:
            assert sum(map(len, scan_of(path, 1 << 15).chunks())) == n_rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(4_000) * 1.3 > peak(24_000)


def test_read_table_joins_the_chunks_of_a_long_text(path, monkeypatch):
    rows = (f"{n} kg;{n % 2};{'ab'[n % 2]};{n % 2 == 0 or ''};{n % 3}.5\n" for n in range(5 * N))
    path.write_text("v;k;word;flag;code\n" + "".join(rows) + "0,5 kg;0;c;;007\n")
    at_once = read_table(path)
    monkeypatch.setattr("tsetlinkit._tables.read.BLOCK_BYTES", 700)
    pd.testing.assert_frame_equal(joined := read_table(path), at_once, check_index_type=True)
    assert joined.attrs == at_once.attrs != {}


def test_too_large_is_judged_by_the_unpacked_size(path, monkeypatch):
    monkeypatch.setattr("tsetlinkit._tables.read.memory_limit", lambda: 8e6)
    for n_rows, expected in (10_000, False), (100_000, True):
        path.write_bytes(gzip.compress(b"a,b\n" + b"0,1\n" * n_rows))
        assert is_too_large(Source(path)) is expected
        pq.write_table(pa.table({"a": [0] * n_rows, "b": [1] * n_rows}), path)
        assert is_too_large(Source(path)) is expected
