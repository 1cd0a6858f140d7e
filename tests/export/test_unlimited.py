"""A fitted unlimited model, at its full size, in every export."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from c_programs import Program
from numpy.testing import assert_array_equal
from tools import need_module, run_program

from tsetlinkit import RuleRegressor, export, shrink

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")]

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(900, 4)), columns=list("abcd"))
X["town"] = RNG.choice(["Ayr", "Bath", "Cork"], len(X))
Y = np.sin(2 * X.a) + X.b * X.c + (X.town == "Ayr")
X["b"] = X.b.mask(X.d > 1)
GAPPY = X.mask(RNG.random(X.shape) < 0.2)[:40]


@pytest.fixture(scope="module")
def model():
    return RuleRegressor(max_rules=None, max_conditions=None, random_state=0).fit(X[:600], Y[:600])


def test_c(model, tmp_path):
    found = Program(tmp_path, [model]).on_rows(model, GAPPY)
    assert_array_equal(found[:, -1], model.predict(GAPPY))


def test_sql(model, tmp_path):
    export(model, "sql", tmp_path / "model.sql")
    query = (tmp_path / "model.sql").read_bytes().decode()
    with closing(sqlite3.connect(":memory:")) as database:
        GAPPY.to_sql("data", database, index=False)
        assert_array_equal(pd.read_sql(query, database).prediction, model.predict(GAPPY))
    assert "VALUES" in query  # DuckDB could not plan it otherwise
    with need_module("duckdb").connect(config={"threads": 2}) as database:
        database.register("data", GAPPY.astype({"town": object}))
        assert_array_equal(database.execute(query).df().prediction, model.predict(GAPPY))


def test_onnx(model, tmp_path):
    need_module("onnx")
    export(model, "onnx", tmp_path / "model.onnx")
    session = need_module("onnxruntime").InferenceSession(str(tmp_path / "model.onnx"))
    feed = {name: cells.to_numpy() for name, cells in GAPPY.fillna({"town": ""}).items()}
    assert_array_equal(session.run(["value"], feed)[0], model.predict(GAPPY))


def test_verilog(model, tmp_path):
    export(model, "verilog", tmp_path / "m.v", rows=GAPPY)
    run_program("iverilog", "-g2005", "-o", "run", "m.v", "m_tb.v", cwd=tmp_path)
    assert run_program("vvp", "-n", "run", cwd=tmp_path) == b"PASS: 40 rows\n"


def test_a_fifth_of_its_size_keeps_most_of_its_score(model):
    same = shrink(model)
    assert_array_equal(same.predict(GAPPY), model.predict(GAPPY))
    small = shrink(model, X[:600], max_bytes=same.shrinkage_.bytes_after // 5)
    assert small.score(X[600:], Y[600:]) > model.score(X[600:], Y[600:]) - 0.03
