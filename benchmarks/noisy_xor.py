"""Noisy XOR with the published settings, over 100 seeds."""

from collections.abc import Iterator

import numpy as np
from harness.data import noisy_xor
from harness.targets import Target

from tsetlinkit import TsetlinClassifier


def run() -> Iterator[Target]:
    train, test = noisy_xor()
    model = TsetlinClassifier(
        10, T=15, s=3.9, n_states=100, boost=False, weighted=False, n_epochs=200, n_jobs=-1
    )
    scores = 100 * np.array(
        [model.set_params(random_state=seed).fit(*train).score(*test) for seed in range(100)]
    )
    print(f"worst {scores.min():.1f}, standard deviation {scores.std():.1f}")
    yield Target("mean test accuracy", scores.mean(), at_least=98.5)
