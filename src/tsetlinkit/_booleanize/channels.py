"""The bits of each channel of an image: choosing them, and computing them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Bits, empty_words, pack
from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._booleanize.levels import WHITE, cut_at, natural_cuts, nominal_span, telling_cuts
from tsetlinkit._booleanize.matrices import exceeds, precision_of
from tsetlinkit._booleanize.packed import PackedBits
from tsetlinkit._booleanize.ranges import PixelsMet, from_to, sample_of
from tsetlinkit._booleanize.surprises import Surprises
from tsetlinkit._booleanize.table import row_chunks
from tsetlinkit._engines.native import packed_if_bits
from tsetlinkit._model.images import Channel, Span

_USUAL_THRESHOLD = 75 / WHITE
_MARGIN = 1.5 / WHITE  # on whole numbers, the same as OpenCV's rounded mean less 2
RADIUS, _SIGMA = 5, 2.0
"""The 11 x 11 neighbourhood of the papers, with the deviation that OpenCV gives that size."""
_SAMPLE = 1 << 20
_COMPARED, _FEWEST_COMPARED = 1 << 18, 32
"""The values, and the images, from which the variance between images is taken."""


class Recipe(NamedTuple):
    method: str
    threshold: float | None
    n_thresholds: int
    signals: bool


def _planes(channel: Channel, values: NDArray[Any]) -> list[NDArray[np.bool_]]:
    """Of one channel's values, (rows, height, width) or (rows, length)."""
    if channel.margin is not None:
        return [values > local_mean(values) - channel.margin]
    return [exceeds(values, cut, channel.precision) for cut in channel.thresholds or (0,)]


def fit_channels(pixels: Any, recipe: Recipe, n_channels: int) -> tuple[Channel, ...]:
    if recipe.method == "auto" and _all_bits(pixels):
        return (Channel((0, 1)),) * n_channels
    spans, two_valued = _survey(pixels, n_channels)
    if not recipe.signals:  # colours share a scale, where the channels of a signal have their own
        whole = min(low for low, _ in spans), max(high for _, high in spans)
        if nominal := nominal_span(*whole):
            spans = [nominal] * n_channels
    if recipe.threshold is not None:
        _warn_if_beside(recipe.threshold, spans)
    step = 1 + math.prod(pixels.shape) // n_channels // _SAMPLE
    sample = np.asarray(pixels[::step]).reshape(-1, n_channels)
    images = _some_images(pixels, n_channels)
    return tuple(
        Channel((0, 1))
        if recipe.method == "auto" and two_valued[at]
        else _fit(recipe, spans[at], sample[:, at], images[..., at])
        for at in range(n_channels)
    )


def _some_images(pixels: Any, n_channels: int) -> NDArray[Any]:
    """(images, pixels, channels). Of large images, only some pixels."""
    n_pixels = math.prod(pixels.shape[1:]) // n_channels
    n_images = max(_FEWEST_COMPARED, _COMPARED // n_pixels)
    images = np.asarray(pixels[sample_of(len(pixels), n_images)]).reshape(-1, n_pixels, n_channels)
    return images[:, sample_of(n_pixels, _COMPARED // len(images))]


def _fit(recipe: Recipe, span: Span, sample: NDArray[Any], images: NDArray[Any]) -> Channel:
    if recipe.method == "adaptive":
        return Channel(span, margin=_MARGIN * (span[1] - span[0]))
    cuts: Sequence[float]
    if recipe.method == "auto":  # with the extremes, which the sample may lack
        cuts = natural_cuts(np.append(sample, np.array(span, sample.dtype)), recipe.n_thresholds)
        cuts = telling_cuts(images, cuts, recipe.n_thresholds)
    elif recipe.method == "thermometer":
        n_levels = recipe.n_thresholds + 1
        cuts = [cut_at(level / n_levels, span) for level in range(1, n_levels)]
    else:
        cuts = [cut_at(_USUAL_THRESHOLD, span) if recipe.threshold is None else recipe.threshold]
    return Channel(span, tuple(sorted(set(map(float, cuts)))), precision=precision_of(sample.dtype))


def _all_bits(pixels: Any) -> bool:
    return isinstance(pixels, PackedBits) or packed_if_bits(pixels) is not None


def _survey(pixels: Any, n_channels: int) -> tuple[list[Span], list[bool]]:
    """Per channel, its extremes and whether it holds only 0 and 1, or only 0 and 255."""
    spans: list[Span] = [(math.inf, -math.inf)] * n_channels
    lit: list[set[float] | None] = [set() for _ in spans]
    for rows in row_chunks(len(pixels), math.prod(pixels.shape[1:])):
        chunk = np.asarray(pixels[rows]).reshape(-1, n_channels)
        for at, values in enumerate(np.ascontiguousarray(chunk.T)):
            low, high = _extremes(values)
            spans[at] = min(low, spans[at][0]), max(high, spans[at][1])
            if (seen := lit[at]) is not None:
                lit[at] = (seen | {high}) - {0} if _two_valued(values, high) else None
    return spans, [seen is not None and len(seen) <= 1 for seen in lit]


def _two_valued(values: NDArray[Any], high: float) -> bool:
    return high in (0, 1, WHITE) and bool(((values == 0) | (values == int(high))).all())


def _extremes(values: NDArray[Any]) -> Span:
    low, high = float(values.min()), float(values.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError(
            f"X holds {'NaN' if math.isnan(low) else 'infinity'}, but every value of an image or "
            "a signal must be a finite number. Fill those in first, for example with np.nan_to_num."
        )
    return low, high


def _warn_if_beside(threshold: float, spans: Sequence[Span]) -> None:
    if not any(low <= threshold < high for low, high in spans):
        low, high = min(low for low, _ in spans), max(high for _, high in spans)
        warn(
            f"threshold={threshold} gives every pixel the same bit, because X runs "
            f"{from_to((low, high))}. Give it in the units of X."
        )


def encode_pixels(
    pixels: Any, channels: Sequence[Channel], extent: tuple[int, ...], surprises: Surprises
) -> Bits:
    """`pixels` is an array or PackedBits, with rows that can take the shape `extent`."""
    as_they_are = all(channel.holds_bits for channel in channels)
    if as_they_are and isinstance(pixels, PackedBits):
        return pixels._bits
    n_planes = sum(channel.n_planes for channel in channels)
    n_bits = math.prod(extent[:-1]) * n_planes
    if as_they_are and (words := packed_if_bits(pixels)) is not None:
        return Bits(words, n_bits)
    words = empty_words(len(pixels), n_bits)
    met: list[Span] = [(math.inf, -math.inf)] * len(channels)
    grey = False
    for rows in row_chunks(len(pixels), n_bits):
        chunk, planes = np.asarray(pixels[rows]).reshape(-1, *extent), []
        for at, channel in enumerate(channels):
            values = np.ascontiguousarray(chunk[..., at])
            low, high = _extremes(values)
            met[at] = min(low, met[at][0]), max(high, met[at][1])
            grey = grey or (channel.holds_bits and not _two_valued(values, high))
            planes += _planes(channel, values)
        words[rows] = pack(np.stack(planes, axis=-1).reshape(len(chunk), -1))
    if grey:
        surprises.grey = True
    else:
        own = [(one, now) for one, now in zip(channels, met, strict=True) if not one.holds_bits]
        trained = tuple((*one.span, min(one.thresholds, default=math.inf)) for one, _ in own)
        surprises.meet(
            PixelsMet(
                trained,
                len(extent) == 2,
                len(pixels),
                np.array([now for _, now in own]).reshape(-1, 2),
            )
        )
    return Bits(words, n_bits)


def neighbour_weights() -> NDArray[np.float64]:
    """Along one axis of the local mean, by distance from the pixel."""
    return local_mean(np.eye(1, 4 * RADIUS + 1, 2 * RADIUS))[0, 2 * RADIUS : -RADIUS]


def local_mean(values: NDArray[Any]) -> NDArray[np.float64]:
    from scipy.ndimage import gaussian_filter1d  # slow to import, seldom needed

    mean = values.astype(np.float64)
    for axis in range(1, values.ndim):
        mean = gaussian_filter1d(mean, _SIGMA, axis, mode="nearest", radius=RADIUS)
    return mean
