"""Records from a file or a pipe, and back."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import RuleClassifier
from tsetlinkit._cli.main import main

GOOD = '{"plan": "basic", "age": 41}\n'


@pytest.fixture(scope="module")
def model():
    rows = np.arange(600)
    X = pd.DataFrame({"age": 18 + rows % 53, "plan": ["basic", "plus"] * 300, "unread": rows % 7})
    leaves = np.where((X.age > 40) & (X.plan == "basic"), "yes", "no")
    return RuleClassifier().fit(X, pd.Series(leaves, name="leaves"))


@pytest.fixture
def run(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("m.tm")

    def run(text, *flags, command="predict"):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        Path("new.jsonl").write_text(text)
        table = "new.jsonl" if "--chunked" in flags else "-"
        return main([command, "m.tm", table, *flags]) or 0, *capsys.readouterr()

    return run


@pytest.mark.parametrize("flags", [[], ["--chunked"]])
def test_fields_are_matched_by_name_and_unread_ones_may_be_absent(run, flags):
    other = '\n{"tags": ["x"], "age": "40", "unread": 3, "plan": "Basic"}'
    assert run(GOOD + other, "--strict", *flags) == (0, "prediction\nyes\nno\n", "")
    assert run(other, "--strict", *flags) == (0, "prediction\nno\n", "")
    assert run(GOOD.upper(), "--strict", *flags) == (0, "prediction\nyes\n", "")


def test_null_is_an_empty_cell(run):
    status, out, err = run(GOOD + '{"age": null, "plan": "plus"}')
    assert (status, out) == (0, "prediction\nyes\nno\n")
    assert "no missing value in 'age'." in err


@pytest.mark.parametrize("command", ["predict", "explain", "evaluate"])
def test_a_line_that_lacks_a_field_is_named(run, command):
    status, out, err = run(GOOD + '\n{"aged": 50, "plan": "basic"}\n', command=command)
    assert (status, out) == (1, "")
    assert "line 3 lacks the field 'age', which the model reads. If 'aged' is meant" in err
    assert "send it as null" in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"plan": "basic"}', "line 1 lacks the field 'age'"),
        (f'[{GOOD}, {{"age": 3}}]', "record 2 lacks the field 'plan'"),
        (GOOD + GOOD[:-2] + "\n" + GOOD, "line 2 is not valid JSON"),
        (GOOD + GOOD[:-2] + "\n\n", "line 2 is not valid JSON"),
        (GOOD * 2 + "[41]\n", "line 3 is no object"),
        (GOOD + '\n\n{"plan": "basic", "age": "old"}', "line 4"),
        (GOOD + '\n\n{"plan": "basic", "age": [4]}', "line 4"),
    ],
)
def test_bad_lines_are_named(run, text, message):
    status, out, err = run(text)
    assert (status, out) == (1, "")
    assert message in err
