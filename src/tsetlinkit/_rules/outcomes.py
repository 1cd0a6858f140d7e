"""What the rows of a rule are like, in words."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMBER = re.compile(r"[-+]?[\d.,]+")
_BARE = ("true", "false", "yes", "no", "y", "n")
_YES = ("1", "1.0", "true", "yes")
_RARE = 0.1
_CLASSES_SHOWN = 2


def outcome_text(target: str | None, label: Any) -> str:
    """A label such as `bad` speaks for itself; `0` or `yes` needs the target's name."""
    is_number = _NUMBER.fullmatch(text := str(label))
    if target and (is_number or text.casefold() in _BARE):
        return f"{target} = {text}"
    return f"class {text}" if is_number else text


def percent(share: float) -> str:
    """With two significant digits of the share, or near 100% of the rest."""
    least = min(share, 1 - share)
    if least < 1e-9 or 0.0995 <= share <= 0.99:
        return f"{share:.0%}"
    return f"{share:.{max(0, int(share < 0.5) - math.floor(math.log10(least * 100.5)))}%}"


@dataclass(frozen=True)
class ClassShares:
    """Of the rows on which each clause fires."""

    target: str | None
    labels: Sequence[Any]
    shares: NDArray[np.float64]
    """(classes, clauses + 1). The last are those of all rows."""
    multilabel: bool = False

    def text(self, clause: int, label: Any) -> str:
        """The share of this class, and of any commoner ones. Of two classes, a rare one's."""
        at, shares, usual = self.labels.index(label), self.shares[:, clause], self.shares[:, -1]
        if self.multilabel or len(shares) > 2:
            commoner = np.argsort(-shares, kind="stable")[: _CLASSES_SHOWN * (not self.multilabel)]
            shown = [at, *(other for other in commoner if shares[other] > shares[at])]
            return ", ".join(f"{percent(shares[one])} {self._name(one)}" for one in shown)
        at = 1 - at if 0 < usual[1 - at] < _RARE else at
        text = f"{percent(shares[at])} {self._name(at)}"
        if not 0 < usual[at] < _RARE:
            return text
        lift = shares[at] / usual[at]
        return f"{text}, lift {lift:.{2 if 0 < lift < 1 else int(0 < lift < 10)}f}"

    def _name(self, at: int) -> str:
        label = self.labels[at]
        is_yes = len(self.labels) == 2 and str(label).casefold() in _YES
        return self.target if self.target and is_yes else outcome_text(self.target, label)


def mean_decimals(mean: float, weight: float) -> int:
    """Four significant digits, or as many as show a change by the rule's weight in two."""
    return max(0, 3 - _exponent(mean), min(1 - _exponent(weight), 14 - _exponent(mean)))


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value) or 1))
