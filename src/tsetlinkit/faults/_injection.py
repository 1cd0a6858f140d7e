"""A copy of a machine in which some automata are stuck."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import real, whole
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.parameters import LEGAL, seed_of
from tsetlinkit._machines.families import check_fits
from tsetlinkit._model.automata import Machine

RATE = real("from 0 to 1", lambda rate: 0 <= rate <= 1)
STUCK_AT = whole(0, 1)


def inject(
    model: Any,
    rate: float,
    *,
    stuck_at: int,
    X: Any = None,
    y: Any = None,
    random_state: Any = None,
) -> Any:
    """A copy of a machine with faults in this share of its automata, drawn at random.

    An automaton stuck at 0 never includes its literal, and one stuck at 1 always does. A rate above
    0 gives at least one fault. The copy has `warm_start` on, so `fit` trains it with its faults.

    A model that is not fitted needs its training X and y, which set the number of automata. They
    are not trained on.
    """
    check_machine(model)
    RATE.check("rate", rate)
    STUCK_AT.check("stuck_at", stuck_at)
    LEGAL["random_state"].check("random_state", random_state)
    if not model.__sklearn_is_fitted__():
        if X is None or y is None:
            raise InputError(
                "The model is not fitted, so it has no automata yet. Fit it first, or for faults "
                "before training pass the training X and y."
            )
        faulty = untrained(model, X, y)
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


def check_machine(model: Any) -> None:
    if not isinstance(model, MachineEstimator):
        raise InputError(
            f"A {type(model).__name__} has no automata of its own. Pass a Tsetlin machine: from a "
            "Pipeline its last step, from a composite one of its estimators_."
        )


def untrained(model: MachineEstimator, X: Any, y: Any) -> MachineEstimator:
    """A copy with the state that `fit` would start from."""
    family, table = model._checked_family(resume=False), as_table(X)
    task, y = model._target_reader(y).read(y, table.shape[0])
    y_range = float(y.min()), float(y.max())
    booleanizer, start = model._start(family, task, table, y_range, resume=False)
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
