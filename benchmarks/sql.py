"""Exported SQL beside the same rules written by hand, on clean typed columns, and a lookup by key.

It needs the extra `test` and a PostgreSQL server's programs. The query by hand trusts its table: it
has no case for NULL, text among numbers or other spellings. Each time is the best of several, with
all rows fetched into Python as the database's users commonly do.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from harness import data
from harness.measuring import options
from harness.targets import Target

from tsetlinkit import DataWarning, RuleClassifier, export

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))
import databases

TABLES = "credit_data", "mlc_churn"
N_ROWS = {"sqlite": 50_000, "duckdb": 1_000_000, "postgres": 50_000}
N_REPEATS = 5


def by_hand(model: RuleClassifier, engine: str) -> str:
    rules = model.rules()
    terms = [str(rules.intercept)]
    for rule in rules:
        if line := rule.line:
            least, most = ("min", "max") if engine == "sqlite" else ("least", "greatest")
            within = f'{least}({most}("{line.column}", {line.low}), {line.high}) - {line.low}'
            steps = f"round(({within}) / {line.step} + 1e-6)"
            terms.append(f"{rule.weight * line.step / line.per:e} * {steps}")
        else:
            tests = " AND ".join(map(_test, rule._conditions))
            terms.append(f"CASE WHEN {tests} THEN {rule.weight} ELSE 0 END")
    scores = f"SELECT id, CAST({' + '.join(terms)} AS DOUBLE PRECISION) AS score FROM data"
    prediction = "CASE WHEN score > 0 THEN '{1}' ELSE '{0}' END".format(*model.classes_)
    return f"SELECT id, {prediction} AS prediction, score FROM ({scores}) AS scores"


def _test(condition: Any) -> str:
    name = f'"{condition.column}"'
    if condition.is_missing:
        return f"{name} IS NULL"
    if condition.equals is not None:
        return f"{name} = '{condition.equals}'"
    if named := condition.one_of or condition.not_in:
        return f"{name} {'NOT ' * bool(condition.not_in)}IN ({', '.join(map(repr, named))})"
    if condition.is_true is not None:
        return f"{name} = {int(condition.is_true)}"
    bounds = {">": condition.above, "<=": condition.at_most}
    tests = [f"{name} {sign} {bound:g}" for sign, bound in bounds.items() if math.isfinite(bound)]
    return " AND ".join(tests) or f"{name} IS NOT NULL"


def best_times(*jobs: Callable[[], object]) -> list[float]:
    """They take turns, so that a busy spell slows all alike."""
    times = np.empty((1 if options.trial else N_REPEATS, len(jobs)))
    for place in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[place[1]]()
        times[place] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def compared(
    title: str, model: RuleClassifier, engine: str, database: Any, folder: Path
) -> Iterator[Target]:
    def fetched(query: str) -> Any:
        cursor = database.execute(query)
        return cursor.df() if engine == "duckdb" else cursor.fetchall()

    def scores(query: str) -> Any:
        return databases.result_of(database, f"SELECT * FROM ({query}) AS s WHERE id < 3000")

    database.execute("CREATE INDEX by_id ON data (id)")
    plain = by_hand(model, engine)
    for dialect in [engine] + ["portable"] * (engine != "postgres"):
        export(model, "sql", folder / "model.sql", keep=["id"], dialect=dialect)
        query, what = (folder / "model.sql").read_text("utf-8"), f"{title}, {engine}, {dialect}"
        found, expected = (scores(one).sort_values("id").score for one in (query, plain))
        np.testing.assert_allclose(found, expected, atol=1e-6)
        database.execute(f"CREATE VIEW scored_{dialect} AS {query}")
        lookup = f"SELECT * FROM scored_{dialect} WHERE id = 77"
        totals = (f"SELECT sum(score) FROM ({one}) AS s" for one in (query, plain))
        jobs = (partial(fetched, one) for one in (query, plain, lookup, *totals))
        ours, theirs, one, our_total, their_total = best_times(*jobs)
        print(
            f"{what}: {ours:.3f} s, by hand {theirs:.3f} s; one key {one * 1000:.2f} ms; "
            f"only the sum of the scores {our_total:.3f} s, by hand {their_total:.3f} s"
        )
        yield Target(f"{what}, times as long as by hand", ours / theirs, at_most=1.5)
        if engine != "duckdb":  # it scans a column sooner than it plans the query
            yield Target(f"{what}, one key's share of the time of all", one / ours, at_most=0.05)


def run() -> Iterator[Target]:
    rng = np.random.default_rng(0)
    with databases.postgres_server() as address, TemporaryDirectory() as folder:
        engines = {"sqlite": databases.in_sqlite, "duckdb": databases.in_duckdb}
        engines["postgres"] = partial(databases.in_postgres, address)
        for name in TABLES:
            (X, y), _ = data.suite(name)
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                model = RuleClassifier(random_state=0).fit(X, np.array(["no", "yes"])[y])
            for engine, holding in engines.items():
                n_rows = 3000 if options.trial else N_ROWS[engine]
                # Each column on its own, as PostgreSQL would remember the scores of equal rows.
                rows = {column: rng.choice(X[column].dropna().to_numpy(), n_rows) for column in X}
                with holding(pd.DataFrame(rows).assign(id=np.arange(n_rows))) as database:
                    yield from compared(name, model, engine, database, Path(folder))
