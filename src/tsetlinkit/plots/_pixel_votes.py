"""Which pixels voted for a prediction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._explain.explanation import Explanation
from tsetlinkit.plots._axes import as_text, axes_or_new, check_can_draw
from tsetlinkit.plots._pixels import model_and_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Floats = NDArray[np.float64]

_GAP = 0.06


def pixel_votes(
    model: Any,
    image: Any,
    *,
    label: Any = None,
    shape: Sequence[int] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One image or signal as the model's bits show it, and each pixel's share of the score.

    The shares are those of `explain`, for the predicted class or for `label`, summed over an
    image's channels. A model that was fitted on flattened images needs their `shape`.
    """
    check_can_draw()
    reading, grid = model_and_grid(model, shape)
    explanation = model.explain(_as_batch(image, model, shape))
    if len(explanation) != 1:
        raise InputError(f"This plot shows one image, not {len(explanation)}. Pass X[i].")
    title, shares = _shares(explanation, label)
    true = explanation._bits.literals()[0, : reading.first_bits[-1]]
    inputs, n_inputs = reading.literal_inputs[: len(true)], len(reading.inputs)
    seen = np.bincount(inputs, true, n_inputs) / np.bincount(inputs, None, n_inputs).clip(1)
    sizes = grid.height, grid.width, grid.n_channels

    ax = axes_or_new(ax)
    draw = _draw_signal if grid.is_signal else _draw_image
    heat = draw(ax, seen.reshape(sizes), shares.reshape(sizes))
    largest = abs(heat.get_array()).max() or 1
    heat.set(cmap="RdBu", clim=(-largest, largest))
    what = "Shapley value" if explanation.method == "shapley" else "share of the votes"
    bar = ax.inset_axes((1.02, 0, 0.025, 1))
    ax.figure.colorbar(heat, cax=bar, label=f"{what}\nred against, blue for")
    ax.set_title(as_text(title), fontsize="medium")
    return ax


def _as_batch(image: Any, model: Any, shape: Any) -> Any:
    """Whatever is not one image is left for the model to read or refuse."""
    if isinstance(image, pd.Series):
        return image.to_frame().T
    if not isinstance(image, np.ndarray | list | tuple):
        return image
    array = np.asarray(image)
    full = model.booleanizer_._image.extent if shape is None else tuple(np.atleast_1d(shape))
    alone = {full, full[:-1]} if full[-1] == 1 else {full}
    batch = array[None] if array.shape in alone or array.ndim == 1 else array
    is_flattened = shape is not None and batch.shape[1:] in alone
    return batch.reshape(len(batch), -1) if is_flattened else batch


def _shares(explanation: Explanation, label: Any) -> tuple[str, Floats]:
    model, sums = explanation._model, explanation._sums
    target, contributions = model.target, explanation._contributions[0]
    scores, at = target.scores(sums)[0], None if label is None else model.class_position(label)
    if target.classes is None:
        return f"Prediction {target.predictions(sums)[0]:.4g}", contributions[:, 0]
    predicted = scores.argmax() if target.multilabel else target.class_indices(sums)[0]
    at = predicted if at is None else at
    if len(scores) < len(target.classes):  # the one score is the lead of the second class
        scores, contributions = scores * [-1, 1], contributions * [-1, 1]
    title = f"The score for {target.classes[at]} is {scores[at]:+z.6g}"
    if not target.multilabel:
        title += f"; the prediction is {target.classes[predicted]}"
    return title, contributions[:, at]


def _draw_image(ax: "Axes", seen: Floats, shares: Floats) -> Any:
    height, width, n_channels = seen.shape
    shift, grey = width * (1 + _GAP), seen.mean(axis=2)
    style: dict[str, Any] = {"interpolation": "nearest"}
    picture = seen if n_channels == 3 else grey
    ax.imshow(picture, cmap="gray", vmin=0, vmax=1, extent=(0, width, height, 0), **style)
    heat = ax.imshow(shares.sum(axis=2), extent=(shift, shift + width, height, 0), **style)
    is_bright = grey > (grey.min() + grey.max()) / 2
    y, x = np.nonzero(np.diff(is_bright, axis=0))
    ax.hlines(y + 1, shift + x, shift + x + 1, color="0.15", linewidth=0.7)
    y, x = np.nonzero(np.diff(is_bright, axis=1))
    ax.vlines(shift + x + 1, y, y + 1, color="0.15", linewidth=0.7)
    ax.set(xlim=(0, shift + width), ylim=(height, 0), xticks=[], yticks=[], frame_on=False)
    return heat


def _draw_signal(ax: "Axes", seen: Floats, shares: Floats) -> Any:
    """A band for each channel."""
    _, length, n_channels = seen.shape
    heat = ax.imshow(shares[0].T, aspect="auto", interpolation="nearest")
    lines = np.arange(n_channels) + 0.4 - 0.8 * seen[0]
    ax.step(np.arange(length), lines, where="mid", color="0.1", linewidth=1)
    ax.set(xlabel="position", yticks=range(n_channels) if n_channels > 1 else [])
    ax.set(ylabel="channel" * (n_channels > 1))
    return heat
