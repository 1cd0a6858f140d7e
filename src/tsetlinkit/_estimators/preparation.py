"""From what was passed to `fit`, to a starting state and weighted samples."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.errors import DataWarning, InputError
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.table import Table
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import FittedMachine
from tsetlinkit._estimators.labels import class_factors
from tsetlinkit._estimators.parameters import learning_of, seed_of
from tsetlinkit._estimators.samples import Samples
from tsetlinkit._model.columns import ONE_BIT_KINDS
from tsetlinkit._model.machine import Machine, alternating_polarity
from tsetlinkit._model.target import Target

Parameters = Mapping[str, Any]

_SMALL_FIRST_BATCH = 10
_MOST_VISITS = 1000


def fitted_booleanizer(given: Booleanizer | None, table: Table) -> Booleanizer:
    booleanizer = deepcopy(given) or Booleanizer()
    return booleanizer if booleanizer.__sklearn_is_fitted__() else booleanizer.fit(table)


def untrained(
    parameters: Parameters, booleanizer: Booleanizer, target: Target, machine: Machine
) -> FittedMachine:
    # Votes settle near T * (2p - 1), and this scale gives a softmax the same slope at p = 1/2.
    calibration = Calibration(1 / learning_of(parameters).T)
    seed = seed_of(parameters["random_state"])
    return FittedMachine(
        booleanizer=booleanizer,
        target=target,
        seed=seed,
        machine=machine,
        calibration=calibration,
        class_totals=np.zeros(len(machine.states)),
    )


def blank(parameters: Parameters, table: Table, target: Target) -> FittedMachine:
    if parameters.get("freeze_automata"):
        raise InputError(
            "freeze_automata=True would keep every clause of a new machine empty. Fit first, "
            "then set it with warm_start=True; or start from from_arrays or from_rules."
        )
    booleanizer = fitted_booleanizer(parameters["booleanizer"], table)
    n_bits = sum(column.n_bits for column in booleanizer._columns)
    polarity = alternating_polarity(int(parameters["n_clauses"]))
    if target.classes is None:
        polarity[:] = 1
    n_banks = 1 if target.classes is None else len(target.classes)
    machine = Machine.blank(n_banks, polarity, n_bits, int(parameters["n_states"]))
    return untrained(parameters, booleanizer, target, machine)


def check_resumable(parameters: Parameters, fitted: FittedMachine) -> None:
    for name, built, wanted in [
        ("n_clauses", len(fitted.machine.polarity), parameters["n_clauses"]),
        ("n_states", fitted.machine.n_states, parameters["n_states"]),
    ]:
        if wanted != built:
            raise InputError(
                f"The model was built with {name}={built} and cannot train on with {wanted}. "
                "Change it back, or fit a new model."
            )


def warn_if_bits_were_guessed(
    given: Booleanizer | None, fitted: FittedMachine, n_rows: int
) -> None:
    if n_rows >= _SMALL_FIRST_BATCH or (given is not None and given.__sklearn_is_fitted__()):
        return
    if any(column.kind not in ONE_BIT_KINDS for column in fitted.booleanizer._columns):
        warnings.warn(
            f"Thresholds and categories are fixed for good from this first batch of {n_rows}. "
            "Start with more rows, or pass booleanizer=Booleanizer().fit(sample).",
            DataWarning,
            stacklevel=3,
        )


def weighted_samples(
    start: FittedMachine,
    bits: Bits,
    labels: NDArray[Any],
    weights: NDArray[np.float64],
    class_weight: Any,
) -> tuple[FittedMachine, Samples]:
    """The rows that have any weight, and the state with their weights counted in."""
    totals, classes = start.class_totals, start.target.classes
    if classes is not None:
        totals = totals + np.bincount(labels, weights, len(classes))
        weights = weights * class_factors(class_weight, classes, totals)[labels]
    if not weights.any():
        raise InputError("class_weight leaves every row with zero weight. Raise it for some class.")
    largest = weights.max()
    mean = float((weights[weights > 0] / largest).mean() * largest)  # exact if all are equal
    unit = start.weight_unit or mean
    if mean > _MOST_VISITS * unit:
        raise InputError(
            f"These weights average {mean / unit:.3g} times those of the first batch, so each row "
            "would be visited that often. Keep all batches on one scale."
        )
    samples = Samples(bits, labels, weights / unit)
    if not weights.all():
        samples = samples.take(np.flatnonzero(weights))
    return replace(start, class_totals=totals, weight_unit=unit), samples
