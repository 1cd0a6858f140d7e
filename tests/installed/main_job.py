"""The main job, by the command and in Python, for an installed copy with no extras and no pytest.

scripts/test-installs and cibuildwheel run it.
"""

import contextlib
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import tsetlinkit

COMMAND = Path(sysconfig.get_path("scripts")) / "tsetlin"


def tsetlin(line):
    ended = subprocess.run([COMMAND, *line.split()], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, ""), f"tsetlin {line}\n{ended.stderr}"
    return ended.stdout


def parcels(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "kilos": rng.integers(1, 11, n_rows),
            "route": rng.choice(["air", "rail", "sea"], n_rows),
            "price": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(9, 2, n_rows).round(1)),
        }
    )
    is_late = (X.kilos > 4) == (X.route == "sea")
    return X, pd.Series(np.where(is_late, "late", "punctual"), name="arrival")


def by_command(X, y, new, truth):
    X.assign(arrival=y).to_csv("parcels.csv", index=False)
    new.to_csv("new.csv", index=False)
    tsetlin("fit parcels.csv --target arrival -o model.tsetlin --report page.html --quiet")
    assert "<style>" in Path("page.html").read_text("utf-8")
    assert "route = sea" in tsetlin("rules model.tsetlin")
    assert "arrival" in tsetlin("info model.tsetlin")
    tsetlin("predict model.tsetlin new.csv -o predictions.csv")
    assert pd.read_csv("predictions.csv").prediction.tolist() == truth
    tsetlin("export model.tsetlin --to c -o model.h")
    assert "model_predict(" in Path("model.h").read_text("utf-8")


def in_python(X, y, new, truth):
    rule_model = tsetlinkit.load("model.tsetlin")
    assert rule_model.predict(tsetlinkit.read_table("new.csv")).tolist() == truth
    assert "route = sea" in str(rule_model.rules())
    tsetlinkit.export(rule_model, "sql", "model.sql")
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("data", database)
        query = Path("model.sql").read_text("utf-8")
        assert pd.read_sql(query, database).prediction.tolist() == truth

    tsetlinkit.TsetlinClassifier(n_clauses=40, random_state=0).fit(X, y).save("machine.tsetlin")
    assert tsetlinkit.load("machine.tsetlin").score(new, truth) > 0.95


def whole_job():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        new, truth = parcels(200, seed=1)
        for job in by_command, in_python:
            job(*parcels(600, seed=0), new, truth.tolist())


if __name__ == "__main__":
    assert Path(tsetlinkit.__file__).is_relative_to(sys.prefix), "This is not an installed copy."
    assert "predict" in tsetlin("--help")
    whole_job()
    print(f"The main job runs on Python {sys.version.split()[0]}.")
