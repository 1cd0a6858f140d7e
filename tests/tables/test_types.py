import math

import pytest

from tsetlinkit import DataWarning


def table(*cells):
    return "v;k\n" + "".join(f"{cell};x\n" for cell in cells)


def test_dtypes(frame_of):
    frame = frame_of("i,f,g,b,n,t,e\n1,1.0,1,TRUE,true,yes,\n2,2.0,,false,,no,\n")
    dtypes = ["int64", "float64", "float64", "bool", "boolean", "string", "float64"]
    assert list(map(str, frame.dtypes)) == dtypes
    assert frame["b"].tolist() == [True, False]
    assert frame.index.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["+1", "-1", "1e3", ".5", "-Inf"], [1, -1, 1000, 0.5, -math.inf]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["0,125", "1,125"], [0.125, 1.125]),
        (["1\xa0234,5", "1'000", "\u22122"], [1234.5, 1000, -2]),
        (["$1,200.50", "-$3", "$-4", "($5)", "6"], [1200.5, -3, -4, -5, 6]),
        (["4.50-", "1.50", "$1,200.00 -"], [-4.5, 1.5, -1200]),
        (["1.1", "1.10", "1.05"], [1.1, 1.1, 1.05]),
        (["1,5 €", "2€"], [1.5, 2]),
        (["12%", "0.7 %"], [0.12, 0.007]),
        (["39.1 mm", "40mm"], [39.1, 40]),
        (["\uff11\uff12"], [12]),
        (["1", "NA", "n/a", "None", "?", "-", "#N/A", "NULL"], [1] + [None] * 7),
        (["9223372036854775807", "1"], [2**63 - 1, 1]),
    ],
)
def test_numbers(read, cells, expected):
    assert read(table(*cells))["v"] == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "13", "A4"],
        ["12345678901234567890123", "1"],
        ["1.2.10", "1.3.11"],
        ["2024-01-31", "soon", "later"],
        ["none", "None of these", "-", "some"],
        ["None"],
        ["NA", "DE", "US"],
        ["NA", "EMEA", "APAC"],
        ["true", "false", "maybe"],
        ["3G", "4G"],
        ["1", "2-", "2", "3-", "3", "2-"],
        ["1_000", "0x1F", "10²", "İnf"],
    ],
)
def test_text_stays_as_typed(read, cells):
    assert read(table(*cells))["v"] == cells


@pytest.mark.parametrize("cells", [["1.1", "1.10", "1.2"], ["3.9", "3.10", "3.11"]])
def test_sections_and_versions_are_text(read, cells):
    with pytest.warns(DataWarning, match="as versions"):
        assert read(table(*cells))["v"] == cells


def test_dots_mark_no_thousands_in_a_file_with_a_decimal_point(read):
    assert read("v,w\n2.101.300,0.25\n172.116.101.200,1.234\n") == {
        "v": ["2.101.300", "172.116.101.200"],
        "w": [0.25, 1.234],
    }
    assert read("v;w\n2.101.300;0,25\n")["v"] == [2101300]
    with pytest.warns(DataWarning, match="--text v"):
        assert read("v,w\n2.101.300,1\n")["v"] == [2101300]


def test_raw_cells_stay_as_they_are(read):
    cells = ["NULL", "007", "1.50", "a ", "A", ""]
    assert read(table(*cells), types={"v": "raw"})["v"] == [*cells[:-1], None]


def test_gaps_in_text(read):
    assert read(table("a", "", "?", "N/A", "NULL"))["v"] == ["a", None, None, None, None]


def test_na_among_words_is_missing_with_a_warning_unless_numbers_use_it_too(read):
    with pytest.warns(DataWarning, match="'NA' was read as missing in 'v'"):
        assert read(table("male", "NA"))["v"] == ["male", None]
    assert read("v,n\nmale,NA\nNA,2\n") == {"v": ["male", None], "n": [None, 2]}


def test_a_lone_na_in_a_declared_text_column_is_kept(read):
    assert read(table("NA"), types={"v": "text"})["v"] == ["NA"]


def test_what_settles_the_decimal_mark(read, refusal):
    assert "line 2 has '1.234' in column 'v'" in refusal(table("1.234"))
    assert "--decimal ," in refusal('v,k\n"1,234",x\n')
    assert read(table("1.234"), decimal=",")["v"] == [1234]
    assert read(table("1.234"), decimal=".")["v"] == [1.234]
    assert read("v;w\n1.234;0,5\n")["v"] == [1234]
    assert read('v,k\n"$1,234",x\n')["v"] == [1234]
    assert read("v,w\n1.234,5\n")["v"] == [1.234]
    assert read("v,w\n1,2\n", decimal=",") == {"v": [1], "w": [2]}
    assert "'1.5'" in refusal(table("1.5"), decimal=",")


@pytest.mark.parametrize(
    "cells", [["1", "2", "about 3"], ["1.5", "2", "2,5"], ["$1", "$2", "€3"], ["1%", "2%", "3"]]
)
def test_a_mixed_column_is_refused_unless_it_is_declared_text(read, refusal, cells):
    message = refusal(table(*cells))
    assert f"line 4 has {cells[2]!r} in column 'v'" in message
    assert 'types={"v": "text"} (--text v)' in message
    assert read(table(*cells), types={"v": "text"})["v"] == cells


def test_declared_types(read, refusal):
    types = {"a": "text", "b": "number", "c": "boolean"}
    assert read("a,b,c\n1.50,007,1\n2,,FALSE\n", types=types) == {
        "a": ["1.50", "2"],
        "b": [7, None],
        "c": [True, False],
    }
    assert "line 2 has 'x' in column 'b'" in refusal("a,b,c\n1,x,true\n", types=types)
    assert "line 2 has 'yes' in column 'c'" in refusal("a,b,c\n1,2,yes\n", types=types)
    assert "Did you mean 'size'?" in refusal("size,n\n1,2\n", types={"sise": "text"})


def test_columns_selects_in_order_and_ignores_the_rest(read, refusal):
    content = "a,b,b,bad,c\n1,2,3,1,x\n4,5,6,2,y\n7,8,9,oops,z\n"
    assert list(read(content, columns=["c", "a"]).items()) == [
        ("c", ["x", "y", "z"]),
        ("a", [1, 4, 7]),
    ]
    assert "both named 'b'" in refusal(content, columns=["b"])
    assert "no column 'd'" in refusal(content, columns=["a", "d"])


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"decimal": "comma"},
        {"dates": "dym"},
        {"header": 0},
        {"sheet": 1},
        {"types": {"a": "int"}},
        {"types": ["a"]},
        {"na_values": [1]},
        {"na_values": ["-999"]},
        {"columns": "a"},
        {"columns": []},
        {"columns": ["a", "a"]},
    ],
    ids=str,
)
def test_a_bad_option_is_named(refusal, options):
    assert next(iter(options)) in refusal("a,b\n1,2\n", **options).rpartition("table:")[2]
