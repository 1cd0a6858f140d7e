"""Time and memory of an epoch on MNIST at ten times the rows, the clauses and the columns."""

from collections.abc import Iterator

from harness.measuring import measure
from harness.targets import Target
from machines import WEIGHTED

USUAL = WEIGHTED.but(threads=-1, predictions=3)
TENFOLD = {
    "rows": USUAL.but(data_options={"copies": (10, 1)}),
    # With T, so that each clause is selected for feedback as often as before.
    "clauses": USUAL.but(settings=USUAL.settings | {"n_clauses": 20_000, "T": 50_000}),
    "columns": USUAL.but(data_options={"copies": (1, 10)}),
}
LINEAR = 15
"""Ten, with a margin for caches."""


def run() -> Iterator[Target]:
    usual = measure(USUAL)
    for what, job in TENFOLD.items():
        large = measure(job)
        for title, ratio in {
            "training time": large.fit_s / usual.fit_s,
            "prediction time": large.predict_s / usual.predict_s,
            "memory": large.added_mb / usual.added_mb,
        }.items():
            yield Target(f"ten times the {what}, growth in {title}", ratio, at_most=LINEAR)
