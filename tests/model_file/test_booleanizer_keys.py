"""The keys of a column are spelled out, so a new field of `Column` must be given one."""

import json
from dataclasses import fields

import pytest

from tsetlinkit import Booleanizer
from tsetlinkit._model.columns import MOMENT, Column, Line, Range
from tsetlinkit._model_file.booleanizers import describe_booleanizer, restore_booleanizer

COLUMNS = (
    Column("x0", "flag"),
    Column("x1", "flag"),
    Column("price", "number", (1.5,), precision=32, range=Range(0.0, 9.0, 0.5, 30, False)),
    Column("size", "category", categories=("S", None), ordered=True, case_matters=True),
    Column("empty", "category", has_missing=True, has_other_categories=True, was_empty=True),
    Column("day", "number", (0.0,), part=MOMENT, zone="UTC", date_order="dmy", missing_is_new=True),
    Column("x6", "flag", unit="%", decimal=",", table_width=8, missing_words=("none",)),
    Column("x7", "number", (2.0,)),
    Column("x7", "line", line=Line(0.0, 4.0, 0.01)),
    Column("town", "category", categories=("Ayr", None), fill=1.0),
)


def test_every_field_of_a_column_survives_a_file():
    for field in fields(Column):
        values = {getattr(column, field.name) for column in COLUMNS}
        assert values - {field.default}, f"Set {field.name} in one of COLUMNS."
    description = describe_booleanizer(Booleanizer()._adopt(COLUMNS, named=True))
    restored = restore_booleanizer(json.loads(json.dumps(description)))._columns
    assert restored == COLUMNS
    assert [column.range for column in restored] == [column.range for column in COLUMNS]
    assert description["columns"][0] == {"name": None, "kind": "flag", "count": 2}
    assert description["columns"][3]["has_gaps"]
    assert description["columns"][4]["gaps_are_new"]


@pytest.mark.parametrize("name", ["x0", "x1"])
def test_a_line_does_not_shift_the_numbers_of_columns(name):
    words = Column("", "nonzero").alike(f"x{at}" for at in range(2, 1000))
    number, line = Column(name, "number", (0.0,)), Column(name, "line", line=Line(0.0, 4.0, 1.0))
    columns = number, line, Column("other", "flag"), *words
    description = describe_booleanizer(Booleanizer()._adopt(columns, named=True))
    assert len(description["columns"]) == 4
    assert restore_booleanizer(json.loads(json.dumps(description)))._columns == columns
