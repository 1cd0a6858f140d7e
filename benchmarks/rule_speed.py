"""The time of a rule model beside LightGBM's, on one thread; and how it grows with the rows."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from common import HERE, Target
from tables import path_of


def measure(python: Path | str, *words: object) -> dict[str, float]:
    result = json.loads(
        subprocess.check_output([python, HERE / "rule_worker.py", *map(str, words)])
    )
    print(words[0], Path(str(words[1])).name, "{seconds:.2f} s, {peak_mb:.0f} MB".format(**result))
    return result


def run() -> Iterator[Target]:
    adult, titanic = (path_of("adult"), "income"), (path_of("titanic"), "survived")
    peer = measure(HERE / ".peers" / "bin" / "python", "lightgbm", *adult)["seconds"]
    for model, limit in ("default", 3), ("unlimited", 5):
        ratio = measure(sys.executable, model, *adult)["seconds"] / peer
        yield Target(f"{model} on adult, times LightGBM's time", ratio, at_most=limit)
    yield Target(
        "seconds on titanic", measure(sys.executable, "default", *titanic)["seconds"], at_most=1
    )
    for model in ("default", "unlimited"):
        small, large = (measure(sys.executable, model, n_rows) for n_rows in (100_000, 1_000_000))
        yield Target(f"{model}, peak MB on a million rows", large["peak_mb"], at_most=2000)
        # Ten times the rows, with a margin for caches.
        yield Target(f"{model}, growth in time", large["seconds"] / small["seconds"], at_most=15)
