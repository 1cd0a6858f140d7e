import io
import sys
from datetime import date, datetime

import openpyxl
import pytest

TABLE = [["size", "code"], [1.234, "007"], [2, "012"]]
VALUES = {"size": [1.234, 2], "code": ["007", "012"]}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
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
