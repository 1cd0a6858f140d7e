"""What a reproduction found, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Verdict(Enum):
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"
    """The paper's statement fails as written, and the given correction holds."""
    NOT_REPRODUCED = "not reproduced"
    MEASURED = "measured"
    """The paper claims nothing to compare with."""


@dataclass(frozen=True)
class Finding:
    claim: str
    computed: str
    verdict: Verdict


@dataclass(frozen=True)
class Picture:
    caption: str
    draw: Callable[["Figure"], object]
    """Called only when a page is written, so that the checks need no matplotlib."""
    inches: tuple[float, float] = (7.0, 4.2)


@dataclass(frozen=True)
class Section:
    title: str
    findings: tuple[Finding, ...]
    table: tuple[tuple[str, ...], ...] = ()
    """Supporting figures; the first row is the header."""
    pictures: tuple[Picture, ...] = ()


def confirmed_if(holds: object) -> Verdict:
    return Verdict.CONFIRMED if holds else Verdict.NOT_REPRODUCED


def corrected_if(correction_holds: object) -> Verdict:
    return Verdict.CORRECTED if correction_holds else Verdict.NOT_REPRODUCED
