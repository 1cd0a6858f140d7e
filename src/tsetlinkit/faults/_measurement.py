"""The score of a machine over a grid of faults."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base import stream
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import Legal, one_of, whole
from tsetlinkit._estimators.parameters import LEGAL, seed_of
from tsetlinkit._model.calibration import Calibration
from tsetlinkit.faults._injection import RATE, STUCK_AT, check_machine, inject, untrained

TIMINGS = ("before", "after")


def measure(
    model: Any,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    rates: Any = (0.001, 0.01, 0.1, 0.5),
    n_clauses: Any = None,
    stuck_at: Any = (0, 1),
    when: Any = TIMINGS,
    n_seeds: int = 5,
    random_state: Any = None,
) -> pd.DataFrame:
    """Train machines with the parameters of `model`, with and without faults, and score them.

    `rates`, `n_clauses`, `stuck_at` and `when` ("before" or "after" training) each take a value or
    a list. There is a row for each combination and seed, with `n_faults`, the `score` on the test
    rows, the `sound_score` of that seed's machine without faults, and the share of predictions
    that `changed` from it.
    """
    check_machine(model)
    sizes = _listed("n_clauses", model.n_clauses if n_clauses is None else n_clauses)
    grid = list(
        product(_listed("stuck_at", stuck_at), _listed("when", when), _listed("rates", rates))
    )
    whole(1).check("n_seeds", n_seeds)
    LEGAL["random_state"].check("random_state", random_state)
    root, rows = seed_of(random_state), []
    for size, seed in product(sizes, range(n_seeds)):
        own_seed = int(stream.derive(root, seed))
        blank = copy(model).set_params(n_clauses=size, random_state=own_seed, warm_start=True)
        blank = untrained(blank, X, y)
        # No probability is asked for, so claim some evidence and spare the calibration's twins.
        blank._adopt(replace(blank._model, calibration=Calibration(1.0, n_rows=1)))
        found = _trials(blank, grid, (X, y), (X_test, y_test), own_seed)
        rows += [{"n_clauses": size, "seed": seed} | row for row in found]
    return pd.DataFrame(rows)


def _trials(
    blank: Any, grid: list[Any], training: tuple[Any, Any], test: tuple[Any, Any], seed: int
) -> Iterator[dict[str, Any]]:
    sound = copy(blank).fit(*training)
    sound_score, expected = sound.score(*test), sound.predict(test[0])
    for stuck_at, when, rate in grid:
        start = blank if when == "before" else sound
        faulty = inject(start, rate, stuck_at=stuck_at, random_state=seed)
        if when == "before":
            faulty.fit(*training)
        stuck, differs = faulty._machine.stuck, faulty.predict(test[0]) != expected
        yield {
            "stuck_at": stuck_at,
            "when": when,
            "rate": float(rate),
            "n_faults": 0 if stuck is None else np.count_nonzero(stuck),
            "score": faulty.score(*test),
            "sound_score": sound_score,
            "changed": differs.reshape(len(differs), -1).any(axis=1).mean(),
        }


_LEGAL: dict[str, Legal] = {
    "n_clauses": LEGAL["n_clauses"],
    "rates": RATE,
    "stuck_at": STUCK_AT,
    "when": one_of(*TIMINGS),
}


def _listed(name: str, given: Any) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if is_list else [given]
    if not values:
        raise InputError(f"{name} is empty, so there is nothing to measure. Give at least one.")
    for value in values:
        _LEGAL[name].check(f"Each of {name}" if is_list else name, value)
    return list(dict.fromkeys(values))
