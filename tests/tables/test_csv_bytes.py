import csv
import io

import pandas as pd
import pytest

from tsetlinkit._tables import csv_bytes


def cells(frame):
    return list(csv.reader(io.StringIO(csv_bytes(frame).decode(), newline="")))


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", " =A1"])
def test_formulas_are_made_inert(text, dtype):
    frame = pd.DataFrame({text: pd.Series([text], dtype=dtype)})
    assert cells(frame) == [["'" + text], ["'" + text]]
    assert frame.to_dict("list") == {text: [text]}


@pytest.mark.parametrize("text", ["-1", "+1", "-1.5e-3", "-", "<=50K", "größe", 'a,"b"\nc'])
def test_other_text_is_unchanged(text):
    assert cells(pd.DataFrame({text: [text]})) == [[text], [text]]


def test_a_carriage_return_starts_no_row():
    assert cells(pd.DataFrame({"a": ["x\r=1+1"]})) == [["a"], ["x\n=1+1"]]


def test_numbers_gaps_and_repeated_names():
    frame = pd.DataFrame([[-1, 0.1, None], [2, None, "é"]], columns=["a", "a", 3], index=[5, 5])
    assert csv_bytes(frame) == "a,a,3\n-1,0.1,\n2,,é\n".encode()
