"""Convolution on one thread beside pyTsetlinMachine, which needs minutes an epoch."""

from collections.abc import Iterator

from harness.jobs import Job
from harness.measuring import measure
from harness.targets import Target, faster_prediction, faster_training
from machines import CONVOLUTION


def run() -> Iterator[Target]:
    return compare(CONVOLUTION.but(test_rows=1000), 60)


def subset() -> Iterator[Target]:
    """Our slowest phase: on the first rows, nearly every clause changes on every row."""
    return compare(CONVOLUTION.but(rows=4000, test_rows=1000), 30)


def compare(job: Job, times: float) -> Iterator[Target]:
    ours, peer = measure(job.but(predictions=5)), measure(job.but(library="pyTsetlinMachine"))
    yield from faster_training("training", ours, peer, times, noise=2)  # of 1,000 test rows
    yield faster_prediction("prediction", ours, peer, 60)
