"""The columns of a wide sparse matrix among which rules are sought."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import AnyBits, Bits, RaggedArray, SparseBits
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._search.losses import Loss

MOST_COLUMNS = 2000
_COMMON_SHARE = 0.25
"""Of the places. A column that says nothing alone, as in an XOR, matters only if it is common."""
_PRIOR_ROWS = 1.0
_ROWS_AT_ONCE = 4096


def promising(bits: AnyBits, loss: Loss, columns: Sequence[Column]) -> NDArray[np.intp] | None:
    """The columns to search, if not all. Those of numbers always are."""
    if not isinstance(bits, SparseBits) or len(columns) <= MOST_COLUMNS:
        return None
    is_number = np.array([column.kind == "number" for column in columns])
    owners = np.repeat(np.arange(len(columns)), np.diff(first_bits(columns)))
    found = _promising(bits, loss, np.flatnonzero(~is_number[owners]))
    return np.union1d(owners[found], np.flatnonzero(is_number))


def bits_of(kept: NDArray[np.intp], columns: Sequence[Column]) -> NDArray[np.intp]:
    """Those of the kept columns."""
    firsts = first_bits(columns)
    return np.concatenate([np.arange(firsts[at], firsts[at + 1]) for at in kept.tolist()])


def screened(bits: AnyBits, kept: NDArray[np.intp] | None) -> Bits:
    """Packed, and only the `kept` ones of sparse bits."""
    if isinstance(bits, Bits):
        return bits
    kept = np.arange(bits.n_bits) if kept is None else kept
    places = np.full(bits.n_bits, -1, dtype=np.int32)
    places[kept] = np.arange(len(kept))
    words = []
    for first in range(0, len(bits), _ROWS_AT_ONCE):
        ones = bits.ones.part(first, min(first + _ROWS_AT_ONCE, len(bits)))
        items = places[ones.items]
        lengths = np.bincount(ones.owners()[items >= 0], minlength=len(ones))
        words.append(
            SparseBits(RaggedArray.of(lengths, items[items >= 0]), len(kept)).packed().true
        )
    return Bits(np.concatenate(words), len(kept))


def widened(clauses: RaggedArray, kept: NDArray[np.intp], n_bits: int) -> RaggedArray:
    """Clauses on the kept bits, as clauses on all."""
    literals = np.concatenate([kept, kept + n_bits]).astype(np.int32)
    return RaggedArray(clauses.starts, literals[clauses.items])


def _promising(bits: SparseBits, loss: Loss, among: NDArray[np.intp]) -> NDArray[np.intp]:
    """The commonest bits, and those that alone would lower the squared error most."""
    entries = np.ones(len(bits.ones.items), dtype=np.int8), bits.ones.items, bits.ones.starts
    by_column = sparse.csr_array(entries, shape=(len(bits), bits.n_bits)).T
    mass = by_column @ loss.weights
    spread = mass * (1 - mass / loss.weights.sum())
    residuals = loss.weights * (loss.targets - loss.means()[:, None])
    # Each output in units of its own variance, so that a rare class keeps its columns.
    variances = np.maximum(np.mean(residuals**2, axis=1), np.finfo(float).tiny)
    gains = np.zeros(bits.n_bits)
    for residual, variance in zip(residuals, variances, strict=True):
        gains += (by_column @ residual) ** 2 / variance / (spread + _PRIOR_ROWS)
    gains = gains[among]
    gains[np.argsort(-spread[among], kind="stable")[: int(_COMMON_SHARE * MOST_COLUMNS)]] = np.inf
    return among[np.argsort(-gains, kind="stable")[:MOST_COLUMNS]]
