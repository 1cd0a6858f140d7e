import gzip
import io
import json
import pickle
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from table_files import xpt, zipped

from tsetlinkit._cli.main import main

RECORDS = [
    {"id": 2**53 + 1, "size": 1.234, "ok": True, "on": "2024-03-01", "zip": "007", "at": {"x": 1}},
    {"id": 2, "size": 2, "ok": None, "zip": "Köln", "at": {"x": 2}, "mixed": 1},
    {"id": 3, "size": None, "mixed": "2.5"},
]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        f"```json\n// exported\n{LINES}\n```\n",
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        gzip.compress(LINES.encode(), mtime=0),
        json.dumps(RECORDS, indent=2).encode("utf-16"),
        pd.DataFrame(RECORDS).to_json(),
    ],
    ids=["lines", "pasted", "Windows", "gzip", "list", "columns"],
)
def test_json(read, content):
    assert read(content) == {
        "id": [2**53 + 1, 2, 3],
        "size": [1.234, 2, None],
        "ok": [True, None, None],
        "on": [datetime(2024, 3, 1), None, None],
        "zip": ["007", "Köln", None],
        "at.x": [1, 2, None],
        "mixed": [None, 1, 2.5],
    }


def test_json_keeps_an_empty_record_and_every_digit(read):
    assert read(f'{{"a": {10**30}}}\n{{}}\n{{"a": 1}}') == {"a": [str(10**30), None, "1"]}


def test_json_that_is_no_table(read, refusal):
    assert "line 2 is not valid JSON" in refusal('{"a": 1}\n{"a": }\n')
    assert "--ignore tags" in refusal(content := '{"a": 1, "tags": ["x"]}\n{"a": 2, "tags": []}')
    assert read(content, columns=["a"]) == {"a": [1, 2]}
    assert "list of records" in refusal(pd.DataFrame(RECORDS).to_json(orient="split"))
    assert "list of records" in refusal('[{"a": 1}, 2]')


@pytest.mark.parametrize("version", [114, 118])
def test_stata_gives_labels_and_keeps_floats(frame_of, read, version):
    frame = pd.DataFrame(
        {"sex": [1, 2, 1], "age": [30, 99, 40], "dose": np.float32([0.1, 0.2, 0.3])}
    )
    labels = {"sex": {1: "male", 2: "female"}, "age": {99: "refused"}}
    frame.to_stata(file := io.BytesIO(), write_index=False, version=version, value_labels=labels)
    content = file.getvalue()
    assert read(content)["sex"] == ["male", "female", "male"]
    assert read(content, na_values=["refused"])["age"] == [30, None, 40]
    pd.testing.assert_series_equal(frame_of(content).dose, frame.dose)


def test_sas_transport_keeps_zeros_dates_and_short_rows(read):
    columns = {"n": [0, -1.5, None], "day": [23376, None, 0], "note": ["long enough", "", ""]}
    assert read(xpt(columns, {"day": "DATE"})) == {
        "n": [0, -1.5, None],
        "day": [datetime(2024, 1, 1), None, datetime(1960, 1, 1)],
        "note": ["long enough", None, None],
    }


def test_feather_of_polars(read):
    levels = pl.Series(["high", None], dtype=pl.Enum(["low", "high"]))
    columns = {"text": ["a", None], "kind": pl.Series(["x", "y"], dtype=pl.Categorical)}
    content = pl.DataFrame(columns | {"level": levels}).write_ipc(None).getvalue()
    assert read(content) == {"text": ["a", None], "kind": ["x", "y"], "level": ["high", None]}


def test_categories_of_narrow_floats_stay_narrow(frame_of):
    pd.DataFrame({"a": pd.Categorical(np.float32([0.1, 0.2]))}).to_feather(file := io.BytesIO())
    assert frame_of(file.getvalue()).a.dtype == np.float32


@pytest.mark.parametrize("write", ["to_feather", "to_orc", "to_stata"])
def test_a_file_that_is_cut_short(refusal, write):
    getattr(pd.DataFrame({"a": np.arange(50.0)}), write)(file := io.BytesIO())
    assert "damaged" in refusal(file.getvalue()[:-30])


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (a)")
        return connection.serialize()


def array():
    np.save(file := io.BytesIO(), np.eye(2))
    return file.getvalue()


OTHERS = {
    "SQLite database": database(),
    "pickle": pickle.dumps(pd.DataFrame({"a": [1]})),
    "NumPy": zipped({"x.npy": array()}),
    "SPSS": b"$FL2@(#) SPSS DATA FILE" + bytes(50),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(50),
    "R data": gzip.compress(b"RDX3\nX\n\0\0\0\x03", mtime=0),
    "ARFF": "% about\n\n@RELATION r\n@attribute a numeric\n@data\n1\n",
    "libsvm": "0\n+1 1:0.5 3:1\n-1 2:1e-3\n",
    "XML": '<?xml version="1.0"?><rows/>',
    "PDF": "%PDF-1.7\n",
    "image": b"\x89PNG\r\n\x1a\n",
    "tar": gzip.compress(b"t.csv".ljust(257, b"\0") + b"ustar\0", mtime=0),
    "Word": zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>"}),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_formats_are_refused_by_name(refusal, name):
    assert name in refusal(OTHERS[name]).partition("table: ")[2]


@pytest.mark.parametrize(
    "name", ["PAR1", "ORC", "ORCID", "Obj", "FEA1", "OTTO", "BM", "ID3", "MZ", "CDF", "BZh"]
)
def test_a_column_may_be_named_like_the_mark_of_a_format(read, name):
    assert read(f"{name},b\n1,2\n") == {name: [1], "b": [2]}


def test_times_after_a_number_are_not_libsvm(read):
    assert read("1 12:30\n2 13:45\n3 09:10\n")["x0"] == [1, 2, 3]


@pytest.mark.parametrize("flags", [[], ["--chunked"]])
def test_the_command_does_not_read_an_ignored_column(tmp_path, capsys, flags):
    rows = pd.DataFrame({"size": range(40), "big": ["no"] * 20 + ["yes"] * 20})
    rows.assign(tags=[["a"]] * 40).to_parquet(tmp_path / "lists")
    rows.assign(tags=["1 kg", "2 m", "X", "x"] * 10).to_csv(tmp_path / "units", index=False)
    for name in "lists", "units":
        table, model = str(tmp_path / name), str(tmp_path / f"{name}.tsetlin")
        assert main(["fit", table, "--target", "big", "--ignore", "Tags", "-o", model, *flags]) == 0
        assert "'tags'" not in capsys.readouterr().err.lower()
        assert main(["predict", model, table, *flags]) == 0
        assert capsys.readouterr().out.count("\nyes") == 20
    assert main(["fit", table, "--target", "big", "--ignore", "tag", *flags])
    assert "there is no column 'tag'" in capsys.readouterr().err
