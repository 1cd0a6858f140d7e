"""How much each column matters, told from the model alone."""

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, empty_words, pack
from tsetlinkit._booleanize.inputs import row_chunks
from tsetlinkit._explain.model import Model
from tsetlinkit._fitted.reading import attribution_of

_WORK = 20_000_000
_FEWEST_ROWS, _MOST_ROWS = 100, 2000


def feature_importances(model: Model, literal_shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """The mean absolute contributions, as shares. All are 0 if there is no rule."""
    affordable = _WORK // (len(model.voter.literals.items) + len(literal_shares))
    rows = _drawn(model, literal_shares, min(max(affordable, _FEWEST_ROWS), _MOST_ROWS))
    sizes = attribution_of(model, literal_shares).mean_sizes(rows)
    return np.asarray(sizes / (sizes.sum() or 1), dtype=np.float64)


def _drawn(model: Model, literal_shares: NDArray[np.float64], n_rows: int) -> Bits:
    """Rows like those of training, with each column drawn on its own.

    A cell is a number from 0 to 1, and each of its bits is true on a stretch of those.
    """
    true, false = np.split(literal_shares, 2)
    firsts, starts = model.first_bits, np.zeros(len(true))
    for column, first, end in zip(model.columns, firsts, firsts[1:], strict=False):
        if column.kind == "category":
            starts[first:end] = np.cumsum(true[first:end]) - true[first:end]
        if column.has_gaps:
            starts[end - 1] = 1 - true[end - 1]
    owners, rng = (
        np.repeat(np.arange(len(model.columns)), np.diff(firsts)),
        np.random.default_rng(0),
    )
    words, unknown = empty_words(n_rows, len(true)), empty_words(n_rows, len(true))
    for rows in row_chunks(n_rows, len(true)):
        cells = rng.random((len(words[rows]), len(model.columns)))[:, owners]
        words[rows] = pack((starts <= cells) & (cells < starts + true))
        unknown[rows] = pack(cells >= true + false) & ~words[rows]
    return Bits(words, len(true), unknown)
