"""Where to cut a numeric column."""

import math
from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np

from tsetlinkit._booleanize.tallies import Tally

_LEEWAY = 0.25
"""A cut may move by this share of a bin to land on a rounder number."""
_EXACT = Context(prec=700)
"""Enough digits for the sum of any two floats."""
_LEAST_TAIL = 4
_LANDMARKS, _STANDS_OUT = 4, 4
"""How many codes a column may have, and how many times as common as other values they are."""


def choose_thresholds(
    tally: Tally, limit: int, choose: Callable[[Any, Any], float] | None = None
) -> tuple[float, ...]:
    """At most `limit` round numbers that cut finite values into bins of about equal size."""
    distinct = tally.values
    if len(distinct) == 1:
        return (0.0,)  # so that an always-lit pixel is the same bit whether it holds 1 or 255
    if len(distinct) <= limit + 1:
        lows = np.arange(len(distinct) - 1)
        highs = lows + 1
    else:
        mass = np.cumsum(tally.capped(limit + 1))
        bins = mass * ((limit + 1) / mass[-1])
        cuts = np.arange(1, limit + 1)
        # The gaps between values within the leeway of a cut, or failing that the nearest gap.
        nearest = np.searchsorted((bins[:-2] + bins[1:-1]) / 2, cuts)
        lows = np.minimum(np.searchsorted(bins, cuts - _LEEWAY), nearest)
        highs = np.maximum(np.searchsorted(bins, cuts + _LEEWAY), nearest + 1)
    found = (
        (choose or roundest)(distinct[low], distinct[high])
        for low, high in zip(lows, highs, strict=True)
    )
    return tuple(sorted(set(found)))


def with_landmarks(tally: Tally, limit: int) -> tuple[float, ...]:
    """Those of `choose_thresholds`, and more where a few rows may differ from all others: ever
    further out in each tail, around values that stand out as codes do, and in the widest gaps."""
    cuts = np.array(choose_thresholds(tally, limit))
    values, counts, n_rows = tally.values, tally.counts, tally.counts.sum()
    if len(values) <= limit + 1:
        return tuple(cuts.tolist())
    below = np.cumsum(counts)[:-1]
    sizes = _LEAST_TAIL * 2.0 ** np.arange(math.log2(max(n_rows / limit / _LEAST_TAIL, 1)))
    spans = [
        (np.searchsorted(below, low), np.searchsorted(below, high, "right"))
        for size in sizes
        for low, high in ((size, 1.5 * size), (n_rows - 1.5 * size, n_rows - size))
    ]
    counts = counts if tally.repeats is None else tally.repeats
    usual = max(_LEAST_TAIL, _STANDS_OUT * np.median(counts))
    codes = [at for at in np.argsort(-counts, kind="stable")[:_LANDMARKS] if counts[at] >= usual]
    widths = np.diff(values.astype(np.float64) / 2)
    middle = np.ptp(values[len(values) // 4 : 3 * len(values) // 4 + 1].astype(np.float64) / 2)
    gaps = [at for at in np.argsort(-widths, kind="stable")[:2] if widths[at] > middle]
    spans += [(at, at + 1) for at in (*gaps, *codes, *(code - 1 for code in codes))]
    for low, high in np.array(spans, dtype=np.intp).reshape(-1, 2).tolist():
        low = min(max(low, 0), len(values) - 2)
        ends = values[[low, min(max(high, low + 1), len(values) - 1)]]
        if not (
            (ends[0] <= cuts.astype(ends.dtype if ends.dtype.kind == "f" else float))
            & (cuts < ends[1])
        ).any():
            cuts = np.append(cuts, roundest(*ends))
    return tuple(np.unique(cuts).tolist())


def roundest(low: np.number[Any], high: np.number[Any]) -> float:
    """The number with the fewest digits in [low, high), and of those the most central."""
    start, end = Decimal(str(low)), Decimal(str(high))  # as printed: a float32 0.1 is 1/10
    if start <= 0 < end:
        return 0.0
    with localcontext(_EXACT):
        power = (end - start).adjusted() + 1
        while (first := math.ceil(start.scaleb(-power))) >= end.scaleb(-power):
            power -= 1
        last = math.ceil(end.scaleb(-power)) - 1
        middle = round((5 * (start + end)).scaleb(-power - 1))
    choice = float(f"{min(max(middle, first), last)}e{power}")
    return choice if choice < high else float(low)
