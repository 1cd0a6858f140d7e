"""One random table gives one model, however it was saved and read."""

import bz2
import gzip
import io
import lzma
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from local_sites import LocalSites
from scans import check_scan
from table_files import ods, ods_rows, zipped

from tsetlinkit import Booleanizer, DataWarning, RuleClassifier, read_table, scan_table
from tsetlinkit._booleanize.booleanizer import fit_shared
from tsetlinkit._booleanize.inputs import as_table

N_ROWS = 150
TOWNS = ["Köln", "São Paulo", "Zürich", 'the "Hub"', "a,b;c", "Orléans"]
PACKINGS = [bytes, gzip.compress, bz2.compress, lzma.compress, lambda one: zipped({"t": one})]
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]


def random_table(rng):
    """In the dtypes that `read_table` gives. Every column bears on the target, y."""
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, N_ROWS), "D")
    table = pd.DataFrame(
        {
            "count": rng.integers(-50, 5000, N_ROWS),
            "size": rng.normal(0, 10.0 ** rng.integers(0, 5), N_ROWS).round(2),
            "is_new": rng.random(N_ROWS) < 0.5,
            "is_paid": pd.array(rng.random(N_ROWS) < 0.5, "boolean"),
            "town": pd.array(rng.choice(TOWNS, N_ROWS), "string"),
            "code": pd.array(rng.choice(["007", "012", "300"], N_ROWS), "string"),
            "day": days.as_unit("us"),
        }
    )
    votes = sum(column.rank() > N_ROWS / 2 for _, column in table.items())
    for name in "size", "is_paid", "town", "day":
        table[name] = table[name].mask(rng.random(N_ROWS) < 0.1)
    table["y"] = pd.array(np.where(votes > votes.median(), "yes", "no"), "string")
    return table[rng.permutation(table.columns).tolist()]


def as_text(table, rng, separator):
    text = table.to_csv(
        index=False,
        sep=separator,
        decimal=str(rng.choice([".", ","])),
        date_format=str(rng.choice(DATE_FORMATS)),
        na_rep=str(rng.choice(["", "NA", "?", "NULL"])),
        lineterminator=str(rng.choice(["\n", "\r\n"])),
        quoting=int(rng.integers(2)),
    )
    return text.encode(rng.choice(ENCODINGS))


def saved_by(method, **options):
    def write(table, rng):
        getattr(table, method)(file := io.BytesIO(), **options)
        return file.getvalue()

    return write


def as_ods(table, rng):
    return ods(ods_rows([table.columns, *table.astype(object).where(table.notna(), None).values]))


def as_stata(table, rng):
    """It has no Booleans, and its missing text is empty."""
    texts = table.select_dtypes(["string", "bool", "boolean"]).astype("string").fillna("")
    plain = table.assign(**texts.astype(object)).astype({"day": "M8[ns]"})
    return saved_by("to_stata", write_index=False, version=118)(plain, rng)


def as_arrow_stream(table, rng):
    stored = pa.table(table)
    with pa.ipc.new_stream(file := io.BytesIO(), stored.schema) as writer:
        writer.write_table(stored, max_chunksize=40)
    return file.getvalue()


WRITERS = {
    **{f"text {mark!r}": partial(as_text, separator=mark) for mark in ",;\t|"},
    "xlsx": saved_by("to_excel", index=False),
    "ods": as_ods,
    "parquet": saved_by("to_parquet", row_group_size=40),
    "Feather": saved_by("to_feather"),
    "Arrow stream": as_arrow_stream,
    "ORC": saved_by("to_orc"),
    "JSON": saved_by("to_json", orient="records", date_format="iso"),
    "JSON Lines": saved_by("to_json", orient="records", date_format="iso", lines=True),
    "Stata": as_stata,
}
OPTIONS = {"Stata": {"types": {"is_new": "boolean", "is_paid": "boolean"}}}


def saved_in_every_way(table, rng, folder):
    """Names, paths and options."""
    for at, (way, write) in enumerate(WRITERS.items()):
        pack = PACKINGS[rng.integers(len(PACKINGS))]
        (path := folder / str(at)).write_bytes(pack(write(table, rng)))
        yield way, path, OPTIONS.get(way, {})
    (path := folder / "parts").mkdir()
    for at, start in enumerate(range(0, N_ROWS, 13)):
        table[start : start + 13].to_parquet(path / f"part-{at}.parquet", index=False)
    yield "folder", path, {}


def model_of(X, y):
    return RuleClassifier(random_state=0).fit(X, y)


def assert_one_model(model, expected, X, way):
    assert str(model.rules()) == str(expected.rules()), way
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X), way)


@pytest.mark.parametrize("seed", range(2))
def test_every_format_and_spelling_gives_one_model(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    X = table.drop(columns="y")
    expected = model_of(X, table.y)
    assert len(expected.rules()) > 2
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(not UTF-8|'NA' was read as missing)", DataWarning)
        for way, path, options in saved_in_every_way(table, rng, tmp_path):
            check_scan(path, 2000, **options)
            frame = read_table(path, **options)
            pd.testing.assert_frame_equal(frame, table, check_exact=True, obj=way)
            assert_one_model(model_of(frame.drop(columns="y"), frame.y), expected, X, way)
            assert_one_model(model_of(scan_table(path, **options), "y"), expected, X, way)


@pytest.mark.parametrize("seed", range(4))
def test_frames_and_partitions_in_any_spelling_give_that_model(seed):
    """As another library leaves a file: with text wherever it did not know the spelling."""
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    X = table.drop(columns="y")
    expected, bits = model_of(X, table.y), Booleanizer().fit(X).get_feature_names_out()
    mark, spelling = str(rng.choice([".", ","])), str(rng.choice(DATE_FORMATS))
    text = X.to_csv(index=False, decimal=mark, date_format=spelling, na_rep="?")
    frame = pd.read_csv(io.StringIO(text), dtype={"code": str})
    for way in frame, frame.astype(object), pl.from_pandas(frame):
        model = model_of(way, table.y)
        assert_one_model(model, expected, X, spelling)
        np.testing.assert_array_equal(model.predict_proba(way), expected.predict_proba(X))
    parts = LocalSites([as_table(frame[start : start + 7]) for start in range(0, N_ROWS, 7)])
    np.testing.assert_array_equal(fit_shared(Booleanizer(), parts).get_feature_names_out(), bits)
