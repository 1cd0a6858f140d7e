"""A copy of a machine in which some automata are stuck, and its score over a grid of faults."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base import stream
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import FRACTION, check_parameters, one_of, whole
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.parameters import LEGAL, seed_of
from tsetlinkit._machines.families import check_fits
from tsetlinkit._machines.initial import blank, check_can_start
from tsetlinkit._model.automata import Machine
from tsetlinkit._model.calibration import Calibration

_LEGAL = LEGAL | {
    "rate": FRACTION,
    "stuck_at": whole(0, 1),
    "when": one_of("before", "after"),
    "n_seeds": whole(1),
}


def inject(
    model: Any,
    rate: float,
    *,
    stuck_at: int,
    X: Any = None,
    y: Any = None,
    random_state: Any = None,
) -> Any:
    """A copy of a machine with faults in this fraction of its automata, drawn at random.

    An automaton stuck at 0 never includes its literal, and one stuck at 1 always does. A rate above
    0 gives at least one fault. The copy has `warm_start` on, so `fit` trains it with its faults.

    A model that is not fitted needs its training X and y, which set the number of automata. They
    are not trained on.
    """
    _check_machine(model)
    check_parameters(_LEGAL, {"rate": rate, "stuck_at": stuck_at, "random_state": random_state})
    if not model.__sklearn_is_fitted__():
        if X is None or y is None:
            raise InputError(
                "The model is not fitted, so it has no automata yet. Fit it first, or for faults "
                "before training pass the training X and y."
            )
        faulty = _untrained(model, X, y)
    elif X is not None or y is not None:
        raise InputError(
            "The model is fitted, so X and y have no use. Leave them out, or for faults before "
            "training pass sklearn.base.clone(model)."
        )
    else:
        faulty = copy(model)
    training = faulty._model.require_training()
    machine = _with_faults(training.machine, rate, stuck_at, seed_of(random_state))
    state = faulty._model.with_training(
        replace(training, machine=machine), faulty._engine().clauses(machine)
    )
    return faulty._adopt(state).set_params(warm_start=True)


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
    when: Any = ("before", "after"),
    n_seeds: int = 5,
    random_state: Any = None,
) -> pd.DataFrame:
    """Train machines with the parameters of `model`, with and without faults, and score them.

    `rates`, `n_clauses`, `stuck_at` and `when` ("before" or "after" training) each take a value or
    a list. There is a row for each combination and seed, with `n_faults`, the `score` on the test
    rows, the `sound_score` of that seed's machine without faults, and the fraction of predictions
    that `changed` from it.
    """
    _check_machine(model)
    sizes = _listed("n_clauses", model.n_clauses if n_clauses is None else n_clauses)
    grid = list(
        product(_listed("stuck_at", stuck_at), _listed("when", when), _listed("rates", rates))
    )
    check_parameters(_LEGAL, {"n_seeds": n_seeds, "random_state": random_state})
    root, rows = seed_of(random_state), []
    for size, seed in product(sizes, range(n_seeds)):
        own_seed = int(stream.derive(root, seed))
        blank = copy(model).set_params(n_clauses=size, random_state=own_seed, warm_start=True)
        blank = _untrained(blank, X, y)
        # No probability is asked for, so claim some evidence and spare the calibration's fits.
        blank._adopt(replace(blank._model, calibration=Calibration(1.0, n_rows=1)))
        sound = copy(blank).fit(X, y)
        sound_score, expected = sound.score(X_test, y_test), sound.predict(X_test)
        for value, timing, rate in grid:
            start = blank if timing == "before" else sound
            faulty = inject(start, rate, stuck_at=value, random_state=own_seed)
            if timing == "before":
                faulty.fit(X, y)
            stuck, differs = faulty._model.machine.stuck, faulty.predict(X_test) != expected
            row = {
                "n_clauses": size,
                "seed": seed,
                "stuck_at": value,
                "when": timing,
                "rate": float(rate),
                "n_faults": 0 if stuck is None else np.count_nonzero(stuck),
                "score": faulty.score(X_test, y_test),
                "sound_score": sound_score,
                "changed": differs.reshape(len(differs), -1).any(axis=1).mean(),
            }
            rows.append(row)
    return pd.DataFrame(rows)


def _check_machine(model: Any) -> None:
    if not isinstance(model, MachineEstimator):
        raise InputError(
            f"A {type(model).__name__} has no automata of its own. Pass a Tsetlin machine: from a "
            "Pipeline its last step, from a composite one of its estimators_."
        )


def _untrained(model: MachineEstimator, X: Any, y: Any) -> MachineEstimator:
    """A copy with the state that `fit` would start from."""
    check_can_start(family := model._family())
    dataset = model._dataset(as_table(X), y, None, model._target_reader(y))
    booleanizer, start = blank(family, dataset, seed_of(model.random_state))
    return copy(model)._adopt(start, booleanizer)


def _with_faults(machine: Machine, rate: float, stuck_at: int, seed: int) -> Machine:
    check_fits(machine, 3)
    stuck = np.zeros(machine.states.shape, bool) if machine.stuck is None else machine.stuck.copy()
    taken = np.flatnonzero(stuck)
    n_faults, n_sound = max(round(rate * stuck.size), int(rate > 0)), stuck.size - len(taken)
    if n_faults > n_sound:
        raise InputError(
            f"rate={rate} asks for {n_faults:,} more faults, but only {n_sound:,} automata are not "
            "stuck yet. Lower it, or start from the model without faults."
        )
    if not n_faults:
        return machine
    ranks = np.random.default_rng(seed).choice(n_sound, n_faults, replace=False, shuffle=False)
    # From a rank among the sound automata to a place among all.
    places = ranks + np.searchsorted(taken - np.arange(len(taken)), ranks, side="right")
    faulty = machine.copy()
    faulty.states.flat[places] = stuck_at * (2 * machine.n_states - 1)
    stuck.flat[places] = True
    return replace(faulty, stuck=stuck)


def _listed(name: str, given: Any) -> list[Any]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(given) if is_list else [given]
    if not values:
        raise InputError(f"{name} is empty, so there is nothing to measure. Give at least one.")
    for value in values:
        _LEGAL["rate" if name == "rates" else name].check(
            f"Each of {name}" if is_list else name, value
        )
    return list(dict.fromkeys(values))
