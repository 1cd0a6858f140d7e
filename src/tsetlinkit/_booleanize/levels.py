"""Where to cut the values of a channel. The cuts are the same for all its pixels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.matrices import exceeds
from tsetlinkit._booleanize.thresholds import roundest
from tsetlinkit._model.images import Span

WHITE = 255

_KEPT_VARIANCE = 0.9
_HALF, _TINY = 0.5, 1e-9
_BINS = 256
_FEWEST_IMAGES = 4


def nominal_span(low: float, high: float) -> Span | None:
    """0 to 1 or 0 to 255, if images with these extremes use most of it."""
    return next(((0, top) for top in (1, WHITE) if low >= 0 and top / 2 < high <= top), None)


def cut_at(share: float, span: Span) -> float:
    """A cut this far along the span. Images give the same bits from 0 to 1 as from 0 to 255."""
    low, high = span
    level = math.floor(share * WHITE + 1e-9)
    if span == (0, WHITE):
        return float(level)
    if span == (0, 1):
        return round((level + 0.5) / WHITE, 3)
    if low == high:
        return low
    return round(low + share * (high - low), 3 - math.floor(math.log10(high - low)))


def natural_cuts(values: NDArray[Any], limit: int) -> tuple[float, ...]:
    """The fewest cuts, at most `limit`, whose levels keep most of the variance of the values.

    For each number of cuts the best ones are found exactly, among the edges of fine bins.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) == 1:
        return (0.0,)  # as for a constant column of a table
    if len(distinct) <= _BINS:
        firsts = np.arange(len(distinct))
    else:
        ranks = np.arange(_BINS) * (len(values) / _BINS)
        firsts = np.unique(np.searchsorted(np.cumsum(counts), ranks, side="right"))
        firsts = np.union1d(firsts, np.arange(_BINS) * len(distinct) // _BINS)
    centred = _tamed(distinct, counts)
    mass, total = (
        np.append(0, np.add.reduceat(x, firsts).cumsum()) for x in (counts, counts * centred)
    )
    # kept[i, j] is the variance that bins i to j keep if they become one level.
    width = mass - mass[:, None]
    kept = np.where(width > 0, (total - total[:, None]) ** 2 / np.maximum(width, 1), -np.inf)
    best, choices = kept[0], []
    for _ in range(min(limit, len(firsts) - 1)):
        options = best[:, None] + kept
        best = options.max(axis=0)
        choices.append(options.argmax(axis=0))
        if best[-1] >= _KEPT_VARIANCE * (counts @ centred**2):
            break
    edges = [len(firsts)]
    for choice in reversed(choices):
        edges.append(choice[edges[-1]])
    return tuple(roundest(distinct[at - 1], distinct[at]) for at in firsts[edges[:0:-1]])


def telling_cuts(images: NDArray[Any], cuts: Sequence[float], limit: int) -> tuple[float, ...]:
    """These cuts, and more until the levels also keep most of the variance between images.

    Over all pixels, a fixed background or one stuck pixel may be nearly all of the variance.
    `images` is (images, pixels) of one channel.
    """
    distinct, counts = np.unique(images, return_counts=True)
    if len(images) < _FEWEST_IMAGES or len(distinct) == 1:
        return tuple(cuts)
    ranks = np.searchsorted(distinct, np.sort(images, axis=0).T)
    values = _tamed(distinct, counts)[ranks]
    values -= values.mean(axis=1, keepdims=True)
    variances = np.where(ranks[:, 0] < ranks[:, -1], (values**2).sum(axis=1), 0)
    if not variances.any():
        return tuple(cuts)
    # Then again with no pixel above the liveliest few, or one that flickers would decide alone.
    cap = np.sort(variances)[-min(len(variances), 2 + len(variances) // 50)]
    capped = (
        values
        * np.sqrt(np.divide(cap, variances, out=np.ones(len(values)), where=variances > cap))[
            :, None
        ]
    )
    # A cut is held with the rank of the value below it.
    found = {cut: int(np.count_nonzero(~exceeds(distinct, cut, 64))) - 1 for cut in cuts}
    if (
        len(found) == limit
        and _splits(ranks, values, list(found.values()))[0] > (1 - _HALF) * variances.sum()
    ):
        found = {}
    for own, share in (values, _KEPT_VARIANCE), (capped, _HALF):
        for _ in range(limit - len(found)):
            lost, gains = _splits(ranks, own, list(found.values()))
            if lost <= (1 - share) * (own**2).sum() + _TINY * variances.sum():
                break
            best = int(np.argmax(gains >= gains.max() * (1 - _TINY)))
            found[roundest(distinct[best], distinct[best + 1])] = best
    return tuple(found)


def _splits(
    ranks: NDArray[np.intp], values: NDArray[np.float64], cuts: list[int]
) -> tuple[float, NDArray[np.float64]]:
    """The variance that these cuts lose within pixels, and what one more after each rank regains.

    Both arrays are (pixels, images), and rise along each pixel.
    """
    firsts = np.diff(np.searchsorted(sorted(cuts), ranks), axis=1, prepend=-1).ravel() != 0
    groups, flat = np.cumsum(firsts) - 1, ranks.ravel()
    sizes = np.bincount(groups)[groups]
    errors = values.ravel() - np.bincount(groups, values.ravel())[groups] / sizes
    n_left = np.arange(len(flat)) - np.flatnonzero(firsts)[groups] + 1
    at = np.flatnonzero(n_left < sizes)
    # The errors of each group add up to 0, so their running sum starts anew in the next.
    gains = np.cumsum(errors)[at] ** 2 * sizes[at] / (n_left[at] * (sizes[at] - n_left[at]))
    n_ranks = flat.max() + 1
    steps = np.bincount(flat[at], gains, n_ranks) - np.bincount(flat[at + 1], gains, n_ranks)
    return float(errors @ errors), np.cumsum(steps)[:-1]


def _tamed(distinct: NDArray[Any], counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """Centred and scaled, with outliers drawn in, or a few wild values would get every cut."""
    values = distinct.astype(np.float64)
    running = np.cumsum(counts)
    low, high = values[np.searchsorted(running, running[-1] * np.array([0.01, 0.99]))]
    if low < high:
        values = values.clip(low - (high - low), high + (high - low))
    values /= abs(values).max()
    centred: NDArray[np.float64] = values - counts @ values / running[-1]
    return centred
