"""How much each input column matters: on some rows, or told from the model alone."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, Bits, empty_words, pack
from tsetlinkit._base.errors import warn
from tsetlinkit._booleanize.inputs import row_chunks
from tsetlinkit._data.support import literal_frequencies
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain.methods import attribution_of
from tsetlinkit._model.columns import Column, bit_columns, first_bits
from tsetlinkit._model.model import Model

_WORK = 20_000_000
"""Rows times literals."""
_FEWEST_ROWS, _MOST_DRAWN_ROWS = 100, 2000


def importance(model: Model, engine: Engine, bits: AnyBits) -> pd.Series:
    """The mean absolute contributions, largest first. The rows are their own reference."""
    patches = model.clauses.patches
    if len(bits) == 1 and model.clauses.is_plain:
        warn("importance compares the rows of X, so for one row it is all zeros. Use explain.")
    n_patches = math.prod(patches.positions) if patches else 1
    affordable = _WORK // (len(model.clauses.literals.items) * n_patches + len(model.input_names))
    step = max(1, len(bits) // max(affordable, _FEWEST_ROWS))
    attribution = attribution_of(model, engine, literal_frequencies(bits))
    sizes = attribution.mean_sizes(bits.take(slice(None, None, step)))
    named = pd.Series(sizes, model.input_names, name="importance")
    return named.sort_values(ascending=False, kind="stable")


def feature_importances(model: Model, engine: Engine) -> NDArray[np.float64]:
    """The same on rows like those of training, as fractions. All are 0 if there is no rule."""
    frequencies = model.literal_frequencies
    if frequencies is None or model.clauses.patches:
        raise AttributeError(
            "A convolutional or untrained machine has no feature_importances_. Use importance."
        )
    affordable = _WORK // (len(model.clauses.literals.items) + len(frequencies))
    rows = _drawn(model.columns, frequencies, min(max(affordable, _FEWEST_ROWS), _MOST_DRAWN_ROWS))
    sizes = attribution_of(model, engine, frequencies).mean_sizes(rows)
    return np.asarray(sizes / (sizes.sum() or 1), dtype=np.float64)


def _drawn(columns: Sequence[Column], frequencies: NDArray[np.float64], n_rows: int) -> Bits:
    """Rows like those of training, with each column drawn on its own.

    A cell is a number from 0 to 1, and each of its bits is true on a stretch of those.
    """
    true, false = np.split(frequencies, 2)
    firsts, starts = first_bits(columns), np.zeros(len(true))
    for column, first, end in zip(columns, firsts, firsts[1:], strict=False):
        if column.kind == "category":
            starts[first:end] = np.cumsum(true[first:end]) - true[first:end]
        if column.has_missing:
            starts[end - 1] = 1 - true[end - 1]
    owners, rng = bit_columns(columns), np.random.default_rng(0)
    words, unknown = empty_words(n_rows, len(true)), empty_words(n_rows, len(true))
    for rows in row_chunks(n_rows, len(true)):
        cells = rng.random((len(words[rows]), len(columns)))[:, owners]
        words[rows] = pack((starts <= cells) & (cells < starts + true))
        unknown[rows] = pack(cells >= true + false) & ~words[rows]
    return Bits(words, len(true), unknown)
