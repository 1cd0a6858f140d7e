"""What a second thread gains, with many banks of clauses and with only one or two.

Two virtual cores may at times share a real one. So short runs alternate, beside a control that
needs no cooperation: two fits of one thread each, at the same time.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from harness import data
from harness.jobs import Job
from harness.libraries import Tsetlinkit, seconds
from harness.targets import Target
from machines import CLASSIC, WEIGHTED

LARGE = {"n_clauses": 10_000, "T": 12_500, "s": 10.0}

MODELS = {
    "classic": (CLASSIC.but(epochs=(3,)), 1.8),
    "weighted": (WEIGHTED.but(epochs=(3,)), 1.8),
    "two classes": (
        Job("TsetlinClassifier", LARGE, data_options={"target": "parity"}, rows=10_000),
        1.5,
    ),
    "regression": (Job("TsetlinRegressor", LARGE, data_options={"target": "quantity"}), 1.5),
    "coalesced": (Job("CoalescedTsetlinClassifier", LARGE, rows=5000), 1.5),
}
N_ROUNDS = 5


def gains(job: Job) -> tuple[float, float]:
    X, y = (part[: job.rows] for part in data.mnist(**job.data_options)[0])

    def fit(threads: int) -> float:
        return Tsetlinkit(job.but(threads=threads)).train(X, y, job.epochs[-1])

    return median_gains(fit)


def median_gains(fit: Callable[[int], float]) -> tuple[float, float]:
    """Ours and the control's. `fit` takes the threads, and gives the seconds."""
    rounds = []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(N_ROUNDS):
            one, two, both = fit(1), fit(2), seconds(lambda: list(pool.map(fit, (1, 1))))
            print(f"    one thread {one:.2f} s, two {two:.2f} s, two fits at once {both:.2f} s")
            rounds.append((one / two, 2 * one / both))
    ours, control = map(median, zip(*rounds, strict=True))
    return ours, control


def run() -> Iterator[Target]:
    for name, (job, at_least) in MODELS.items():
        ours, control = gains(job)
        print(f"{name}: the control gains {control:.2f}")
        yield Target(f"{name}, gain from the second thread", ours, at_least=at_least)
