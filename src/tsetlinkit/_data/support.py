"""What the rules and the literals meet in some rows."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, Bits, SparseBits, Words, unpack
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.model import Support
from tsetlinkit._model.task import Task

_ROWS_AT_ONCE = 8192
_CELLS_FOR_FREQUENCIES = 20_000_000
_MOST_IN_A_BYTE = 255


def count_support(
    engine: Engine,
    clauses: Clauses,
    bits: AnyBits,
    task: Task,
    y: NDArray[Any] | None,
    weights: NDArray[np.float64] | None = None,
) -> Support:
    """`y` is encoded. `weights` are the sample weights, without class weights."""
    n_clauses = len(clauses.literals)
    rows, masses = np.append(np.zeros(n_clauses, np.int64), len(bits)), np.zeros(n_clauses + 1)
    totals = np.zeros((task.n_outcomes, n_clauses + 1))
    for first in range(0, len(bits), _ROWS_AT_ONCE):
        chunk = slice(first, first + _ROWS_AT_ONCE)
        masks = engine.clause_masks(clauses, bits.take(chunk))
        rows[:-1] += np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
        if weights is not None:
            masses += _sums(engine, masks, weights[None, chunk])[0]
        if y is None:
            continue
        outcomes = task.outcomes(y[chunk])
        if weights is not None or task.is_regression:
            totals += _sums(engine, masks, outcomes * (1 if weights is None else weights[chunk]))
            continue
        for total, of_class in zip(totals, Bits.of(outcomes).true, strict=True):
            total[:-1] += np.bitwise_count(masks & of_class).sum(axis=1)
            total[-1] += np.bitwise_count(of_class).sum()
    return Support(rows, None if y is None else totals, None if weights is None else masses)


def summed_support(parts: Iterable[Support]) -> Support:
    """Of all the rows, from that of each of their parts. A row without a weight counts as 1."""

    def added(one: Support, other: Support) -> Support:
        totals = None if one.totals is None or other.totals is None else one.totals + other.totals
        unweighted = one.weights is None and other.weights is None
        return Support(
            one.rows + other.rows, totals, None if unweighted else one.masses + other.masses
        )

    return reduce(added, parts)


def _sums(engine: Engine, masks: Words, values: NDArray[Any]) -> NDArray[np.float64]:
    """(lines, masks + 1): of each line of values over each mask, and last over all rows."""
    values = np.array(values, dtype=np.float64, order="C")
    return np.column_stack([engine.masked_sums(masks, values).T, values.sum(axis=1)])


def literal_frequencies(bits: AnyBits) -> NDArray[np.float64]:
    """How often each bit, and then each negation, is true. Large dense tables are sampled."""
    if isinstance(bits, SparseBits):
        true = not_false = np.bincount(bits.ones.items, minlength=bits.n_bits)
    else:
        bits = bits.take(
            slice(None, None, 1 + len(bits) * 2 * bits.n_bits // _CELLS_FOR_FREQUENCIES)
        )
        true = not_false = _counts(bits.true, bits.n_bits)
        if bits.unknown is not None:
            not_false = _counts(bits.true | bits.unknown, bits.n_bits)
    return np.concatenate([true, len(bits) - not_false]) / len(bits)


def literal_counts(bits: AnyBits) -> NDArray[np.float64]:
    """Unlike frequencies, those of several parts add up."""
    return literal_frequencies(bits) * len(bits)


def _counts(words: Words, n_bits: int) -> NDArray[np.int64]:
    """Adds in bytes as far as they reach, which is several times as fast."""
    ones, most = unpack(words, n_bits).view(np.uint8), len(words) - len(words) % _MOST_IN_A_BYTE
    partial = ones[:most].reshape(_MOST_IN_A_BYTE, most // _MOST_IN_A_BYTE, n_bits)
    return np.vstack([partial.sum(axis=0, dtype=np.uint8), ones[most:]]).sum(axis=0, dtype=np.int64)
