"""Noisy XOR beside pyTsetlinMachine: a tiny model must not pay for the machinery."""

from collections.abc import Iterator
from statistics import mean, median

from harness.jobs import OURS, Job
from harness.measuring import measure
from harness.targets import Target

SETTINGS = {"n_clauses": 10, "T": 15, "s": 3.9, "boost": False, "weighted": False}


def run() -> Iterator[Target]:
    job = Job("TsetlinClassifier", SETTINGS, epochs=(200,), data="noisy_xor")
    ours, peer = (
        [measure(job.but(library=library, seed=seed)) for seed in range(3)]
        for library in (OURS, "pyTsetlinMachine")
    )
    ratio = median(run.fit_s for run in peer) / median(run.fit_s for run in ours)
    yield Target("training, times as fast", ratio, at_least=2)
    # An odd run ends some points short. The peer takes no seed, so its runs differ only in time.
    lead = mean(run.score for run in ours) - mean(run.score for run in peer)
    yield Target("points of accuracy ahead", lead, at_least=-2)
