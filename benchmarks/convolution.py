"""Convolution on one thread beside pyTsetlinMachine, on a subset: it needs minutes an epoch."""

from collections.abc import Iterator

from harness.measuring import measure
from harness.targets import Target, faster_prediction, faster_training
from machines import CONVOLUTION


def run() -> Iterator[Target]:
    job = CONVOLUTION.but(rows=4000, test_rows=1000)
    ours, peer = measure(job.but(predictions=5)), measure(job.but(library="pyTsetlinMachine"))
    yield from faster_training("training", ours, peer, 60, noise=2)  # of 1,000 test rows
    yield faster_prediction("prediction", ours, peer, 60)
