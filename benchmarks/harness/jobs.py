"""What a worker is asked, and what it answers. Both travel as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

OURS = "tsetlinkit"


@dataclass(frozen=True)
class Job:
    model: str
    """The name of an estimator. Given one of ours, a peer builds its nearest."""
    settings: dict[str, Any] = field(default_factory=dict)
    """By our parameters' names."""
    epochs: Sequence[int] = (1,)
    """After each of these epochs the clock stops and the model is scored."""
    data: str = "mnist"
    """A function of `data.py`, called with `data_options`."""
    data_options: dict[str, Any] = field(default_factory=dict)
    rows: int | None = None
    """Keep only the first so many training rows; likewise `test_rows`."""
    test_rows: int | None = None
    library: str = OURS
    threads: int = 1
    seed: int = 0
    goal: float | None = None
    """Stop at this score."""
    fits: int = 1
    """The median of so many is reported; likewise `predictions`."""
    predictions: int = 1
    row_by_row: bool = False
    """Predict each test row with a call of its own."""

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)


@dataclass(frozen=True)
class Learner:
    """A model for the tables of the suite."""

    model: str
    """A function of `learners.py`, called with `settings`."""
    library: str = OURS
    settings: dict[str, Any] = field(default_factory=dict)
    threads: ClassVar[int] = 1
    frozen_at: float | None = None
    """For the control, one of `control.STARTS`."""


def each_epoch(last: int) -> tuple[int, ...]:
    return tuple(range(1, last + 1))


class Point(NamedTuple):
    epoch: int
    seconds: float
    """Of training so far, without the scoring."""
    score: float
    """On the test rows, in percent: accuracy, or R squared for a quantity."""


@dataclass(frozen=True)
class Result:
    curve: list[Point]
    cores: float
    """CPU time over wall time in training, which shows whether threads were really used."""
    predict_s: float
    rows: int
    test_rows: int
    added_mb: float
    """The peak above the imports and the data."""
    peak_mb: float
    """Of the whole process."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**fields | {"curve": [Point(*point) for point in fields["curve"]]})

    @property
    def fit_s(self) -> float:
        return self.curve[-1].seconds

    @property
    def score(self) -> float:
        return self.curve[-1].score

    def __str__(self) -> str:
        return (
            f"score {self.score:.2f}; {self.rows:,} rows trained in {self.fit_s:.3g} s on "
            f"{self.cores:.1f} cores; {self.test_rows:,} predicted in {self.predict_s:.3g} s; "
            f"peak {self.peak_mb:.0f} MB, {self.added_mb:.0f} above imports and data"
        )
