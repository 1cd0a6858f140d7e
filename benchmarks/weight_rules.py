"""What the weight floor, the learnt threshold and selection on mistakes do to accuracy."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from harness.data import mnist
from harness.targets import Target
from tables import baselines, cross_validate, machine

from tsetlinkit import TsetlinClassifier

VARIANTS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "weight_floor=0": {"weight_floor": 0},
    "weight_floor=None": {"weight_floor": None},
    "learn_threshold": {"learn_threshold": True},
    "both, floor 0": {"weight_floor": 0, "learn_threshold": True},
    "both, no floor": {"weight_floor": None, "learn_threshold": True},
    "mistakes only": {"selection": "mistakes"},
}


def run() -> Iterator[Target]:
    """There is no target here; the figures go into docs/performance.md."""
    (train, test), results = mnist(), {}
    for variant, parameters in VARIANTS.items():
        model = TsetlinClassifier(500, T=1250, s=10, n_epochs=10, random_state=0, n_jobs=-1)
        model.set_params(**parameters).fit(*train)
        tables = pd.Series(
            {
                name: cross_validate(name, target, machine(**parameters)).score
                for name, target in baselines().target.items()
            }
        )
        results[variant] = {
            **tables,
            "mean of the tables": tables.mean(),
            "MNIST": model.score(*test),
            "MNIST, weights of 0": (model.weights_ == 0).mean(),
            "MNIST, weights below 0": (model.weights_ < 0).mean(),
        }
    print(pd.DataFrame(results).round(4).to_string())
    yield from ()
