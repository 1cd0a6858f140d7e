"""From what was passed to `fit`, to a starting state and weighted samples."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.encoders import default_encoder
from tsetlinkit._booleanize.table import Table
from tsetlinkit._booleanize.windows import window_of
from tsetlinkit._data.targets import class_factors
from tsetlinkit._fitted.state import FittedMachine
from tsetlinkit._model.automata import Machine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.columns import ONE_BIT_KINDS
from tsetlinkit._model.missing_values import as_trained
from tsetlinkit._model.target import Target
from tsetlinkit._training.families import Family
from tsetlinkit._training.memory import check_fits
from tsetlinkit._training.parameters import seed_of

_SMALL_FIRST_BATCH = 10
_MOST_VISITS = 1000


def counted_rows(table: Table, weights: NDArray[np.float64]) -> Table:
    return table if weights.all() else table.take(np.flatnonzero(weights))


def fitted_booleanizer(given: Encoder | None, table: Table, patch_shape: Any = None) -> Any:
    booleanizer = deepcopy(given) or default_encoder(table, patch_shape)
    if not booleanizer.__sklearn_is_fitted__():
        return booleanizer.fit(table)
    if isinstance(booleanizer, Booleanizer):  # a rule model's has bits that only its rules need
        booleanizer._adopt(as_trained(booleanizer._columns), named=bool(booleanizer._trained_names))
    return booleanizer


def untrained(
    family: Family, booleanizer: Encoder, target: Target, machine: Machine, seed: int | None = None
) -> FittedMachine:
    # Votes settle near T * (2p - 1), and this scale gives a softmax the same slope at p = 1/2.
    is_lead = target.multilabel or len(machine.weights) == 1
    calibration = Calibration((2 if is_lead else 1) / family.learning(machine).T)
    return FittedMachine(
        booleanizer=booleanizer,
        target=target,
        seed=seed_of(family.parameters["random_state"]) if seed is None else seed,
        machine=replace(machine, regression=target.classes is None),
        calibration=calibration,
        class_totals=np.zeros(1 if target.classes is None else len(target.classes)),
    )


def blank(
    family: Family, table: Table, target: Target, fitted: Encoder | None = None
) -> FittedMachine:
    parameters = family.parameters
    patch_shape, seed = parameters.get("patch_shape"), seed_of(parameters["random_state"])
    if sparse.issparse(table.matrix) and patch_shape is None:
        # Each column is a bit or more, and a million of them take a while to describe.
        check_fits(family.blank(target, table.shape[1], None, seed), 1)
    booleanizer = fitted or fitted_booleanizer(parameters["booleanizer"], table, patch_shape)
    patches = None if patch_shape is None else booleanizer._patches(patch_shape)
    machine = family.blank(target, booleanizer._n_bits, patches, seed)
    return untrained(family, booleanizer, target, machine, seed)


def check_can_start(family: Family) -> None:
    if family.parameters.get("freeze_automata"):
        raise InputError(
            "freeze_automata=True would keep every clause of a new machine empty. Fit first, "
            "then set it with warm_start=True; or start from from_arrays or from_rules."
        )


def check_resumable(family: Family, fitted: FittedMachine) -> None:
    for name, built in family.structure(fitted.machine).items():
        if (wanted := family.parameters[name]) is not None:
            check_unchanged(name, built, wanted)
    patches, wanted = fitted.machine.matching.patches, family.parameters.get("patch_shape")
    built = patches and (patches.window_height, patches.window_width)
    # A signal is an image of one row.
    if built != (wanted and (1, *window_of(wanted))[-2:]):
        is_signal = built and built[0] == 1 and wanted and len(window_of(wanted)) == 1
        check_unchanged("patch_shape", built[1] if built and is_signal else built, wanted)


def check_unchanged(name: str, built: object, wanted: object) -> None:
    if wanted != built:
        raise InputError(
            f"The model was built with {name}={built} and cannot train on with {wanted}. "
            "Change it back, or fit a new model."
        )


def warn_if_bits_were_guessed(given: Encoder | None, fitted: FittedMachine, n_rows: int) -> None:
    if n_rows >= _SMALL_FIRST_BATCH or (given is not None and given.__sklearn_is_fitted__()):
        return
    if fitted.booleanizer._image_shape is not None:
        return
    if any(column.kind not in ONE_BIT_KINDS for column in fitted.booleanizer._columns):
        warn(
            f"Thresholds and categories are fixed for good from this first batch of {n_rows}. "
            "Start with more rows, or pass booleanizer=Booleanizer().fit(sample)."
        )


def weighed(
    family: Family,
    start: FittedMachine,
    labels: NDArray[Any],
    weights: NDArray[np.float64],
    counts: NDArray[np.int64] | None = None,
) -> tuple[FittedMachine, NDArray[np.float64]]:
    """The state with the weights counted in, and the visits. A row may stand for `counts` rows."""
    totals, classes = start.class_totals, start.target.classes
    if classes is not None and not start.target.multilabel:
        summed = weights if counts is None else weights * counts
        totals = totals + np.bincount(labels, summed, len(classes))
        factors = class_factors(family.parameters.get("class_weight"), classes, totals)
        weights = weights * factors[labels]
    if not weights.any():
        raise InputError("class_weight leaves every row with zero weight. Raise it for some class.")
    largest = weights.max()
    shares, sizes = weights[weights > 0] / largest, None if counts is None else counts[weights > 0]
    mean = float(np.average(shares, weights=sizes) * largest)  # exact if all are equal
    unit = start.weight_unit or mean
    if mean > _MOST_VISITS * unit:
        raise InputError(
            f"These weights average {mean / unit:.3g} times those of the first batch, so each row "
            "would be visited that often. Keep all batches on one scale."
        )
    return start.changed(class_totals=totals, weight_unit=unit), weights / unit
