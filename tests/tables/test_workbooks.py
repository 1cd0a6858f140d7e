import io
import re
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from table_files import ods, ods_rows, rewritten

TABLE = [["size", "code"], [1.234, "007"], [2, "012"]]
VALUES = {"size": [1.234, 2], "code": ["007", "012"]}


def workbook(merged=(), formats=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        for place, code in (formats or {}).items():
            sheet[place].number_format = code
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_cells_keep_their_meaning(read):
    rows = [
        ["n", "ok", "when", "typed"],
        [1, True, date(2024, 3, 1), "1,5"],
        [None, False, datetime(2024, 3, 1, 12, 30), 1.234],
    ]
    assert read(workbook(data=rows)) == {
        "n": [1, None],
        "ok": [True, False],
        "when": [datetime(2024, 3, 1), datetime(2024, 3, 1, 12, 30)],
        "typed": [1.5, 1.234],
    }


def test_the_decimal_mark_leaves_stored_numbers_alone(read):
    assert read(workbook(data=TABLE), decimal=",") == VALUES


def test_whole_numbers_as_text_have_no_point(read):
    assert read(workbook(data=TABLE), types={"size": "text"})["size"] == ["1.234", "2"]


def test_title_and_offset(read, refusal):
    rows = [[], [None, "Report"], [], *([None, *row] for row in TABLE)]
    assert read(workbook(data=rows)) == VALUES
    assert "row 7 has 'big'" in refusal(workbook(data=[*rows, [None, "big", "013"]]))


def test_choosing_the_sheet(read, refusal):
    assert read(workbook(notes=[["Read me"], ["first"]], data=TABLE)) == VALUES
    both = workbook(train=TABLE[:2], test=TABLE)
    assert "'train', 'test'" in refusal(both)
    assert read(both, sheet="test") == VALUES
    assert "Did you mean 'test'?" in refusal(both, sheet="Tests")


def test_empty_and_damaged_workbooks(refusal):
    assert "empty" in refusal(workbook(data=[]))
    assert "empty" in refusal(workbook(data=[]), sheet="data")
    assert "damaged" in refusal(workbook(data=TABLE)[:500])


def test_the_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r"\[excel\]"):
        read(workbook(data=TABLE))


def test_merged_cells_hold_their_value_in_every_row_and_column(read):
    rows = [[None, "Sales"], [], [None, "from", "to", "n"]]
    rows += [None, "north", "east", 1], [None, None, "west", 2], [None, "south", None, 3]
    assert read(workbook(["B1:D1", "B4:B5", "B6:C6"], data=rows)) == {
        "from": ["north", "north", "south"],
        "to": ["east", "west", "south"],
        "n": [1, 2, 3],
    }


def test_cells_that_are_merged_only_to_be_larger_add_no_rows_or_columns(read):
    rows = [["name", None, "n"], ["Ada", None, 1], [], ["Bob", None, 2]]
    content = workbook(["A1:B1", "A2:B3", "C2:C3", "A4:B4"], data=rows)
    assert read(content) == {"name": ["Ada", "Bob"], "n": [1, 2]}


@pytest.mark.parametrize("values", [[1, 2, 3, 4], [*"pqrs"]])
def test_a_header_of_two_rows_follows_the_merged_cells(read, values):
    rows = [["id", "before", None, "after", None, None], [None, "a", "b", "a", "b", "note"]]
    rows += [[f"n{row}", *values, "x"] for row in range(2)]
    table = read(workbook(["A1:A2", "B1:C1", "D1:E1"], data=rows))
    assert list(table) == ["id", "before a", "before b", "after a", "after b", "note"]
    assert table["after b"] == [values[3]] * 2


def test_codes_keep_the_zeros_that_the_sheet_shows(read):
    rows = [["zip", "ssn", "price"], [417, 1234, 5], [10115, 912345, 6]]
    formats = {"A2": "00000", "A3": "00000", "B2": r"000\-00", "B3": '000"-"00', "C2": "0.00"}
    content = workbook(formats=formats, data=rows)
    assert read(content) == {
        "zip": ["00417", "10115"],
        "ssn": ["012-34", "9123-45"],
        "price": [5, 6],
    }
    assert read(content, types={"zip": "text"})["zip"] == ["00417", "10115"]
    assert read(content, types={"zip": "number"})["zip"] == [417, 10115]


def test_formulas_need_their_values(read, refusal):
    content = workbook(data=[["n", "twice"], [1, "=2*A2"], [2, "=2*A3"]])
    assert "row 2 has a formula without a stored value in column 'twice'" in refusal(content)
    assert read(content, columns=["n"]) == {"n": [1, 2]}

    def stored(value):
        return rewritten(content, lambda xml: re.sub(rb"<v ?/>|<v></v>", value, xml))

    assert read(stored(b"<v>4</v>"))["twice"] == [4, 4]
    # As XlsxWriter saves them, and then as a spreadsheet program does.
    zeros = stored(b"<v>0</v>")
    assert "recalculate" in refusal(zeros)
    saved = rewritten(zeros, lambda xml: xml.replace(b'fullCalcOnLoad="1"', b""))
    assert read(saved)["twice"] == [0, 0]
    texts = rewritten(content, lambda xml: xml.replace(b"><f>", b' t="str"><f>'))
    assert read(texts)["twice"] == [None, None]


def test_times_and_durations(frame_of):
    rows = [["at", "took"], [time(8, 30), timedelta(hours=30)], [time(9), timedelta(minutes=5)]]
    frame = frame_of(workbook(data=rows))
    assert frame["at"].tolist() == [pd.Timedelta("8.5h"), pd.Timedelta("9h")]
    assert frame["took"].tolist() == [pd.Timedelta("30h"), pd.Timedelta("5min")]


def test_ods(read):
    rows = ods_rows([["region", "code"], ["north", 417], [None, 418], ["south", 10115]])
    rows = rows.replace("<text:p>41", "<text:p>0041")
    merged = 'table:number-rows-spanned="2" office:value-type="string"><text:p>north'
    rows = rows.replace('office:value-type="string"><text:p>north', merged)
    rest = '<table:table-row table:number-rows-repeated="1048570"><table:table-cell '
    assert read(ods(f'{rows}{rest}table:number-columns-repeated="1024"/></table:table-row>')) == {
        "region": ["north", "north", "south"],
        "code": ["00417", "00418", "10115"],
    }


def test_xls(read):
    content = (Path(__file__).parent / "merged.xls").read_bytes()
    assert read(content) == {"region": ["north", "north", "south"], "units": [1, 2.5, 3]}
