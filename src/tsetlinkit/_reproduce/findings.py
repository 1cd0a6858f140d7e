"""What a reproduction found, as data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum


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
    plot: Callable[..., object]
    """It takes `ax`. Called only when a page is written, so that the checks need no matplotlib."""
    inches: tuple[float, float] = (7.0, 4.2)
    panels: tuple[int, int] = (1, 1)


@dataclass
class Section:
    title: str
    findings: list[Finding] = field(default_factory=list)
    table: list[Sequence[object]] = field(default_factory=list)
    """Supporting figures; the first row is the header."""
    pictures: list[Picture] = field(default_factory=list)

    def add(self, verdict: Verdict, claim: str, computed: str, holds: object = True) -> None:
        self.findings.append(Finding(claim, computed, verdict if holds else Verdict.NOT_REPRODUCED))

    def confirm(self, claim: str, computed: str, holds: object) -> None:
        self.add(Verdict.CONFIRMED, claim, computed, holds)

    def correct(self, claim: str, computed: str, correction_holds: object) -> None:
        self.add(Verdict.CORRECTED, claim, computed, correction_holds)
