import bz2
import gzip
import io
import lzma
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from pyarrow.feather import write_feather
from table_files import ods

from tsetlinkit import InputError, read_table, scan_table
from tsetlinkit._tables.source import MAX_FILE_COLUMNS, MAX_ROW_CHARACTERS


@pytest.fixture
def path(tmp_path, monkeypatch):
    """On a computer with 100 MB."""
    monkeypatch.setattr("tsetlinkit._base.limits.memory_limit", lambda: 1e8)
    return tmp_path / "table"


def workbook(cells, change=lambda sheet: sheet):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(saved := io.BytesIO())
    with (
        zipfile.ZipFile(saved) as old,
        zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "sheet1" in name else old.read(name))
    return content.getvalue()


def test_too_many_columns(refusal):
    assert "line 2 has 250,001 columns" in refusal("a,b\n" + "," * MAX_FILE_COLUMNS + "1\n")


@pytest.mark.parametrize(
    ("opening", "filling"), [("1,", "xx"), ('1,"', "x" * 99 + "\n"), ("", "\n")]
)
def test_a_row_without_end(path, opening, filling):
    path.write_text("a,b\n1,2\n" + opening + filling * (MAX_ROW_CHARACTERS // len(filling) + 9))
    with pytest.raises(InputError, match="line 3 begins a row or a gap of more than 16,777,216"):
        list(scan_table(path).chunks())


def test_gzip_that_unpacks_to_more_than_memory(path):
    path.write_bytes(gzip.compress(b"a,b\n") + gzip.compress(b"0,1\n" * 2**20) * 2000)
    with pytest.raises(InputError, match=r"would need \d\d\.\d GB.*scan_table"):
        read_table(path)


def test_parquet_that_unpacks_to_more_than_memory_can_still_be_scanned(path):
    pq.write_table(pa.table({"a": np.zeros(7_000_000, np.float32)}), path)
    with pytest.raises(InputError, match=r"would need 0\.1 GB.*scan_table"):
        read_table(path)
    assert sum(map(len, scan_table(path).chunks())) == 7_000_000


def test_a_long_text_that_parquet_stores_once_for_many_rows(path):
    texts = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 1_000_000])
    pq.write_table(pa.table({"a": texts}), path, store_schema=False)
    with pytest.raises(InputError, match=r"text of a column would need 100\.0 GB"):
        read_table(path)


def test_a_workbook_with_a_cell_in_the_far_corner(path):
    path.write_bytes(workbook({"A1": "a", "A2": 1, "XFD1048576": 2}))
    with pytest.raises(InputError, match=r"would need 1,718\.0 GB.*stray cells"):
        read_table(path)


def test_a_far_cell_that_only_has_a_format_does_no_harm(path):
    far = b'<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>'
    path.write_bytes(workbook({"A1": "a", "A2": 1}, lambda xml: xml.replace(b"</sheetData>", far)))
    assert read_table(path)["a"].tolist() == [1]


def test_a_workbook_that_unpacks_to_more_than_memory(path):
    path.write_bytes(workbook({"A1": "a", "A2": 1}, lambda xml: xml + b" " * 101_000_000))
    with pytest.raises(InputError, match=r"unpacking the workbook would need 0\.1 GB"):
        read_table(path)


def test_a_long_text_that_a_workbook_stores_once_for_many_cells(path):
    rows = b"".join(b'<row><c t="s"><v>0</v></c></row>' for _ in range(4000)) + b"</sheetData>"
    content = io.BytesIO(workbook({"A1": 1}, lambda xml: xml.replace(b"</sheetData>", rows)))
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("xl/SharedStrings.xml", "<sst><si><t>" + "x" * 30_000 + "</t></si></sst>")
    path.write_bytes(content.getvalue())
    with pytest.raises(InputError, match=r"cells of the workbook would need 0\.2 GB"):
        read_table(path)


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress])
def test_other_packings_that_unpack_to_more_than_memory(path, pack):
    path.write_bytes(pack(b"a,b\n") + pack(b"0,1\n" * 2**18) * 8000)
    with pytest.raises(InputError, match=r"would need [\d.,]+ GB.*scan_table"):
        read_table(path)


@pytest.mark.parametrize("line", [b"0,1\n" * 16, b'{"a": 1}' + b" " * 55 + b"\n", b"PAR1\x15" * 13])
def test_a_zip_file_that_unpacks_to_more_than_memory(path, line):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("table", line * 2**20)
    with pytest.raises(InputError, match=r"would need 0\.\d GB"):
        read_table(path)


def test_a_zip_file_that_python_would_unpack_at_once(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("table", "a,b\n1,2\n")
    with pytest.raises(InputError, match="Unpack it first"):
        read_table(path)


@pytest.mark.parametrize("write", [partial(write_feather, compression="zstd"), orc.write_table])
def test_other_formats_that_unpack_to_more_than_memory(path, write):
    write(pa.table({"a": np.zeros(9_000_000, np.int64)}), str(path))
    assert path.stat().st_size < 1e6
    with pytest.raises(InputError, match=r"would need 0\.1 GB"):
        read_table(path)


def test_json_records_that_all_have_other_names(path):
    path.write_text("".join(f'{{"k{row}": 1}}\n' for row in range(10_000)))
    with pytest.raises(InputError, match=r"would need 1\.6 GB"):
        read_table(path)


@pytest.mark.parametrize(
    ("row", "cell", "text"),
    [
        ('table:number-rows-repeated="999999"', 'table:number-columns-repeated="999"', "x"),
        ("", "", '<text:s text:c="2000000000"/>'),
    ],
)
def test_an_ods_cell_that_stands_for_too_much(path, row, cell, text):
    cell = f'<table:table-cell {cell} office:value-type="string"><text:p>{text}</text:p>'
    path.write_bytes(ods(f"<table:table-row {row}>{cell}</table:table-cell></table:table-row>"))
    with pytest.raises(InputError, match="cells of the workbook would need"):
        read_table(path)


def test_an_xls_cell_in_the_far_corner(path):
    content = (Path(__file__).parent / "merged.xls").read_bytes()
    row = content.rindex(b"\x7e\x02\x0a\x00") + 4  # of the last number, and then its column
    path.write_bytes(content[:row] + b"\xff\x1f\xff\x00" + content[row + 4 :])
    with pytest.raises(InputError, match=r"cells of the workbook would need 0\.2 GB"):
        read_table(path)
