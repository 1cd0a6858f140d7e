"""One record at a time, beside LightGBM's bare Booster on a one-row array. One thread each.

The two take turns, so that other work on the machine slows both alike, and the best round counts.
Run as a program, this file is LightGBM's side.
"""

import json
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.data import suite
from harness.environments import python_of
from harness.measuring import options
from harness.targets import Target

N_RECORDS, N_ROUNDS = 100, 40


def microseconds(predict: Callable[[Any], object], rows: Sequence[Any]) -> float:
    start = time.perf_counter()
    for row in rows:
        predict(row)
    return (time.perf_counter() - start) / len(rows) * 1e6


def serve_lightgbm(table: str) -> None:
    """Times a round for each line of standard input."""
    import lightgbm

    (X, y), _ = suite(table, "categories")
    text = list(X.select_dtypes("category"))
    array = X.assign(**{name: X[name].cat.codes for name in text}).to_numpy(float)
    data = lightgbm.Dataset(array, y, categorical_feature=list(map(X.columns.get_loc, text)))
    booster = lightgbm.train({"objective": "binary", "verbose": -1}, data, num_boost_round=100)
    rows = [array[at : at + 1].copy() for at in range(N_RECORDS)]
    for _ in sys.stdin:
        print(microseconds(booster.predict, rows), flush=True)


def our_jobs(table: str, **settings: Any) -> dict[str, tuple[Callable[[Any], object], list[Any]]]:
    """Training rows as JSON gives them, so that none warns of an unseen value."""
    from tsetlinkit import RuleClassifier, export

    (X, y), _ = suite(table)
    X, y = (X[:300], y[:300]) if options.trial else (X, y)
    model = RuleClassifier(random_state=0, **settings).fit(X, y)
    records = json.loads(X[:N_RECORDS].to_json(orient="records", double_precision=15))
    with tempfile.TemporaryDirectory() as folder:
        export(model, "python", path := Path(folder, "model.py"))
        exported = runpy.run_path(str(path))["predict"]
    expected = model.predict(X[:N_RECORDS]).tolist()
    assert [model.predict([one])[0] for one in records] == [*map(exported, records)] == expected
    return {"predict": (model.predict, [[one] for one in records]), "export": (exported, records)}


def run() -> Iterator[Target]:
    for table in "mlc_churn", "credit_data":
        unlimited = our_jobs(table, max_rules=None, max_conditions=None)
        jobs = our_jobs(table) | {f"unlimited {way}": job for way, job in unlimited.items()}
        times: dict[str, list[float]] = {name: [] for name in ("Booster", *jobs)}
        with subprocess.Popen(
            [python_of("lightgbm"), __file__, table],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            text=True,
        ) as peer:
            for _ in range(2 if options.trial else N_ROUNDS):
                print(file=peer.stdin, flush=True)
                if not (answer := peer.stdout.readline()):
                    raise subprocess.CalledProcessError(peer.wait(), peer.args)
                times["Booster"].append(float(answer))
                for name, job in jobs.items():
                    times[name].append(microseconds(*job))
        best = {name: min(own) for name, own in times.items()}
        print(f"{table}, microseconds: " + ", ".join(f"{k} {v:.1f}" for k, v in best.items()))
        for way, most in ("predict", 2), ("export", 0.5):
            ratio = best[way] / best["Booster"]
            yield Target(f"{table}, {way}, times the Booster's time", ratio, at_most=most)


if __name__ == "__main__":
    serve_lightgbm(sys.argv[1])
