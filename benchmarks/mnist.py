"""Speed, accuracy and memory on binarized MNIST beside pyTsetlinMachine, on one thread."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from common import HERE, Target


def measure(python: Path | str, library: str) -> dict[str, float]:
    output = subprocess.check_output(
        [python, HERE / "mnist_worker.py", library], env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    result = json.loads(output)
    print(f"{library:18}" + "  ".join(f"{name} {value:.4g}" for name, value in result.items()))
    return result


def run() -> Iterator[Target]:
    ours = measure(sys.executable, "tsetlinkit")
    peer = measure(HERE / ".peers" / "bin" / "python", "pyTsetlinMachine")
    yield Target("training, times as fast", peer["fit_s"] / ours["fit_s"], at_least=12)
    yield Target("prediction, times as fast", peer["predict_s"] / ours["predict_s"], at_least=40)
    yield Target("accuracy, points ahead", ours["accuracy"] - peer["accuracy"], at_least=-0.3)
    yield Target("peak MB above imports and data", ours["peak_mb"], at_most=150)
