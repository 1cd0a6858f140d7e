"""Results as plain values and plain text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from tsetlinkit._rules.rules import exponent

_OF_ONE_LOSS = {"power": "tweedie", "quantile": "quantile"}


def as_plain(value: Any) -> Any:
    """What strict JSON can hold. NaN and infinity become None."""
    if isinstance(value, np.generic | np.ndarray | pd.Series):
        value = value.tolist()
    if isinstance(value, BaseEstimator):
        value = {type(value).__name__: value.get_params()}
    if isinstance(value, Mapping):
        return {str(key): as_plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        in_order = value if isinstance(value, Sequence) else sorted(value, key=str)
        return list(map(as_plain, in_order))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else " ".join(repr(value).split())


def figure_text(value: float | None) -> str:
    """With at least three significant digits."""
    if value is None:
        return ""
    if not -7 < exponent(value) < 15:
        return f"{value:.3g}"
    return f"{value:z,.{max(0, 2 - exponent(value)) if value else 0}f}"


def settings_of(estimator: Any) -> dict[str, Any]:
    """Its parameters as plain values, less those of a loss that it does not have."""
    settings = estimator.get_params(deep=False)
    unused = {name for name, loss in _OF_ONE_LOSS.items() if settings.get("loss") != loss}
    return {name: as_plain(value) for name, value in settings.items() if name not in unused}
