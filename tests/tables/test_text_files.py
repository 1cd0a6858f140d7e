import bz2
import gzip
import io
import lzma

import pytest
from table_files import zipped

from tsetlinkit import read_table

CLEAN = "city,size,count\nKöln,1.5,3\nSão Paulo,2.25,4\n"
VALUES = {"city": ["Köln", "São Paulo"], "size": [1.5, 2.25], "count": [3, 4]}
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Köln,1.5", ' "Köln" , "1.5" '),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in data": CLEAN.replace("3\n", "3,\n").replace("4\n", "4,\n"),
    "trailing separator in header": CLEAN.replace("count", "count,"),
    "leading separators": "," + CLEAN.rstrip().replace("\n", "\n,"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n  \n,,\n\n"),
    "title": "Cities\n" + CLEAN,
    "title with a comma": "Cities, 2024\n\n" + CLEAN,
    "padded title": "Cities,,\n,,\n" + CLEAN,
    "many titles": "Cities\nof\nthe\nworld\n\n" + CLEAN,
    "comments": "# from: a, b, c, d\n# on: Monday\n" + CLEAN,
    "export details": "Source,survey\nYear,2024\n\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "no-break space": CLEAN.replace(" ", "\xa0"),
    "nul": CLEAN.replace("Köln", "Köln\0"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped({"d/": "", "d/t.csv": CLEAN, "__MACOSX/d/._t.csv": "x", "README.txt": "Hello"}),
    "row names": '"city" "size" "count"\n"1" "Köln" 1.5 3\n"2" "São Paulo" 2.25 4\n',
} | {
    encoding: CLEAN.encode(encoding)
    for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    assert read(SAVED[way]) == VALUES


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-").to_dict("list") == VALUES


def test_quoted_cells_keep_separators_quotes_and_line_breaks(read):
    assert read('a,b\n"x;y, ""z""\r\nw",1\n5" nail,2\n')["a"] == ['x;y, "z"\nw', '5" nail']


def test_tsv_without_quoting(read):
    assert read('a\tb\n"Hi" he said\t1\n"so\t2\n') == {"a": ['"Hi" he said', '"so'], "b": [1, 2]}


def test_a_very_long_cell(read):
    assert read("a,b\n1," + "x" * 200_000)["b"] == ["x" * 200_000]


def test_columns_separated_by_blanks(read):
    assert read(" 0  1 1 \n10  0 1\n") == {"x0": [0, 10], "x1": [1, 0], "x2": [1, 1]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("n\n1\n\n3\n\n\n", {"n": [1, None, 3]}),
        ('n\n\n1\n""\n', {"n": [None, 1, None]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("body mass\n3 kg\n4 kg\n", {"body mass": [3, 4]}),
        ("full name\nAda King\nAlan Kay\n", {"full name": ["Ada King", "Alan Kay"]}),
        ("text\nhi\nwell, yes\nbye\n", {"text": ["hi", "well, yes", "bye"]}),
    ],
)
def test_one_column(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('"a,b"\n"1,2"\n', "whole lines are in quotes"),
        (",,\n \n", "empty"),
        ('a,b\n1,"x\n2,y\n', "line 2 opens a quote"),
        ('a,b\n1,"x\n2,"y"\n', "line 2 opens a quote"),
        ("<!DOCTYPE html>\n<p>Not found", "HTML"),
        (bytes(range(1, 256)), "known format"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip"),
        (bz2.compress(CLEAN.encode())[:-9], "bz2 data is damaged"),
        (lzma.compress(CLEAN.encode())[:-30], "xz data is damaged"),
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
    ],
)
def test_what_is_no_table_is_refused(refusal, content, cause):
    assert cause in refusal(content)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_table(tmp_path / "absent.csv")
