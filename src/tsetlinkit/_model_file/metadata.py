"""The user's own notes in a model file."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tsetlinkit._base.errors import InputError

_DEEPEST = 32


def checked_metadata(metadata: Any) -> dict[str, Any]:
    """A copy, as it will come back from the file."""
    if not isinstance(metadata, Mapping):
        raise InputError(
            f"metadata must be a dict, such as {{'owner': 'risk'}}, not {type(metadata).__name__}."
        )
    return _as_json(metadata, "metadata", 0)


def _as_json(value: Any, place: str, depth: int) -> Any:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind not in "mM":
        value = value.tolist()  # which would turn a date into nanoseconds
    if depth > _DEEPEST:
        raise InputError(f"metadata holds itself, or is over {_DEEPEST} levels deep. Flatten it.")
    if isinstance(value, Mapping):
        for key in (key for key in value if not isinstance(key, str)):
            raise InputError(
                f"{place} has the key {key!r}, but JSON's keys are text. Use str(key)."
            )
        return {key: _as_json(own, f"{place}[{key!r}]", depth + 1) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(own, f"{place}[{at}]", depth + 1) for at, own in enumerate(value)]
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place} is {value}, which JSON cannot hold. Use None, or text.")
    if value is not None and not isinstance(value, str | int | float):
        raise InputError(
            f"{place} is of the type {type(value).__name__}, which JSON cannot hold. Turn it into "
            "text, a number, a list or a dict."
        )
    return value
