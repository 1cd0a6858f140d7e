"""Each dialect gives Python's results in each of its databases."""

import re
import sqlite3
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import databases
import numpy as np
import pandas as pd
import pytest
from awkward_tables import AWKWARD, REAL_TABLES, TYPED, awkward, from_categories, real_table, typed
from generated_models import COMPOSITES, ODD_TABLES, TABLES, Case, _random_rules, generated
from line_cases import line_case
from scipy import sparse
from sklearn.base import is_regressor
from tools import need_module, need_program
from written_rules import written

from tsetlinkit import InputError, RuleClassifier, RuleRegressor, TsetlinClassifier, export
from tsetlinkit._cli.main import main
from tsetlinkit._export.sql import reasons, select, tables
from tsetlinkit._export.sql.dialects import DIALECTS
from tsetlinkit._model.clauses import Clauses

pytestmark = pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")

PORTABLE = ["portable in sqlite", "portable in duckdb"]
OWN = ["sqlite", "duckdb", "postgres"]
FAMILIES = [
    name for name in TABLES | ODD_TABLES | COMPOSITES if name not in ("nul", "composite, images")
]


@dataclass
class Database:
    dialect: str
    engine: str
    holding: Any
    """Gives a connection with a frame as its table."""
    query_of: Any

    def run(self, query, frame, table="data"):
        with self.holding(frame, table) as connection:
            return databases.result_of(connection, query)

    def scored(self, model, X, **options):
        return self.run(self.query_of(model, **options), as_frame(X))

    def check(self, case, **options):
        """Gives the query."""
        query = self.query_of(case.model, **options)
        assert_agrees(self.run(query, as_frame(case.X)), case)
        return query

    def on_typed(self, model, column, cells):
        """The result on one column of this definition, with these literals."""
        with self.holding(pd.DataFrame({"a": [0]}), "unused") as connection:
            connection.execute(f"CREATE TABLE data ({column})")
            connection.execute(f"INSERT INTO data VALUES ({'), ('.join(cells)})")
            return databases.result_of(connection, self.query_of(model))


@pytest.fixture(scope="module")
def postgres():
    need_module("psycopg")
    need_program(databases.postgres_program())
    with databases.postgres_server() as address:
        yield address


@pytest.fixture(params=PORTABLE + OWN)
def database(request, query_of):
    dialect, engine = request.param.split()[0], request.param.split()[-1]
    holding = getattr(databases, f"in_{engine}")
    if engine == "postgres":
        holding = partial(holding, request.getfixturevalue("postgres"))
    elif engine == "duckdb":
        need_module("duckdb")
    return Database(dialect, engine, holding, partial(query_of, dialect=dialect))


def only(*names):
    return pytest.mark.parametrize("database", names, indirect=True)


def crossed(names, quick):
    """Each name in each database. Outside the default dialect, all but the quick are slow."""
    cases = [
        pytest.param(name, one, marks=[pytest.mark.slow] * (one in OWN and name not in quick))
        for name in names
        for one in PORTABLE + OWN
    ]
    return pytest.mark.parametrize(("name", "database"), cases, indirect=["database"])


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


def _code(query):
    return re.sub(r"(?m)^--.*|/\*(?s:.*?)\*/", "", query)


def with_rules(case, clauses, votes):
    model = deepcopy(case.model)
    voter = Clauses.of(clauses, votes, np.zeros(votes.shape[1]))
    model._adopt(replace(model._model, rule_clauses=voter, if_missing=None))
    return Case(model, case.X)


QUICK_FAMILIES = (
    *("lines", "lines, three classes", "classic, two classes", "quantity", "labels", "fuzzy"),
    *("hostile, rules", "words", "filled", "filled, dates", "composite"),
)


@crossed(FAMILIES, QUICK_FAMILIES)
def test_every_family_agrees(name, database):
    case = without_case_twins(generated(name)) if "hostile" in name else generated(name)
    query = database.check(case, probabilities=not is_regressor(case.model))
    if "hostile" not in name:  # its names hold line breaks
        assert not [
            text for text in re.findall("'[^']*'", _code(query)) if set(text) & set("\t\r\n")
        ]


@crossed(
    [name for name in AWKWARD if name != "unicode categories"],
    ("spellings", "numerals", "missing words", "dates", "thresholds"),
)
def test_cells_are_read_as_in_python(name, database):
    case = awkward(name)
    database.check(case)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_line_is_a_product_and_counts_its_steps_as_python_does(dtype, database):
    case = line_case(dtype=dtype)
    assert len(re.findall(r'\* CASE WHEN "c\d" >=', database.check(case))) == case.X.shape[1]


@only("portable in sqlite")
@pytest.mark.parametrize("name", ["filled, quantity", "filled, dates"])
def test_fills_in_clauses_that_are_spelled_out(name, database, monkeypatch):
    monkeypatch.setattr(select, "MOST_SPELLED_OUT", 10**6)
    assert "VALUES" not in database.check(generated(name))


def with_fuzzy_rules(case, n_rules, length):
    """On any literals, with repeats, and with sums beyond 32 bits."""
    rng, model = np.random.default_rng(0), deepcopy(case.model)
    clauses = rng.integers(0, 2 * model._model.n_bits, (n_rules, length // 2)).repeat(2, axis=1)
    votes = rng.integers(-(10**9), 10**9, (n_rules, len(model._model.clauses.bias)))
    tolerances = rng.integers(length // 3, length, n_rules)
    fuzzy = Clauses.of(clauses.tolist(), votes, votes[0], tolerances)
    model._adopt(replace(model._model, rule_clauses=fuzzy, if_missing=None))
    return Case(model, case.X[-100:])


@crossed(
    ["filled", "filled, dates", "tolerances, three classes", "fuzzy, sparse", "words"],
    ("filled", "fuzzy, sparse"),
)
def test_many_fuzzy_clauses_become_a_table(name, database):
    case = with_fuzzy_rules(generated(name), 30, 200)
    query = database.check(case)
    assert "VALUES" in query
    assert not len(database.run(query, as_frame(case.X)[:0]))


@crossed(["words", "thresholds", "dates"], ())
def test_a_table_of_clauses_reads_cells_as_python_does(name, database):
    assert "VALUES" in database.check(with_fuzzy_rules(awkward(name), 10, 600))


@only(*PORTABLE)
def test_a_member_of_a_composite_as_a_table_and_one_that_is_too_long(database, monkeypatch):
    monkeypatch.setattr(select, "MOST_SPELLED_OUT", 0)
    case = generated("composite, two classes")
    database.check(case)
    monkeypatch.setattr(tables, "MAX_CHARACTERS", 10)
    with pytest.raises(InputError, match="Shrink the model"):
        database.query_of(case.model)


@pytest.mark.slow
def test_a_fitted_unlimited_model(database, birds):
    model = RuleClassifier(None, max_conditions=None, random_state=0).fit(*birds)
    database.check(Case(model, birds[0][:20]), probabilities=True)


@pytest.mark.parametrize("values", [[1, 2, 30], [0.5, 2.0, -10.0], [True, False]], ids=str)
def test_categories_that_are_not_text(values, database):
    case = from_categories(values)
    database.check(case)


@only(*PORTABLE, "postgres")
def test_compatibility_characters_in_free_text(database):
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
    database.check(case)


@only(*PORTABLE)
def test_many_rules_search_a_text_once_for_each_word(database):
    rng, case = np.random.default_rng(0), awkward("words")
    clauses = rng.integers(0, 2 * case.model._model.n_bits, (150, 2)).tolist()
    case = with_rules(Case(case.model, case.X[-200:]), clauses, rng.integers(1, 999, (150, 1)))
    assert database.check(case).count("LIKE '% free %'") == 1


def test_dates_as_text(database):
    texts = ["2021-03-01", " 2020-02-29T23:59", "2021-01-01 00:00:00.5", "", None]
    case = Case(awkward("dates").model, pd.DataFrame({"cell": texts}))
    database.check(case)


def test_a_table_of_nothing_but_text(database, birds):
    """As the `.import` of the sqlite3 shell makes it."""
    case = Case(TsetlinClassifier(10, n_epochs=3, random_state=0).fit(*birds), birds[0])
    for gap in "", "NaN", "NA":
        texts = case.X.astype(str).where(case.X.notna(), gap)
        assert_agrees(database.scored(case.model, texts), case)


@only(*PORTABLE, "postgres")
def test_every_double_is_read_back(database):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, 1600) * 10.0 ** rng.integers(-20, 20, 1600)
    values = [float(f"{value:.{at % 17}e}") for at, value in enumerate(values)]
    sql = DIALECTS[database.dialect]
    for write in sql.number, sql.double:
        columns = (f"{sql.as_double(write(value))} AS c{at}" for at, value in enumerate(values))
        read = database.run(f"SELECT {', '.join(columns)}", pd.DataFrame({"a": [0]}))
        assert read.to_numpy()[0].tolist() == values


@pytest.mark.parametrize(("name", "n_rules"), [("rules", 2500), ("rules, three classes", 1100)])
@only(*PORTABLE)
def test_more_rules_than_an_expression_is_deep(name, n_rules, database):
    rng, state = np.random.default_rng(0), generated(name).model._model
    clauses = rng.integers(0, 2 * state.n_bits, (n_rules, 1)).tolist()
    case = with_rules(
        generated(name), clauses, rng.integers(1, 9, (n_rules, len(state.clauses.bias)))
    )
    database.check(case)


@pytest.mark.parametrize("n_rules", [0, 40])
def test_no_rules_and_sums_beyond_32_bits(n_rules, database):
    case = with_rules(generated("rules"), [[0]] * n_rules, np.full((n_rules, 1), 2**31 - 1))
    database.check(case)


def test_kept_columns_and_another_table(database, birds):
    X, y = birds
    model = RuleClassifier(3, random_state=0).fit(X, y)
    ours = ["id", "row_number", "wing", "true", "votes for adelie", "no number", "tab"]
    frame = X.assign(**{name: -X.index for name in ours if name != "wing"}, prediction=0, score=0)
    result = database.run(database.query_of(model, table="cells", keep=ours), frame, "cells")
    assert list(result)[: len(ours) + 1] == [*ours, "prediction"]
    assert np.array_equal(result[ours], frame[ours])
    assert result["prediction"].tolist() == model.predict(X).tolist()
    inner = database.query_of(
        model, table="public.data" if database.engine == "postgres" else "main.data"
    )
    assert database.run(f"SELECT count(*) AS n FROM ({inner}) AS scored", X)["n"][0] == len(X)


def test_an_absent_column_is_an_error(database):
    case = generated("classic")
    with pytest.raises(Exception, match=r"(?i)column.*mass"):
        database.scored(case.model, case.X.drop(columns="mass"))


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
    assert _code(query).split()[0] == "SELECT"
    assert not re.search("MATERIALIZED|row_number|ORDER BY", query)


def test_the_name_of_the_target_stays_in_its_comment(database, birds):
    X, y = birds
    case = Case(RuleClassifier(2, random_state=0).fit(X, y.rename("a\nDROP '\r\u2028 */")), X)
    database.check(case)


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
        ("rules", {"reasons": -1}, "reasons"),
        ("rules", {"reasons": 1, "keep": ["reason_1"]}, "also a column of the result"),
        ("rules", {"reasons": 1, "reason_names": {"mas": "Weight"}}, "'mas'.*'mass'"),
        ("rules", {"reasons": 1, "reason_names": ["mass"]}, "a text for each column"),
        ("rules", {"reason_names": {"mass": "Weight"}}, "needs reasons"),
        ("rules, three classes", {"reasons": 1}, "a score for each class"),
        ("filled", {"reasons": 1}, "the unlimited model"),
        ("fuzzy, two classes", {"reasons": 1}, "fuzzy clauses"),
        ("composite, two classes", {"reasons": 1}, "a composite"),
    ],
)
def test_refusals(name, options, message, query_of):
    with pytest.raises(InputError, match=message):
        query_of(generated(name).model, **options)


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
    need_module("duckdb")
    for holding in databases.in_sqlite, databases.in_duckdb:
        with holding(frame) as connection:
            result = databases.result_of(connection, (tmp_path / "m.sql").read_text("utf-8"))
        assert result[target].tolist() == frame[target].tolist()
        found = result["prediction"]
        assert found.tolist() == list(map(type(found.tolist()[0]), expected["prediction"]))


@crossed(TYPED, ("float32", "int64", "codes"))
def test_values_keep_their_meaning_or_are_refused(name, database):
    case = typed(name)
    if name in ("offset", "duration"):
        with pytest.raises(InputError, match="Column 'cell'"):
            database.query_of(case.model)
    else:
        stored = {"float16": np.float32, "codes": object, "long codes": np.int64}.get(name)
        X = case.X.astype(stored) if stored else case.X
        assert_agrees(database.scored(case.model, X), case)


@only(*PORTABLE)
def test_a_nul_in_free_text_is_an_error_in_sqlite_and_a_break_in_duckdb(database):
    case = Case(awkward("words").model, pd.DataFrame({"cell": ["x\0free", "x"]}))
    if database.engine == "duckdb":
        database.check(case)
    else:
        with pytest.raises(sqlite3.OperationalError, match="overflow"):
            database.check(case)


@only("portable in duckdb", "duckdb", "postgres")
def test_a_float_column_after_training_on_doubles_is_compared_in_its_own_width(database):
    case = awkward("thresholds")
    database.check(Case(case.model, case.X.astype(np.float32).where(case.X.abs() > 1e-300, 0)))


def test_a_category_in_full_width_letters_is_read_or_stops_the_query(database):
    model = from_categories(["free", "paid"]).model
    database.check(Case(model, pd.DataFrame({"cell": ["reed", "\uff5a", "größe", "free"]})))
    wide = Case(model, pd.DataFrame({"cell": ["\uff46ree", "paid"]}))
    if database.engine == "postgres":
        database.check(wide)
        database.check(awkward("unicode categories"))
    else:
        with pytest.raises(Exception, match=r"(?i)overflow|NFKC"):
            database.check(wide)


@pytest.mark.parametrize(
    ("cells", "other"),
    [
        (["2023-12-31", "2024-12-31"], "01/02/2024"),
        *((["0.5", "1.5"], other) for other in ("$1.50", "1,5", "2.50-", "1.2.3", "e")),
    ],
)
def test_text_that_only_python_can_read_stops_the_query(database, cells, other):
    model = RuleClassifier(1).fit(pd.DataFrame({"v": cells * 20}), [0, 1] * 20)
    with pytest.raises(Exception, match=r"(?i)overflow|convert|invalid input"):
        database.scored(model, pd.DataFrame({"v": [*cells, other]}))


def test_every_spelling_of_missing_among_numbers(database):
    X = pd.DataFrame({"age": [10, 20, 30, 40, np.nan] * 20})
    model = RuleClassifier(random_state=0).fit(X, X.age <= 20)
    words = ["#N/A", "\\N", "<NA>", "none", "missing", "n.a.", ".", "-", " NaN ", ""]
    case = Case(model, pd.DataFrame({"age": [0, 40, *[np.nan] * len(words)]}))
    assert_agrees(database.scored(model, pd.DataFrame({"age": ["0", " 4e1 ", *words]})), case)


@only("portable in duckdb", "duckdb", "postgres")
def test_nan_is_missing(database):
    X = pd.DataFrame({"age": [10, 20, 30, 40, np.nan] * 20})
    model = RuleClassifier(random_state=0).fit(X, X.age > 20)
    result = database.on_typed(model, "age FLOAT8", ["'NaN'", "40"])
    assert_agrees(result, Case(model, pd.DataFrame({"age": [np.nan, 40]})))


def test_decimals_as_categories(database):
    case = from_categories([1.5, 2.0, 10.0, -0.25])
    assert_agrees(database.on_typed(case.model, "cell DECIMAL(6, 2)", map(str, case.X.cell)), case)


@only(*PORTABLE, "sqlite", "duckdb")
def test_a_collation_does_not_merge_categories(database):
    case = from_categories(["mW", "MW"])
    assert_agrees(database.on_typed(case.model, "cell TEXT COLLATE NOCASE", ["'mW'", "'MW'"]), case)


@pytest.mark.parametrize("values", [[False, True], [0, 1]], ids=str)
def test_a_boolean_column(database, values):
    X = pd.DataFrame({"cell": values * 20})
    model = RuleClassifier(1).fit(X, X.cell)
    assert_agrees(database.on_typed(model, "cell BOOLEAN", ["FALSE", "TRUE"]), Case(model, X[:2]))


@only("postgres")
def test_names_that_postgres_would_cut_short(database):
    X = pd.DataFrame({"é" * 40: [1, 2, 3] * 30})
    labels = np.array([f"{'long ' * 13}{at}" for at in range(3)] * 30)
    database.check(Case(RuleClassifier(3).fit(X, labels), X))
    X = pd.DataFrame({"a" * 63 + "x": [0, 1] * 40, "a" * 63 + "y": [0, 0, 1, 1] * 20})
    with pytest.raises(InputError, match="the end of a long name"):
        database.query_of(RuleClassifier().fit(X, X.all(axis=1)))


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_the_cut_off_and_the_positive_class(database, positive):
    case = generated("rules")
    model = deepcopy(case.model).set_params(pos_label=positive)
    chances = model.predict_proba(case.X)[:, int(positive == "yes")]
    for threshold in None, float(np.quantile(chances, 0.9, method="lower")):  # rows lie on both
        query = database.check(
            Case(model.set_params(threshold=threshold), case.X), probabilities=True
        )
        assert f"to the log-odds of {positive!r}" in query
    assert (model.predict(case.X) != case.predictions).any()


def test_the_log_link(database, birds):
    X = birds[0]
    counts = np.random.default_rng(0).poisson(np.exp((X.wing - 200) / 30 + X.ringed))
    model = RuleRegressor(3, loss="poisson", random_state=0).fit(X, counts)
    np.testing.assert_allclose(database.scored(model, X).prediction, model.predict(X), rtol=1e-14)


@only("portable in sqlite", "sqlite", "postgres")
@pytest.mark.parametrize(
    ("name", "options"),
    [("lines", {}), ("lines", {"reasons": 2}), ("classic", {"probabilities": True}), ("dates", {})],
)
def test_a_lookup_through_a_view_uses_the_index(database, name, options):
    assert_uses_the_index(database, generated(name), **options)


@only("sqlite", "postgres")
def test_a_lookup_in_free_text_and_a_table_of_clauses_uses_the_index(database):
    assert_uses_the_index(database, with_fuzzy_rules(generated("words"), 30, 200))


def assert_uses_the_index(database, case, **options):
    frame = case.X.sample(3000, replace=True, random_state=0).assign(id=range(3000))
    with database.holding(frame) as connection:
        connection.execute("CREATE INDEX by_id ON data (id)")
        query = database.query_of(case.model, keep=["id"], **options)
        connection.execute(f"CREATE VIEW scored AS {query}")
        lookup = "SELECT * FROM scored WHERE id = 7"
        explain = "EXPLAIN" if database.engine == "postgres" else "EXPLAIN QUERY PLAN"
        plan = str(connection.execute(f"{explain} {lookup}").fetchall())
        found = databases.result_of(connection, lookup)
    assert re.search("SEARCH data USING INDEX by_id|Index Scan (using|on) by_id", plan), plan
    assert not re.search("SCAN data|Seq Scan", plan), plan
    assert found.prediction.tolist() == case.model.predict(frame[list(case.X)][7:8]).tolist()


@only("portable in duckdb", "duckdb")
def test_duckdb_keeps_the_order_of_many_rows(database):
    """It would not with a join, of which a long IN is one. Each thread takes 122,880 rows."""
    X = pd.DataFrame({"cell": list("abcdefghijkl") * 20, "size": ["1", "NA", "2.5"] * 80})
    model = RuleClassifier(random_state=0).fit(X, X.cell.isin(list("acegik")) & (X["size"] == "1"))
    query = database.query_of(model, table="many", keep=["id"])
    with database.holding(X) as connection:
        connection.execute(
            "CREATE TABLE many AS SELECT row_number() OVER () AS id, * FROM data, range(2000)"
        )
        assert "join" not in str(connection.execute(f"EXPLAIN {query}").fetchall()).lower()
        assert (np.diff(connection.execute(query).fetchnumpy()["id"]) == 1).all()


def test_the_deepest_query_fits_in_a_view(database):
    """SQLite's parser has a small stack."""
    categories = ["miss it-all", "b", "c"]
    X = pd.DataFrame({"cell": categories * 30})
    case = with_rules(from_categories(categories), [[0], [1], [2]], np.eye(3, dtype=int)[:, :1] + 1)
    for model in case.model, RuleClassifier().fit(X, X.cell):
        with database.holding(X) as connection:
            query = f"SELECT * FROM ({database.query_of(model)}) AS inside"
            connection.execute(f"CREATE VIEW scored AS {query}")
            assert_agrees(databases.result_of(connection, "SELECT * FROM scored"), Case(model, X))


def reasons_of(case, k):
    explanation = case.call("explain")
    return [
        [explanation.columns[at] if row[at] > 0 else None for at in np.argsort(-row, stable=True)][
            :k
        ]
        + [None] * (k - len(row))
        for row in explanation.contributions.round(9)
    ]


def assert_reasons_agree(database, case, k):
    found = database.scored(case.model, case.X, reasons=k)
    assert list(found)[-k:] == [f"reason_{at + 1}" for at in range(k)]
    assert_agrees(found, case)
    names = found.iloc[:, -k:].astype(object)
    assert names.where(names.notna(), None).to_numpy().tolist() == reasons_of(case, k)


@crossed(["lines", "lines, quantity", "classic, two classes", "sparse"], ("lines",))
def test_reasons_are_those_of_explain(name, database):
    assert_reasons_agree(database, generated(name), 9)


@pytest.mark.parametrize("name", ["words", "dates"])
@only("portable in sqlite")
def test_reasons_from_words_and_dates(name, database):
    X = generated(name).X
    model = RuleClassifier(1).fit(X, X.index % 2)
    model._adopt(_random_rules(np.random.default_rng(0), model._model, regression=False))
    assert_reasons_agree(database, Case(model, X), 2)


def test_reasons_of_a_long_rule_with_ties_and_empty_cells(database, monkeypatch):
    X = pd.DataFrame(np.indices([2] * 4).reshape(4, -1).T.repeat(20, axis=0), columns=list("dbca"))
    rule = {"d AND b AND c AND a": -3.7}
    model = written(X, ~X.all(axis=1), rule, 1).set_params(pos_label=False)
    gappy = pd.DataFrame(np.indices([3] * 4).reshape(4, -1).T, columns=list(X)).replace(2, np.nan)
    assert_reasons_agree(database, Case(model, gappy), 3)
    found = database.scored(model, X[-1:], reasons=2, reason_names={"b": "It's\nb"})
    assert found.iloc[0, -2:].tolist() == ["d", "It's\nb"]
    monkeypatch.setattr(reasons, "MAX_VALUES", 100)
    with pytest.raises(InputError, match="too long or too many"):
        database.query_of(model, reasons=1)


def test_a_model_without_rules_has_no_reasons(database):
    assert_reasons_agree(database, with_rules(generated("rules"), [], np.zeros((0, 1))), 2)


@only("sqlite")
def test_the_flags_of_the_command(database, tsetlin, tmp_path):
    case = generated("lines")
    case.model.save(tmp_path / "m.tsetlin")
    line = "export m.tsetlin --to sql -o m.sql --dialect sqlite --reasons 2 --reason-name "
    tsetlin(line + "mass=Too=heavy")
    expected = database.query_of(case.model, reasons=2, reason_names={"mass": "Too=heavy"})
    assert (tmp_path / "m.sql").read_text("utf-8") == expected
    assert "COLUMN=TEXT" in tsetlin(line + "mass", status=2).err
