"""Iris in 16 bits, with the set-up of the second paper."""

from collections.abc import Iterator

import numpy as np
from harness.data import bits_and_labels
from harness.targets import Target

from tsetlinkit._reproduce.perceptron import iris


def run() -> Iterator[Target]:
    scores = iris.scores(iris.classifier, *bits_and_labels("BinaryIrisData.txt"), n_splits=100)
    print(f"standard deviation over the splits {np.std(scores):.1f}")
    yield Target("mean test accuracy", np.mean(scores), at_least=93)
