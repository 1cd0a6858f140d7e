"""What the rows hold that training did not, gathered into one warning."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import listed, warn
from tsetlinkit._booleanize.ranges import Met, PixelsMet

TWO_VALUED = ("flag", "boolean")
_LIT_PIXEL = 255


def not_bits(values: NDArray[Any]) -> NDArray[np.bool_]:
    """An empty cell is no such surprise."""
    found: NDArray[np.bool_] = (values != 0) & (values != 1) & (values != np.uint8(_LIT_PIXEL))
    return found & ~np.isnan(values) if values.dtype.kind == "f" else found


@dataclass
class Surprises:
    categories: dict[str, dict[str, None]] = field(default_factory=dict)
    gaps: dict[str, None] = field(default_factory=dict)
    neutral_gaps: dict[str, None] = field(default_factory=dict)
    filled: dict[str, None] = field(default_factory=dict)
    not_bits: dict[str, None] = field(default_factory=dict)
    grey: bool = False
    """In images that were bits."""
    numbers: dict[Hashable, Any] = field(default_factory=dict)

    def meet(self, met: Met | PixelsMet) -> None:
        self.numbers[met.key] = self.numbers[met.key] + met if met.key in self.numbers else met

    def warn(self) -> None:
        if message := self.message():
            warn(message)

    def message(self) -> str:
        sentences = []
        if foreign := dict(pair for met in self.numbers.values() for pair in met.foreign()):
            found = "; ".join(
                f"the values of {name} {how}" for name, how in islice(foreign.items(), 3)
            )
            more = f"; and {len(foreign) - 3} more columns" * (len(foreign) > 3)
            sentences.append(
                f"The scale seems to differ: {found}{more}. Scale X as for training, or fit again."
            )
        if self.categories:
            found = "; ".join(
                f"{name!r} has {listed(new, 3)}" for name, new in self.categories.items()
            )
            sentences.append(f"Categories not seen in training match no '=' condition: {found}.")
        if self.gaps:
            sentences.append(
                f"Training saw no missing value in {listed(self.gaps)}. "
                "Every condition on a missing value is false."
            )
        if self.neutral_gaps:
            sentences.append(
                f"Training saw no missing value in {listed(self.neutral_gaps)}. It counts as "
                "neutral: it meets a condition in part, by the share of training rows that do."
            )
        if self.filled:
            sentences.append(
                f"Training saw only missing values in {listed(self.filled)}, so the values there "
                "now are not used. Train on rows that have them."
            )
        if self.not_bits:
            sentences.append(
                f"Training saw only 0 and 1 in {listed(self.not_bits)}. Other values count as 1 "
                "if above 0, and else as 0; train on rows that have them to tell them apart."
            )
        if self.grey:
            sentences.append(
                "Training saw only 0 and 1, or 0 and 255, where X has other values. They count as "
                "1 if above 0. Turn X into bits as for training, or train on such values."
            )
        return " ".join(sentences)


@contextmanager
def gathered_surprises() -> Iterator[Surprises]:
    """For the chunks of one table, which warn together at the end. See `Table.surprises`."""
    surprises = Surprises()
    yield surprises
    surprises.warn()
