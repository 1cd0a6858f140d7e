"""Measure one library on MNIST, in a process of its own, and print the result as JSON."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from common import mnist

CLAUSES, T, S, EPOCHS = 2000, 50, 10.0, 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def megabytes(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


if sys.argv[1] == "tsetlinkit":
    from tsetlinkit import TsetlinClassifier

    model = TsetlinClassifier(CLAUSES, T=T, s=S, weighted=False, n_epochs=EPOCHS, random_state=0)
    fit_options = {}
else:
    from pyTsetlinMachine.tm import MultiClassTsetlinMachine

    model = MultiClassTsetlinMachine(CLAUSES, T, S)
    fit_options = {"epochs": EPOCHS}

(X, y), (X_test, y_test) = mnist("train"), mnist("test")
Path("/proc/self/clear_refs").write_text("5")  # restarts the peak from the present size
before = megabytes("VmRSS")
result = {
    "fit_s": seconds(lambda: model.fit(X, y, **fit_options)),
    "predict_s": median(seconds(lambda: model.predict(X_test)) for _ in range(5)),
    "accuracy": 100 * float((model.predict(X_test) == y_test).mean()),
    "peak_mb": megabytes("VmHWM") - before,
}
print(json.dumps(result))
