"""The table reader: a file is refused or read, and a scan of it gives the same.

An input is three bytes that choose the options, the packing and the chunk size; then the content.
"""

import gzip
import io
import sys
import tempfile
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from scans import check_scan

from tsetlinkit._base.notation import Notation
from tsetlinkit._tables.training import TrainingTable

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
PLAIN, GZIP, IN_WORKBOOK = range(3)


def workbook():
    book = openpyxl.Workbook()
    for row in ["a", "b", "c"], [1.5, "x", date(2024, 1, 2)], [2, True, None]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


PARTS = workbook()


def zipped(sheet):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in (PARTS | {SHEET: sheet}).items():
            archive.writestr(name, part)
    return content.getvalue()


def parquets():
    for columns in (
        {"a": [1, 2, None], "b": ["x", "X", None], "c": [True, False, None]},
        {"a": ["1.5", "2", ""], "b": [Decimal("0.1"), None, Decimal(2)]},
        {"a": [datetime(2024, 1, 1), None], "b": pa.array(["x", "y"]).dictionary_encode()},
    ):
        content = io.BytesIO()
        pq.write_table(pa.table(columns), content, row_group_size=2, compression="none")
        yield content.getvalue()


def seeds():
    contents = [text.encode() for text in TEXTS]
    contents += TEXTS[5].encode("utf-16"), TEXTS[0].replace("x", "Köln").encode("cp1252")
    contents += *parquets(), gzip.compress(contents[0]), zipped(PARTS[SHEET])
    yield from (bytes([0, PLAIN, 2]) + content for content in contents)
    yield bytes([0, GZIP, 2]) + contents[0]
    yield bytes([0, IN_WORKBOOK, 2]) + PARTS[SHEET]


def mutate(data, rng, raw):
    head, content = data[:3].ljust(3, b"\0"), data[3:]
    choice, at = rng.random(), rng.randint(0, len(content))
    if choice < 0.15:
        head = bytes([rng.randrange(256), head[1], rng.randrange(256)])
    elif content.startswith((b"PAR1", b"PK")):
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
    PATH.write_bytes({GZIP: gzip.compress, IN_WORKBOOK: zipped}.get(packing, bytes)(content))
    check_scan(PATH, 1 + size % 32 + len(content) // 8, **OPTIONS[options % len(OPTIONS)])
