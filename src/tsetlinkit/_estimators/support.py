"""What the rules and the literals meet in some rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines.statistics import Statistics
from tsetlinkit._model.target import Target
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.extraction import Support

_ROWS_AT_ONCE = 8192
_CELLS_FOR_SHARES = 20_000_000


def count_support(
    engine: Statistics, voter: Voter, bits: Bits, target: Target, truth: NDArray[Any] | None
) -> Support:
    """`truth` holds the positions of classes, or the quantities."""
    n_clauses = len(voter.literals)
    rows = np.append(np.zeros(n_clauses, dtype=np.int64), len(bits))
    totals = np.zeros((1 if target.classes is None else len(target.classes), n_clauses + 1))
    for first in range(0, len(bits), _ROWS_AT_ONCE):
        chunk = slice(first, first + _ROWS_AT_ONCE)
        masks = engine.masks(voter.literals, bits.take(chunk))
        rows[:-1] += np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
        if truth is None:
            continue
        if target.classes is None:
            totals[0] += np.append(
                engine.sums(masks, truth[None, chunk].copy()), truth[chunk].sum()
            )
            continue
        members = Bits.of(truth[chunk] == np.arange(len(totals))[:, None]).true
        for total, of_class in zip(totals, members, strict=True):
            total[:-1] += np.bitwise_count(masks & of_class).sum(axis=1)
            total[-1] += np.bitwise_count(of_class).sum()
    return Support(rows, None if truth is None else totals)


def literal_shares(bits: Bits) -> NDArray[np.float64]:
    """On a large table, from evenly spaced rows."""
    step = 1 + len(bits) * 2 * bits.n_bits // _CELLS_FOR_SHARES
    literals = bits.take(slice(None, None, step)).literals()
    return literals.view(np.uint8).sum(axis=0, dtype=np.uint32) / len(literals)
