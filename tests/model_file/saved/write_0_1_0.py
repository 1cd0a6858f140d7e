"""How the folder 0.1.0 was written. It runs only under that release, and no test runs it.

The stored files stand for those that users hold, so do not write them again to mend a test.
"""

import io
import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler

import tsetlinkit as tk
from tsetlinkit import distributed, faults

FOLDER = Path(__file__).parent / "0.1.0"
METHODS = "class_sums", "decision_function", "predict_proba", "predict"
N = 900
rng = np.random.default_rng(0)


def described(X):
    if not isinstance(X, pd.DataFrame):
        rows = X.toarray() if sparse.issparse(X) else X
        return {"rows": rows.tolist(), "dtype": str(rows.dtype), "sparse": sparse.issparse(X)}
    rows, dtypes = {}, {}
    for name, column in X.items():
        is_date = column.dtype.kind == "M"
        cells = column.astype(object).tolist()
        rows[name] = [None if pd.isna(c) else c.isoformat() if is_date else c for c in cells]
        dtypes[name] = str(column.dtype) if column.dtype.kind in "biufM" else "object"
    return {"rows": rows, "dtypes": dtypes}


def store(name, model, X, **more):
    model.save(FOLDER / f"{name}.tsetlin")
    record(name, model, X, **more)


def record(name, model, X, **more):
    expected = {"estimator": type(model).__name__, **described(X), **more}
    with warnings.catch_warnings(action="ignore", category=tk.DataWarning):
        results = {m: getattr(model, m)(X).tolist() for m in METHODS if hasattr(model, m)}
        expected["results"] = results
        if not isinstance(model, tk.CompositeClassifier):
            expected["rules"] = str(model.rules()).splitlines()
            if not more.get("merged"):
                explanation = model.explain(X[:2])
                expected["baseline"] = np.asarray(explanation.baseline).tolist()
                expected["contributions"] = explanation.contributions.tolist()
    plain = int, float, str, type(None)
    own = model.get_params(deep=False)
    expected["parameters"] = {
        key: value
        for key, value in own.items()
        if isinstance(value, plain) or key in ("class_weight", "monotonic_cst")
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items())
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def probes(X, n=8, **odd):
    """Training rows; two with a blank in each column in turn; and two with each odd value."""
    X = X.astype({name: "boolean" for name in X if X[name].dtype == bool})
    X = X.astype({name: float for name in X if X[name].dtype.kind == "i"})
    changes = [(name, None) for name in X] + [(k, v) for k, values in odd.items() for v in values]
    rows = X[: n + 2 * len(changes) + 1].copy()
    for at, (name, value) in enumerate(changes):
        for row in (n + 2 * at, n + 2 * at + 1):
            is_float = rows[name].dtype.kind == "f" and value is not None
            rows.loc[row, name] = rows[name].dtype.type(value) if is_float else value
    rows.iloc[-1] = None
    return rows


def with_gaps(values):
    return pd.Series(values).mask(rng.random(len(values)) < 0.15)


def columns():
    towns = ["Oslo", "Bergen", "Tromsø", "Bodø", *(f"village {at}" for at in range(12))]
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, N),
            "dose": (rng.integers(0, 8, N) / 10).astype(np.float32),
            "mass": with_gaps(rng.normal(70, 10, N).round(1)),
            "flag": rng.integers(0, 2, N),
            "member": rng.random(N) < 0.5,
            "agreed": with_gaps(pd.array(rng.random(N) < 0.5, "boolean")),
            "town": rng.choice(towns, N, p=[0.19] * 4 + [0.02] * 12),
            "plan": with_gaps(rng.choice(["basic", "plus", "pro", "trial"], N)),
            "power": rng.choice(["mW", "MW", "kW"], N),
            "empty": np.full(N, np.nan),
        }
    )
    effects = [
        9 * (X.age <= 40),
        8 * (X.dose > 0.35),
        -7 * X.mass.isna(),
        6 * (X.mass > 75),
        7 * ((X.flag == 0) & X.member),
        5 * X.agreed.fillna(False).astype(bool),
        6 * X.town.isin(["Oslo", "Bodø"]),
        -6 * X.town.str.startswith("village"),
        5 * X.plan.isin(["basic", "plus", "pro"]),
        -5 * (X.power != "mW"),
    ]
    value = (sum(effects) + rng.normal(0, 0.5, N)).rename("cost")
    two = (value > value.median()).map({False: "no", True: "yes"}).rename("claim")
    three = pd.qcut(value, 3, labels=["low", "mid", "high"]).astype(str).rename("band")
    odd = {"town": ["Paris", " OSLO"], "power": ["mw"], "dose": [0.3], "age": [40], "empty": [1]}
    rows = probes(X, **odd)

    def own():
        return tk.Booleanizer(6, max_categories=4, max_words=0)

    store("columns", tk.RuleRegressor(14, booleanizer=own(), random_state=0).fit(X, value), rows)
    model = tk.RuleClassifier(
        8, 2, monotonic_cst={"age": -1, "dose": 1}, class_weight={"no": 1, "yes": 3}, random_state=0
    )
    store("monotone", model.fit(X, two, sample_weight=rng.integers(1, 4, N)), rows)
    model = tk.RuleClassifier(8, None, class_weight="balanced", random_state=0)
    store("classes", model.fit(X, three), rows)
    store("shrunk-rules", tk.shrink(model), rows)
    store("no-rule", tk.RuleRegressor(random_state=0).fit(X, np.full(N, 2.5)), rows[:4])
    few = ["age", "member", "power"]
    model = tk.RuleClassifier(None, None, booleanizer=tk.Booleanizer(2), random_state=0)
    store("unlimited", model.fit(X[few][:60], two[:60]), probes(X[few]))
    machine = tk.TsetlinClassifier(
        4,
        T=6,
        s=3.0,
        n_states=16,
        max_literals=3,
        drop_clause=0.1,
        learn_threshold=True,
        class_weight="balanced",
        early_stopping=True,
        n_epochs=4,
        booleanizer=own(),
        random_state=0,
    )
    store("machine-options", machine.fit(X, two), rows)
    plain = tk.TsetlinClassifier(4, weighted=False, boost=False, n_epochs=2, random_state=0)
    plain.fit(X[few], two)
    store("stuck", faults.inject(plain, 0.05, stuck_at=0, random_state=0), probes(X[few]))
    known = {"yes": [("age <= 40.5 AND member", 5)], "no": ["power != mW", ("age < 30", -2)]}
    model = tk.TsetlinClassifier.from_rules(known, X[few], two, n_clauses=4, freeze_automata=True)
    store("from-rules", model, probes(X[few], age=[40.5, 29]), merged=True)

    sites = [(X[part], value[part]) for part in (slice(400), slice(400, None))]
    models = [tk.RuleRegressor(5, booleanizer=own(), random_state=0).fit(*s) for s in sites]
    merging("sites-cost", models, sites, rows)
    sites = [(X[part], three[part]) for part in (slice(400), slice(400, None))]
    merging(
        "sites-band", [tk.RuleClassifier(3, random_state=0).fit(*s) for s in sites], sites, rows
    )


def merging(name, models, sites, rows):
    mean = distributed.merge(models)
    summaries = [distributed.summarize(mean, *site) for site in sites]
    for at, (model, summary) in enumerate(zip(models, summaries, strict=True)):
        model.save(FOLDER / f"{name}-{at}.tsetlin")
        np.savez(FOLDER / f"{name}-{at}.npz", **summary)
    store(f"{name}-mean", mean, rows, merged=True)
    store(f"{name}-merged", distributed.merge(models, summaries, max_rules=4), rows)


def text():
    words = ["free", "call", "home", "now", "later", "prize", "größe", "150", "see", "you"]
    notes = with_gaps([" ".join(rng.choice(words, 4)) for _ in range(N)])
    titles = pd.Series([" ".join(rng.choice(words, 4)) for _ in range(N)])
    X = pd.DataFrame({"note": notes, "title": titles})
    has = {word: notes.str.contains(word, na=False) for word in words}
    y = 5 * (has["free"] & ~has["home"]) + 3 * has["150"] - 4 * notes.isna()
    y = y + 2 * ~titles.str.contains("prize")
    rows = probes(X, note=["FREE entry, 999!", "freedom"])
    store("text", tk.RuleRegressor(6, random_state=0).fit(X, y.rename("spam")), rows)


def dates():
    def moments():
        hours = pd.to_timedelta(rng.integers(0, 24 * 700, N), "h")
        return pd.Series(pd.Timestamp("2021-01-01") + hours).astype("datetime64[us]")

    for name, zone in (("dates", None), ("zone", "Europe/Oslo")):
        seen, born = moments(), with_gaps(moments().dt.normalize())
        if zone:
            seen = seen.dt.tz_localize("UTC").dt.tz_convert(zone)
        y = 8 * (seen.dt.hour <= 6) + 6 * (seen.dt.day_of_week > 4) + 7 * (seen.dt.month == 12)
        y = y + 5 * (born > "2022-01-01") - 4 * born.isna() + 5 * (seen.dt.year == 2021)
        X = pd.DataFrame({"seen": seen, "born": born})
        store(name, tk.RuleRegressor(8, random_state=0).fit(X, y.rename("load")), probes(X, 12))


def notations():
    paid, mass, share = rng.integers(1, 300000, N) / 100, rng.integers(1, 90, N), rng.random(N)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 360, N), "D")
    y = 4 * (paid > 1500) + 3 * (mass > 40) + 2 * (share > 0.5) + 5 * (days.month > 6)
    lines = [
        f"{f'{p:.2f}'.replace('.', ',')} EUR;{m} kg;{s:.0%};{d:%m/%d/%Y};{v}"
        for p, m, s, d, v in zip(paid, mass, share, days, y, strict=True)
    ]
    path = FOLDER / "training.csv"
    path.write_text("\n".join(["paid;mass;share;on;fee", *lines]))
    table = tk.read_table(path)
    path.unlink()
    X = table.drop(columns="fee")
    model = tk.RuleRegressor(5, random_state=0).fit(X, table.fee)
    # Read without the model, this file is ambiguous in its decimal mark and its order of dates.
    later = "paid;mass;share;on\n2.500;45;60%;03/08/2024\n1.200;12 kg;10%;08/03/2024\n"
    meant = "paid,mass,share,on\n2500,45,0.6,2024-03-08\n1200,12,0.1,2024-08-03\n"
    predictions = model.predict(pd.read_csv(io.StringIO(meant))).tolist()
    store("notations", model, probes(X), file=later, file_predictions=predictions)


def matrices():
    counts = rng.integers(1, 4, (N, 12)) * (rng.random((N, 12)) < 0.3)
    y = ((counts[:, 0] > 0) & (counts[:, 5] == 0)) | (counts[:, 9] > 0)
    X = sparse.csr_array(counts)
    store("sparse-rules", tk.RuleClassifier(4, random_state=0).fit(X, y), X[:12])
    X = rng.random((N, 3)).round(1).astype(np.float32)
    y = np.where(X[:, 0] > 0.3, np.where(X[:, 1] <= 0.6, 7, 3), -1)
    rows = X[:12].astype(float).round(1)
    rows[[0, 1, 2], [0, 1, 2]] = np.nan
    store("array", tk.RuleClassifier(4, random_state=0).fit(X, y), rows)
    images = rng.integers(0, 256, (200, 4, 4, 2), np.uint8)
    y = images[:, 1, 1, 0] > 128
    for method in ("adaptive", "thermometer"):
        booleanizer = tk.ImageBooleanizer(method, n_thresholds=2)
        model = tk.TsetlinClassifier(
            2, max_literals=3, n_epochs=3, booleanizer=booleanizer, random_state=0
        )
        store(method, model.fit(images, y), images[:4])


def pickles():
    """Each is pickled, and then taken through the upgrade step of the changelog."""
    X = rng.normal(size=(60, 3)).round(1)
    y = (X[:, 0] > 0) & (X[:, 1] < 0.5)
    small = {"n_clauses": 4, "n_epochs": 3, "max_literals": 3, "random_state": 0}
    members = [
        ("signs", make_pipeline(Binarizer(), tk.TsetlinClassifier(**small))),
        ("scaled", make_pipeline(MinMaxScaler(), tk.CoalescedTsetlinClassifier(**small))),
    ]
    for name, model in {
        "pickled-rules": tk.RuleClassifier(3, random_state=0),
        "pickled-machine": tk.TsetlinClassifier(**small),
        "pickled-composite": tk.CompositeClassifier(members),
    }.items():
        path = FOLDER / f"{name}.pickle"
        path.write_bytes(pickle.dumps(model.fit(X, y), protocol=5))
        unpickled = pickle.loads(path.read_bytes())
        if name != "pickled-composite":
            record(name, model, X[:8])
            unpickled.save(FOLDER / f"{name}.tsetlin")
            continue
        record(name, model, X, y=y.tolist())
        for member, pipeline in unpickled.named_estimators_.items():
            pipeline[-1].save(FOLDER / f"{name}-{member}.tsetlin")
            steps = pickle.dumps(pipeline.steps[:-1], protocol=5)
            (FOLDER / f"{name}-{member}.steps.pickle").write_bytes(steps)


if __name__ == "__main__":
    assert tk.__version__ == "0.1.0"
    for write in (columns, text, dates, notations, matrices, pickles):
        write()
