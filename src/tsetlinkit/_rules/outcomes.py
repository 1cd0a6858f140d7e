"""What the rows of a rule are like, in words."""

import math
import re
from typing import Any

_BARE = re.compile(r"(?i)true|false|yes|no|y|n|[-+]?[\d.,]+")
_RARE = 0.1
_CLASSES_SHOWN = 2


def outcome_text(target: str | None, label: Any) -> str:
    """A label such as `bad` speaks for itself; `0` or `yes` needs the target's name."""
    return f"{target or 'y'} = {label}" if _BARE.fullmatch(str(label)) else str(label)


def percent(share: float) -> str:
    """With two significant digits of the share, or near 100% of the rest."""
    least = min(share, 1 - share)
    if least < 1e-9 or 0.0995 <= share <= 0.99:
        return f"{share:.0%}"
    return f"{share:.{max(0, int(share < 0.5) - math.floor(math.log10(least * 100.5)))}%}"


def classes_text(
    target: str | None, label: Any, shares: dict[Any, float], usual: dict[Any, float]
) -> str:
    """The share of `label` among a rule's rows, and of any commoner classes among them.

    `usual` holds the shares among all rows. A rare class is compared with it, as 3% may be much.
    """
    if len(shares) == 2 and usual[label] > 1 - _RARE:
        (label,) = shares.keys() - {label}
    text = f"{percent(shares[label])} {outcome_text(target, label)}"
    if len(shares) == 2:
        lift = shares[label] / usual[label] if 0 < usual[label] < _RARE else None
        return text if lift is None else f"{text}, lift {lift:.{1 if lift >= 1 or not lift else 2}f}"
    commoner = sorted((c for c in shares if shares[c] > shares[label]), key=lambda c: -shares[c])
    others = [f"{percent(shares[c])} {outcome_text(target, c)}" for c in commoner[:_CLASSES_SHOWN]]
    return ", ".join([text, *others])


def mean_decimals(mean: float, weight: float) -> int:
    """Four significant digits, or as many as show a change by the rule's weight in two."""
    return max(0, 3 - _exponent(mean), min(1 - _exponent(weight), 14 - _exponent(mean)))


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value) or 1))
