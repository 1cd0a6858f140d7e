"""What a second thread gains a large model that has only one or two banks of clauses."""

from collections.abc import Iterator

from harness.jobs import Job
from harness.measuring import measure
from harness.targets import Target

LARGE = {"n_clauses": 10_000, "T": 12_500, "s": 10.0}
MODELS = {
    "two classes": Job("TsetlinClassifier", LARGE, data_options={"target": "parity"}),
    "regression": Job("TsetlinRegressor", LARGE, data_options={"target": "quantity"}),
    "coalesced": Job("CoalescedTsetlinClassifier", LARGE),
}


def run() -> Iterator[Target]:
    for name, job in MODELS.items():
        one, two = (measure(job.but(rows=30_000, threads=n)) for n in (1, 2))
        yield Target(f"{name}, gain from the second thread", one.fit_s / two.fit_s, at_least=1.5)
        yield Target(f"{name}, change in the score", abs(one.score - two.score), at_most=0)
