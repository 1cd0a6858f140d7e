"""The same query gives Python's results in SQLite and in DuckDB."""

import sqlite3
from contextlib import closing
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from awkward_tables import AWKWARD, REAL_TABLES, TYPED, awkward, from_categories, real_table, typed
from generated_models import COMPOSITES, ODD_TABLES, TABLES, Case, generated
from line_cases import line_case
from scipy import sparse
from sklearn.base import is_regressor
from tools import need_module

from tsetlinkit import InputError, RuleClassifier, TsetlinClassifier, export
from tsetlinkit._cli.main import main
from tsetlinkit._export.sql import select, tables
from tsetlinkit._export.sql.dialects import DIALECTS, Dialect
from tsetlinkit._model.clauses import Clauses

FAMILIES = [
    name for name in TABLES | ODD_TABLES | COMPOSITES if name not in ("nul", "composite, images")
]


def in_sqlite(query, frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, frame, table="data"):
    with need_module("duckdb").connect(config={"threads": 2}) as database:
        # Older releases do not know the string type of pandas 3.
        texts = [name for name in frame if isinstance(frame[name].dtype, pd.StringDtype)]
        database.register(table, frame.astype(dict.fromkeys(texts, object)))
        return database.execute(query).df()


@pytest.fixture(params=[in_sqlite, in_duckdb], ids=["sqlite", "duckdb"])
def run(request):
    return request.param


@pytest.fixture
def query_of(tmp_path):
    def exported(model, **options):
        export(model, "sql", tmp_path / "model.sql", **options)
        return (tmp_path / "model.sql").read_bytes().decode()

    return exported


def as_frame(X):
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).add_prefix("x")


def without_case_twins(case):
    """No database holds both `a_b` and `A_B`."""
    model = deepcopy(case.model)
    twin = {"A_B": "A_B!"}
    model._adopt(
        model._model.renamed({one: twin.get(one, one) for one in model._model.input_names})
    )
    return Case(model, case.X.rename(columns=twin))


def assert_agrees(result, case):
    def columns(title):
        return result.loc[:, result.columns.str.startswith(title)].to_numpy().squeeze()

    assert columns("prediction").tolist() == case.predictions.tolist()
    if not is_regressor(case.model):
        assert np.array_equal(columns("score"), case.call("decision_function"))
    if columns("probability").size:
        np.testing.assert_allclose(columns("probability"), case.call("predict_proba"), atol=1e-12)


def with_rules(case, clauses, votes):
    model = deepcopy(case.model)
    voter = Clauses.of(clauses, votes, np.zeros(votes.shape[1]))
    model._adopt(replace(model._model, rule_clauses=voter, if_missing=None))
    return Case(model, case.X)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_agrees(name, run, query_of):
    case = without_case_twins(generated(name)) if "hostile" in name else generated(name)
    query = query_of(case.model, probabilities=not is_regressor(case.model))
    assert_agrees(run(query, as_frame(case.X)), case)


@pytest.mark.parametrize("name", [name for name in AWKWARD if name != "unicode categories"])
def test_cells_are_read_as_in_python(name, run, query_of):
    case = awkward(name)
    assert_agrees(run(query_of(case.model), case.X), case)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_line_is_a_product_and_counts_its_steps_as_python_does(dtype, run, query_of):
    case = line_case(dtype=dtype)
    query = query_of(case.model)
    assert query.count('* "steps of') == case.X.shape[1]
    assert_agrees(run(query, case.X), case)


@pytest.mark.parametrize("name", ["filled, quantity", "filled, dates"])
def test_fills_in_clauses_that_are_spelled_out(name, query_of, monkeypatch):
    monkeypatch.setattr(select, "MOST_SPELLED_OUT", 10**6)
    case = generated(name)
    query = query_of(case.model)
    assert "VALUES" not in query
    assert_agrees(in_sqlite(query, case.X), case)


def with_fuzzy_rules(case, n_rules, length):
    """On any literals, with repeats, and with sums beyond 32 bits."""
    rng, model = np.random.default_rng(0), deepcopy(case.model)
    clauses = rng.integers(0, 2 * model._model.n_bits, (n_rules, length // 2)).repeat(2, axis=1)
    votes = rng.integers(-(10**9), 10**9, (n_rules, len(model._model.clauses.bias)))
    tolerances = rng.integers(length // 3, length, n_rules)
    fuzzy = Clauses.of(clauses.tolist(), votes, votes[0], tolerances)
    model._adopt(replace(model._model, rule_clauses=fuzzy, if_missing=None))
    return Case(model, case.X[-100:])


@pytest.mark.parametrize(
    "name", ["filled", "filled, dates", "tolerances, three classes", "fuzzy, sparse", "words"]
)
def test_many_fuzzy_clauses_become_a_table(name, run, query_of):
    case = with_fuzzy_rules(generated(name), 30, 200)
    query = query_of(case.model)
    assert "VALUES" in query
    assert_agrees(run(query, as_frame(case.X)), case)
    assert not len(run(query, as_frame(case.X)[:0]))


@pytest.mark.parametrize("name", ["words", "thresholds", "dates"])
def test_a_table_of_clauses_reads_cells_as_python_does(name, run, query_of):
    case = with_fuzzy_rules(awkward(name), 10, 600)
    query = query_of(case.model)
    assert "VALUES" in query
    assert_agrees(run(query, case.X), case)


def test_a_member_of_a_composite_as_a_table_and_one_that_is_too_long(run, query_of, monkeypatch):
    monkeypatch.setattr(select, "MOST_SPELLED_OUT", 0)
    case = generated("composite, two classes")
    assert_agrees(run(query_of(case.model), case.X), case)
    monkeypatch.setattr(tables, "MAX_CHARACTERS", 10)
    with pytest.raises(InputError, match="Shrink the model"):
        query_of(case.model)


@pytest.mark.parametrize("values", [[1, 2, 30], [0.5, 2.0, -10.0], [True, False]], ids=str)
def test_categories_that_are_not_text(values, run, query_of):
    case = from_categories(values)
    assert_agrees(run(query_of(case.model), case.X), case)


def test_compatibility_characters_in_free_text(run, query_of):
    texts = [
        "\uff26\uff32\uff25\uff25",
        "free\u2026x",
        "7\xbd",
        "x\u2122",
        "\xb4x",
        "12\xb3",
        "\u3000",
    ]
    case = Case(awkward("words").model, pd.DataFrame({"cell": texts}))
    assert_agrees(run(query_of(case.model), case.X), case)


def test_many_rules_search_a_text_once_for_each_word(run, query_of):
    rng, case = np.random.default_rng(0), awkward("words")
    clauses = rng.integers(0, 2 * case.model._model.n_bits, (150, 2)).tolist()
    case = with_rules(Case(case.model, case.X[-200:]), clauses, rng.integers(1, 999, (150, 1)))
    query = query_of(case.model)
    assert query.count("LIKE '% free %'") == 1
    assert_agrees(run(query, case.X), case)


def test_dates_as_text(run, query_of):
    texts = ["2021-03-01", " 2020-02-29T23:59", "2021-01-01 00:00:00.5", "", None]
    case = Case(awkward("dates").model, pd.DataFrame({"cell": texts}))
    assert_agrees(run(query_of(case.model), case.X), case)


def test_a_table_of_nothing_but_text(run, query_of, birds):
    """As the `.import` of the sqlite3 shell makes it."""
    case = Case(TsetlinClassifier(10, n_epochs=3, random_state=0).fit(*birds), birds[0])
    for gap in "", "NaN", "NA":
        texts = case.X.astype(str).where(case.X.notna(), gap)
        assert_agrees(run(query_of(case.model), texts), case)


def test_every_double_is_read_back(run):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, 1800) * 10.0 ** rng.integers(-20, 20, 1800)
    values = [float(f"{value:.{at % 17}e}") for at, value in enumerate(values)]
    for write in Dialect().number, Dialect().double:
        columns = (f"CAST({write(value)} AS DOUBLE) AS c{at}" for at, value in enumerate(values))
        read = run(f"SELECT {', '.join(columns)}", pd.DataFrame({"a": [0]}))
        assert read.to_numpy()[0].tolist() == values


@pytest.mark.parametrize(("name", "n_rules"), [("rules", 2500), ("rules, three classes", 1100)])
def test_more_rules_than_an_expression_is_deep(name, n_rules, run, query_of):
    rng, state = np.random.default_rng(0), generated(name).model._model
    clauses = rng.integers(0, 2 * state.n_bits, (n_rules, 1)).tolist()
    case = with_rules(
        generated(name), clauses, rng.integers(1, 9, (n_rules, len(state.clauses.bias)))
    )
    assert_agrees(run(query_of(case.model), case.X), case)


@pytest.mark.parametrize("n_rules", [0, 40])
def test_no_rules_and_sums_beyond_32_bits(n_rules, run, query_of):
    case = with_rules(generated("rules"), [[0]] * n_rules, np.full((n_rules, 1), 2**31 - 1))
    assert_agrees(run(query_of(case.model), case.X), case)


def test_kept_columns_and_another_table(run, query_of, birds):
    X, y = birds
    model = RuleClassifier(3, random_state=0).fit(X, y)
    ours = ["id", "row_number", "wing", "true", "sum for adelie"]
    frame = X.assign(**{name: -X.index for name in ours if name != "wing"}, prediction=0, score=0)
    result = run(query_of(model, table="step1", keep=ours), frame, "step1")
    assert list(result)[: len(ours) + 1] == [*ours, "prediction"]
    assert np.array_equal(result[ours], frame[ours])
    assert result["prediction"].tolist() == model.predict(X).tolist()
    inner = query_of(model, table="main.data")
    assert run(f"SELECT count(*) AS n FROM ({inner}) AS scored", X)["n"][0] == len(X)


def test_an_absent_column_is_an_error(run, query_of):
    case = generated("classic")
    with pytest.raises(Exception, match=r"(?i)column.*mass"):
        run(query_of(case.model), case.X.drop(columns="mass"))


def test_a_rule_is_a_line_and_unread_columns_are_not_needed(query_of, birds):
    X = birds[0].assign(seen=pd.date_range("2020", periods=300, tz="Europe/Oslo"))
    model = RuleClassifier(1, random_state=0).fit(X, (X.wing > 200) & (X.island == "Biscoe"))
    query = query_of(model)
    assert "seen" not in query
    (line,) = (
        line
        for line in query.splitlines()
        if line.lstrip().startswith("+ CASE") and "NULL" not in line
    )
    assert '"wing" ' in line
    assert '"island" ' in line


def test_the_name_of_the_target_stays_in_its_comment(run, query_of, birds):
    X, y = birds
    case = Case(RuleClassifier(2, random_state=0).fit(X, y.rename("a\nDROP '\r\u2028 */")), X)
    assert_agrees(run(query_of(case.model), X), case)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nul", {}, "NUL"),
        ("hostile", {}, "ignores case"),
        ("patches", {}, "images or signals.*ONNX"),
        ("quantity", {"probabilities": True}, "predicts a number"),
        ("rules", {"probabilities": "yes"}, "probabilities"),
        ("rules", {"keep": ["Prediction"]}, "also a column of the result"),
        ("rules", {"keep": [1]}, "list of column names"),
        ("rules", {"keep": [f"c{at}" for at in range(2000)]}, "SQLite allows 2,000"),
        ("rules", {"table": ""}, "empty names"),
        ("rules", {"table": 3}, "table must be"),
        ("rules", {"dialect": "cobol"}, "dialect.*portable"),
    ],
)
def test_refusals(name, options, message, query_of):
    with pytest.raises(InputError, match=message):
        query_of(generated(name).model, **options)


def test_a_dialect_decides_the_text_and_the_limits(query_of, monkeypatch):
    class Plain(Dialect):
        databases = limited_by = "Plain"
        step = "{name} AS ({select})"
        as_text = "CAST({} AS TEXT)".format

    monkeypatch.setitem(DIALECTS, "plain", Plain())
    case = generated("rules")
    query = query_of(case.model, dialect="plain")
    assert query.splitlines()[0].endswith("for Plain.")
    assert "MATERIALIZED" not in query
    assert "VARCHAR" not in query
    assert_agrees(in_sqlite(query, case.X), case)
    Plain.max_columns = 2
    with pytest.raises(InputError, match="Plain allows 2"):
        query_of(case.model, dialect="plain")


def test_zones_and_huge_models_are_refused(query_of, monkeypatch):
    X = pd.DataFrame({"seen": pd.date_range("2020", periods=80, tz="Europe/Oslo")})
    with pytest.raises(InputError, match=r"'seen'.*tz_localize"):
        query_of(RuleClassifier(1, random_state=0).fit(X, X.index > 40))
    monkeypatch.setattr(select, "MAX_CONDITIONS", 10)
    with pytest.raises(InputError, match="Shrink the model"):
        query_of(generated("classic").model)


@pytest.mark.parametrize(
    "name", [n if n == "penguins" else pytest.param(n, marks=pytest.mark.slow) for n in REAL_TABLES]
)
def test_the_command_on_a_raw_table(name, shared_data, tmp_path):
    path, frame, target = real_table(shared_data, name)
    model, query, predicted = (str(tmp_path / file) for file in ("m.tsetlin", "m.sql", "p.csv"))
    assert not main(["fit", str(path), "--target", target, "--folds", "0", "--quiet", "-o", model])
    assert not main(["export", model, "--to", "sql", "--keep", target, "-o", query])
    assert not main(["predict", model, str(path), "-o", predicted])
    expected = pd.read_csv(predicted, dtype={"prediction": str})
    for run in in_sqlite, in_duckdb:
        result = run((tmp_path / "m.sql").read_text("utf-8"), frame)
        assert result[target].tolist() == frame[target].tolist()
        found = result["prediction"]
        assert found.tolist() == list(map(type(found.tolist()[0]), expected["prediction"]))


@pytest.mark.parametrize("name", TYPED)
def test_values_keep_their_meaning_or_are_refused(name, run, query_of):
    case = typed(name)
    if name in ("offset", "duration"):
        with pytest.raises(InputError, match="Column 'cell'"):
            query_of(case.model)
    else:
        stored = {"float16": np.float32, "codes": object, "long codes": np.int64}.get(name)
        assert_agrees(run(query_of(case.model), case.X.astype(stored) if stored else case.X), case)


def test_a_nul_in_free_text_is_an_error_in_sqlite_and_a_break_in_duckdb(query_of):
    model = awkward("words").model
    case, query = Case(model, pd.DataFrame({"cell": ["x\0free", "x"]})), query_of(model)
    with pytest.raises(Exception, match="overflow"):
        in_sqlite(query, case.X)
    assert_agrees(in_duckdb(query, case.X), case)


def test_a_float_column_after_training_on_doubles_is_compared_in_its_own_width(query_of):
    case = awkward("thresholds")
    X = case.X.astype(np.float32).where(case.X.abs() > 1e-300, 0)
    assert_agrees(in_duckdb(query_of(case.model), X), Case(case.model, X))


def test_a_category_in_full_width_letters_stops_the_query(run, query_of):
    model = from_categories(["free", "paid"]).model
    query, unseen = query_of(model), pd.DataFrame({"cell": ["reed", "\uff5a", "größe", "free"]})
    assert_agrees(run(query, unseen), Case(model, unseen))
    with pytest.raises(Exception, match=r"(?i)overflow"):
        run(query, pd.DataFrame({"cell": ["\uff46ree"]}))


@pytest.mark.parametrize(
    "cells", [["31/12/2023", "31/12/2024"], ["$1.50", "$2.50"], ["0,5", "1,5"], ["2.50-", "1.50"]]
)
def test_text_that_only_python_can_read_stops_the_query(tmp_path, cells):
    X = pd.DataFrame({"v": cells * 20})
    export(RuleClassifier(1).fit(X, [0, 1] * 20), "sql", tmp_path / "model.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("data", database, index=False)
        with pytest.raises(sqlite3.OperationalError, match="overflow"):
            database.execute((tmp_path / "model.sql").read_text()).fetchall()
