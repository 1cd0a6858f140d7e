"""The table reader: a file is refused or read, and a scan of it gives the same.

An input is three bytes that choose the options, the packing and the chunk size; then the content.
"""

import bz2
import gzip
import io
import lzma
import sys
import tempfile
import zipfile
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))

from scans import check_scan
from table_files import ods, ods_rows, xpt, zipped

from tsetlinkit._model.columns import Notation
from tsetlinkit._tables.options import TrainingTable

FOLDER = tempfile.TemporaryDirectory()
PATH = Path(FOLDER.name, "table")
OPTIONS = [
    *[{}] * 6,
    *({"header": header} for header in (True, False)),
    *({"decimal": mark} for mark in ".,"),
    *({"dates": order} for order in ("dmy", "mdy", "ymd")),
    *({"separator": separator} for separator in (",", "space", "tab")),
    *({"encoding": encoding} for encoding in ("utf-16", "cp932", "utf-8-sig")),
    *({"types": {"a": kind}} for kind in ("number", "text", "verbatim", "boolean", "date")),
    *({"types": {"a": kind}} for kind in ("raw", "duration")),
    {"na_values": ["x", "Total"]},
    {"columns": ["b", "a"]},
    {"ignored": ["a"]},
    {"training": TrainingTable({"a": Notation("%", ",")}, {"b": {" x", "NA", "?"}})},
    {"training": TrainingTable({"x0": Notation(date_order="mdy"), "x1": Notation("kg")})},
]
TEXTS = [
    "a,b,c\n1,x,0.5\n2,y,1.25\n3,X,-1e3\n,NA,7\n",
    "a;b\n1.234;1,5\n2.345,5;2,25\n12;-3\n",
    'Title\n\na,b,\n"x\ny",1,\n "z" ,2,\n,,\nTotal,3,\n',
    'a\tb\n"Hi" he said\t01/02/2024\n"so\t13/02/24 2:30 PM\n',
    "sep=|\r\na|b\r\n5 kg|true\r\n6 kg|FALSE\r\n?|\r\n",
    "```csv\na,b\n12%,Köln\n0.5%,東京\n```\n",
    "a\n1\n\n007\n9007199254740993\n\n",
    " 0  1 1 \n10  0 1\n",
    "a,b\n2024-01-01T10:00Z,$5\n,(6)\n2024-03-01 11:00+01:00,1e400\n\nSource: us\n",
    '"a" "b"\n"1" 1.5 "x"\n"2" NA "y"\n',
    "u,,v,,c\na,b,a,b,\n1,2,3,4,x\n5,6,7,8,y\n",
    '{"a": 1, "b": "2024-01-01", "c": {"d": true}}\n{"a": 2.5, "b": null, "c": {}}\n',
    '[{"a": "x", "b": 9007199254740993}, {"a": 1}]',
    '{"a": {"0": 1, "1": 2}, "b": {"0": "x"}}',
]
WORDS = [
    *',;\t\n\r" \0\x1a',
    '""',
    "\r\n",
    "\n\n",
    "NA",
    "007",
    "1.234",
    "1,234",
    "1,5",
    ".5",
    "5.",
]
WORDS += ["-", "0", "1e5", "9" * 16, "9" * 19, "true", "Total", "%", " kg", "é", "\ufeff", "NaT"]
WORDS += ["1/2/2024", "13.1.24", "2024-12-31", " 10:00Z", "20241231", "inf", "```", "#"]
WORDS += ["1.1", "1.10", "2.101.300", "4.50-", "12:30", "1 day, 0:00:05", "2011-12", "+09:00"]
SHEET = "xl/worksheets/sheet1.xml"
PLAIN, GZIP, IN_WORKBOOK, IN_ODS, IN_FOLDER = range(5)


def workbook():
    book = openpyxl.Workbook()
    for row in ["a", "b", "c"], [1.5, "x", date(2024, 1, 2)], [2, True, None], [3, None, "=A2"]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.active["A3"].number_format = "000"
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


PARTS = workbook()


def in_workbook(sheet):
    return zipped(PARTS | {SHEET: sheet})


def in_ods(rows):
    return ods(rows.decode(errors="ignore"))


def typed_files():
    frame = pd.DataFrame({"a": pd.array([0.1, None], "Float32"), "b": ["x", "y"], "c": [1, 2]})
    frame["d"] = pd.to_datetime(["2024-01-01", None])
    for method in frame.to_feather, frame.to_orc, frame.astype({"b": "category"}).to_stata:
        method(content := io.BytesIO())
        yield content.getvalue()
    yield xpt({"a": [0, 1.5], "b": ["x", "y"], "d": [1, None]}, {"d": "DATE"})
    levels = pd.Categorical(["x", None], ordered=True)
    yield pd.DataFrame({"a": pd.PeriodIndex(["2024-01", None], freq="M"), "b": levels}).to_parquet()
    yield Path(__file__).parents[1].joinpath("tests/tables/merged.xls").read_bytes()


def parquets():
    for columns in (
        {"a": [1, 2, None], "b": ["x", "X", None], "c": [True, False, None]},
        {"a": ["1.5", "2", ""], "b": [Decimal("0.1"), None, Decimal(2)]},
        {"a": [datetime(2024, 1, 1), None], "b": pa.array(["x", "y"]).dictionary_encode()},
        {"a": [time(8), None], "b": [b"x", b"y"], "c": pa.array([2**63, None], pa.uint64())},
    ):
        content = io.BytesIO()
        pq.write_table(pa.table(columns), content, row_group_size=2, compression="none")
        yield content.getvalue()


FIRST_PART = next(parquets())
PARTS_FOLDER = Path(FOLDER.name, "parts")
(PARTS_FOLDER / "k=1").mkdir(parents=True)
(PARTS_FOLDER / "0").write_bytes(FIRST_PART)


def seeds():
    contents = [text.encode() for text in TEXTS]
    contents += TEXTS[5].encode("utf-16"), TEXTS[0].replace("x", "Köln").encode("cp1252")
    contents += *parquets(), *typed_files(), in_workbook(PARTS[SHEET]), zipped({"t": contents[0]})
    contents += [packing.compress(contents[0]) for packing in (gzip, bz2, lzma)]
    yield from (bytes([0, PLAIN, 2]) + content for content in contents)
    yield bytes([0, GZIP, 2]) + contents[0]
    yield bytes([0, IN_WORKBOOK, 2]) + PARTS[SHEET]
    rows = ods_rows([["a", "b"], [1.5, "x"], [None, True]])
    repeated = '-cell table:number-columns-repeated="2" table:number-rows-spanned="2"/>'
    yield bytes([0, IN_ODS, 2]) + rows.replace("-cell/>", repeated).encode()
    yield bytes([0, IN_FOLDER, 2]) + FIRST_PART


def mutate(data, rng, raw):
    head, content = data[:3].ljust(3, b"\0"), data[3:]
    choice, at = rng.random(), rng.randint(0, len(content))
    if choice < 0.15:
        head = bytes([rng.randrange(256), head[1], rng.randrange(256)])
    elif content.count(0) > 8 and not content.startswith(b"\xff\xfe"):
        # These hold offsets, so a change of length only ever gives the same refusal.
        content = content[:at] + rng.randbytes(1) + content[at + 1 :]
    elif choice < 0.6:
        content = content[:at] + rng.choice(WORDS).encode() + content[at + rng.randrange(4) :]
    elif choice < 0.7 and (lines := content.splitlines(keepends=True)):
        lines.insert(rng.randint(0, len(lines)), rng.choice(lines))
        content = b"".join(lines)
    else:
        content = raw(content)
    return head + content


def check(data):
    options, packing, size = data[:3].ljust(3, b"\0")
    content = data[3:]
    path = PARTS_FOLDER / "k=1" / "0" if packing == IN_FOLDER else PATH
    pack = {GZIP: gzip.compress, IN_WORKBOOK: in_workbook, IN_ODS: in_ods}.get(packing, bytes)
    path.write_bytes(pack(content))
    source = PARTS_FOLDER if packing == IN_FOLDER else PATH
    check_scan(source, 1 + size % 32 + len(content) // 8, **OPTIONS[options % len(OPTIONS)])
