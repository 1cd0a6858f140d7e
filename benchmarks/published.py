"""Test accuracy at the last epoch with published settings, on every core. Each is a benchmark."""

from collections.abc import Iterator
from statistics import mean

from harness.jobs import Job, each_epoch
from harness.measuring import measure
from harness.targets import Target
from machines import COALESCED, CONVOLUTION, FUZZY, IMAGES, WEIGHTED

WEIGHTED_IN_FULL = WEIGHTED.but(epochs=each_epoch(60), threads=-1)
FUZZY_IN_FULL = FUZZY.but(epochs=each_epoch(50), threads=-1)
_THIRTY_EPOCHS = {"epochs": (1, 5, 10, 20, 30), "threads": -1}


def accuracy(job: Job, at_least: float) -> Iterator[Target]:
    yield Target("test accuracy at the last epoch", measure(job).score, at_least=at_least)


def mean_accuracy(job: Job, at_least: float) -> Iterator[Target]:
    """Where seeds differ by more than the distance to the target."""
    scores = [measure(job.but(seed=seed)).score for seed in range(3)]
    yield Target("mean test accuracy at the last epoch", mean(scores), at_least=at_least)


def weighted() -> Iterator[Target]:
    return mean_accuracy(WEIGHTED_IN_FULL, 98.0)


def convolution() -> Iterator[Target]:
    return accuracy(CONVOLUTION.but(**_THIRTY_EPOCHS), 99.0)


def coalesced() -> Iterator[Target]:
    """The paper's epochs are unknown, so this takes as many as the other convolutions."""
    settings = COALESCED.settings | {"patch_shape": (10, 10)}
    return accuracy(COALESCED.but(settings=settings, data_options=IMAGES, **_THIRTY_EPOCHS), 98.8)


def fuzzy() -> Iterator[Target]:
    return accuracy(FUZZY_IN_FULL, 97.4)


def fashion() -> Iterator[Target]:
    settings = CONVOLUTION.settings | {"images": "adaptive"}
    job = CONVOLUTION.but(settings=settings, data="fashion_mnist", data_options={})
    return mean_accuracy(job.but(**_THIRTY_EPOCHS), 89.8)


def xor_2d() -> Iterator[Target]:
    settings = {"n_clauses": 40, "T": 60, "s": 3.9, "boost": False, "weighted": False}
    settings["patch_shape"] = 2, 2
    job = Job("TsetlinClassifier", settings, (1, 5000), "noisy_xor_2d", threads=-1)
    return mean_accuracy(job, 99.5)
