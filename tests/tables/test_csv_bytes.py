import csv
import io

import pandas as pd
import pytest

from tsetlinkit._tables.write import csv_bytes, without_formulas


def cells(frame):
    safe, _ = without_formulas(frame)
    return list(csv.reader(io.StringIO(csv_bytes(safe).decode(), newline="")))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", " =A1"])
def test_formulas_are_made_inert(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert cells(frame) == [["'" + text], ["'" + text]]
    assert frame.to_dict("list") == {text: [text]}


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e-3", "-", "<=50K", "größe", 'a,"b"\nc'])
def test_other_text_is_unchanged(text):
    assert cells(pd.DataFrame({text: [text]})) == [[text], [text]]


@pytest.mark.parametrize("text", ["x\r=1+1", "x\r\n=1+1", 'a"\r\n"\r'])
def test_a_line_break_stays_as_it_is_and_starts_no_row(text):
    assert cells(pd.DataFrame({"a": [text, text]})) == [["a"], [text], [text]]


def test_numbers_gaps_and_repeated_names():
    frame = pd.DataFrame([[-1, 0.1, None], [2, None, "é"]], columns=["a", "a", 3], index=[5, 5])
    assert csv_bytes(frame) == "a,a,3\n-1,0.1,\n2,,é\n".encode()
