"""Whether a narrow type of input can tell apart what the model does."""

import numpy as np

from tsetlinkit._base.errors import InputError
from tsetlinkit._model.columns import Column, number_text
from tsetlinkit._model.images import Channel

_CURE = "Use a wider type, or train on the values as the device has them, such as raw counts."
_ONE_DIGIT = 10


def check_column(column: Column, input_type: str) -> None:
    """By all its thresholds, as those that no clause reads also show the scale of training."""
    # Training on whole numbers gives whole thresholds, and people write halves between them.
    are_halves = not any(2 * threshold % 1 for threshold in column.thresholds)
    least_size = 1 if are_halves else _ONE_DIGIT
    _check(f"Column {column.name!r}", column.thresholds, input_type, least_size)


def check_channel(at: int, channel: Channel, input_type: str) -> None:
    _check(f"Channel {at}", channel.thresholds, input_type, 1)
    low, high = channel.span
    if channel.margin is not None and not input_type.startswith("float") and high - low <= 2:
        raise InputError(
            f"Channel {at} ran from {number_text(low)} to {number_text(high)} in training, which "
            f"is too fine for input_type={input_type!r}. {_CURE}"
        )


def _check(subject: str, thresholds: tuple[float, ...], input_type: str, least_size: int) -> None:
    """Fractions are too fine for an integer if all thresholds are below `least_size`."""
    if input_type == "float64" or not thresholds:
        return
    cuts = np.array(thresholds)
    if input_type == "float32":
        with np.errstate(over="ignore"):
            steps = cuts.astype(np.float32)
        outside = np.isinf(steps) | ((steps == 0) & (cuts != 0))
    else:
        steps, limits = np.floor(cuts), np.iinfo(input_type)
        outside = (cuts < limits.min) | (cuts >= limits.max)
    if outside.any():
        far = cuts[outside][abs(cuts[outside]).argmax()]
        cause = f"the threshold {number_text(far)}, which is outside the range of"
    elif len(merged := np.flatnonzero(steps[1:] == steps[:-1])):
        low, high = map(number_text, cuts[merged[0] :][:2])
        cause = f"the thresholds {low} and {high}, which are the same to"
    elif input_type != "float32" and (cuts % 1).any() and abs(cuts).max() < least_size:
        cause = f"the threshold {number_text(cuts[cuts % 1 != 0][0])}, which is too fine for"
    else:
        return
    raise InputError(f"{subject} has {cause} input_type={input_type!r}. {_CURE}")
