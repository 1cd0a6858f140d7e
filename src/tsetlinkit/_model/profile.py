"""What the training rows were like, as counts in a few bins: the baseline of drift."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Histogram:
    """Of one input column. A number has `cuts`, and a category `names`."""

    cuts: tuple[float, ...] = ()
    """Rising. A value that equals one lies below it."""
    names: tuple[str, ...] = ()
    counts: tuple[float, ...] = ()
    """The rows in each range, or with each name and then with any other; last, the empty cells."""
    n_outside: float = 0
    """The numbers beyond the column's range, or the categories that the model does not name."""


@dataclass(frozen=True)
class Predictions:
    """In rising groups: amounts, the second class's probabilities, or the positions of classes."""

    cuts: tuple[float, ...]
    counts: tuple[float, ...]
    means: tuple[float, ...]
    digest: int
    """Of the rules and votes that made them. They say nothing of a model with others."""


@dataclass(frozen=True)
class Profile:
    """Each row counts once, whatever its weight."""

    columns: Mapping[int, Histogram]
    """By position in X. A wide table has only some."""
    predictions: Predictions | None = None
