"""What new rows are compared with: a reference, the model's profile, or its literals' shares."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._data.profile import (
    N_BINS,
    Input,
    Inputs,
    commonest,
    digest_of,
    equal_groups,
    profile_of,
)
from tsetlinkit._model.model import Model
from tsetlinkit._model.profile import Histogram, Profile

CURE = "Give rows like those of training as the reference (--reference)"
_ROWS_IF_UNKNOWN = 1000


class Baseline(NamedTuple):
    profile: Profile
    source: str
    """Either "training" or "reference"."""
    notes: tuple[str, ...] = ()
    is_counted: bool = True
    """Else only its shares are known, and the number of its rows is a guess."""


def baseline_of(estimator: Any, reference: Table | None) -> Baseline | None:
    """None if the model says nothing of its training rows, or reads images."""
    model: Model = estimator._model
    if reference is not None:
        if not (profile := profile_of(estimator, reference)):
            return None
        absent = {at for at in profile.columns if reference.name(at) in reference.absent}
        given = {at: one for at, one in profile.columns.items() if at not in absent}
        return Baseline(replace(profile, columns=given), "reference")
    if profile := model.profile:
        if profile.predictions and profile.predictions.digest != digest_of(model):
            note = f"The rules have changed since training, so the score is not compared. {CURE}."
            return Baseline(replace(profile, predictions=None), "training", (note,))
        return Baseline(profile, "training")
    if model.image or model.literal_frequencies is None:
        return None
    columns = {
        one.position: _from_frequencies(model, one)
        for one in Inputs(model).watched()
        if one.column.kind != "word" and one.column.n_value_bits
    }
    note = (
        "This model keeps no profile of its training rows, only how often each condition held. "
        f"That leaves out the score and free text, and weights may have shaped it. {CURE} for all."
    )
    return Baseline(Profile(columns), "training", (note,), is_counted=False) if columns else None


def _from_frequencies(model: Model, one: Input) -> Histogram:
    assert model.literal_frequencies is not None
    column, n_rows = one.column, _n_rows(model)
    own = model.literal_frequencies[one.first_bit : one.first_bit + column.n_bits] * n_rows
    n_empty = own[-1] if column.has_missing else 0.0
    true = own[: column.n_value_bits] - n_empty * column.filled_bits
    if column.kind == "category":
        named = column.named_categories
        kept = commonest(true[: len(named)])
        counts = np.array([*true[kept], n_rows - n_empty - true[kept].sum(), n_empty])
        n_outside = max(0, round(n_rows - n_empty - true[: len(named)].sum(), 6))
        return Histogram((), tuple(named[at] for at in kept), _whole(counts), n_outside)
    counts = np.maximum(-np.diff([n_rows - n_empty, *true, 0]), 0)
    starts = equal_groups(counts, N_BINS) if len(counts) > N_BINS else np.arange(len(counts))
    cuts = np.array(column.thresholds or (0.0,))[starts[1:] - 1]
    return Histogram(tuple(cuts.tolist()), (), _whole([*np.add.reduceat(counts, starts), n_empty]))


def _whole(counts: Any) -> tuple[float, ...]:
    return tuple(np.maximum(np.round(counts), 0).tolist())


def _n_rows(model: Model) -> int:
    """Of training. It decides only how large a difference may be chance."""
    if model.support:
        return int(model.support.rows[-1])
    sizes = (column.range.n for column in model.columns if column.range)
    return max(sizes, default=_ROWS_IF_UNKNOWN)
