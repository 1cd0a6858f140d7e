"""Rules that hold in part on empty cells, and models without a rule, in every export."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from c_programs import Program
from numpy.testing import assert_array_equal
from tools import need_module, run_program
from written_rules import applicants, written

from tsetlinkit import InputError, export

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

X = applicants()
GAPPY = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)[::4]
RULES = {"income <= 100 AND age > 50 AND job != a": 81.3, "job = b": -4, "income is missing": 3}


@pytest.fixture(params=[RULES, {}], ids=["rules", "no rule"])
def model(request):
    return written(X, X.age, request.param, 1.23456, unit=0.1)


def test_c(model, tmp_path):
    assert_array_equal(
        Program(tmp_path, [model]).on_rows(model, GAPPY)[:, -1], model.predict(GAPPY)
    )


def test_sql(model, tmp_path):
    export(model, "sql", tmp_path / "model.sql")
    query = (tmp_path / "model.sql").read_bytes().decode()
    with closing(sqlite3.connect(":memory:")) as database:
        GAPPY.to_sql("data", database, index=False)
        assert_array_equal(pd.read_sql(query, database).prediction, model.predict(GAPPY))
    assert query.partition("The rest are not rules")[0].count("+ CASE") == len(model.rules())


def test_onnx(model, tmp_path):
    need_module("onnx")
    export(model, "onnx", tmp_path / "model.onnx")
    session = need_module("onnxruntime").InferenceSession(str(tmp_path / "model.onnx"))
    rows = GAPPY.fillna({"job": ""})
    feed = {one.name: rows[one.name].to_numpy() for one in session.get_inputs()}
    assert_array_equal(session.run(["value"], feed)[0], model.predict(GAPPY))


def test_verilog(model, tmp_path):
    export(model, "verilog", tmp_path / "m.v", rows=GAPPY)
    run_program("iverilog", "-g2005", "-o", "run", "m.v", "m_tb.v", cwd=tmp_path)
    assert run_program("vvp", "-n", "run", cwd=tmp_path) == b"PASS: 100 rows\n"


def test_inputs_that_cannot_be_empty_get_no_parts(tmp_path):
    rows = X[["age", "unused"]]
    model = written(rows, rows.age, {"age > 50 AND unused > 2": 2})
    program = Program(tmp_path, [model], input_type="int16")
    assert_array_equal(program.on_rows(model, rows)[:, -1], model.predict(rows))
    assert "is missing" not in (tmp_path / "m0.h").read_text()
    export(model, "verilog", tmp_path / "m.v", rows=rows)
    assert "unknown" not in (tmp_path / "m.v").read_text()
    run_program("iverilog", "-g2005", "-o", "run", "m.v", "m_tb.v", cwd=tmp_path)
    assert run_program("vvp", "-n", "run", cwd=tmp_path) == b"PASS: 400 rows\n"
    with pytest.raises(InputError, match="missing=True"):
        export(model, "verilog", tmp_path / "m.v", rows=GAPPY[["age", "unused"]])
