"""Counting the rows on which each clause fires."""

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits
from tsetlinkit._engines import Engine
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.extraction import Support

_ROWS_AT_ONCE = 2048


def count_support(
    engine: Engine, voter: Voter, bits: Bits, labels: NDArray[np.intp] | None
) -> Support:
    groups = np.zeros(len(bits), dtype=np.intp) if labels is None else labels
    counts = np.zeros((len(voter.bias), len(voter.literals) + 1), dtype=np.int64)
    for group, group_counts in enumerate(counts):
        rows = np.flatnonzero(groups == group)
        group_counts[-1] = len(rows)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            chunk = bits.take(rows[first : first + _ROWS_AT_ONCE])
            group_counts[:-1] += engine.clause_outputs(voter.literals, chunk).sum(axis=0)
    return Support(counts.sum(axis=0), None if labels is None else counts)
