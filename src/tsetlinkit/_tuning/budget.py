"""The time that a search, and each of its trials, may take."""

from time import monotonic

_FRACTION_BEFORE_FORECAST = 0.1
_FORECAST_SLACK = 2
"""The first epochs are the slowest, so a forecast from them is too high."""


class OutOfTime(Exception):
    """The work was given up. It never leaves `tune`."""


class TimeBudget:
    """Seconds from now on. They may be infinite."""

    def __init__(self, seconds: float, *, forecast: bool = False) -> None:
        """With `forecast`, work that is clearly too slow is given up before the time is."""
        self.seconds, self._forecast, self._start = seconds, forecast, monotonic()

    @property
    def spent(self) -> float:
        return monotonic() - self._start

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def check(self, fraction_done: float) -> None:
        """Raises OutOfTime."""
        due = (
            max(_FRACTION_BEFORE_FORECAST, _FORECAST_SLACK * fraction_done) if self._forecast else 1
        )
        if self.spent >= min(1, due) * self.seconds:
            raise OutOfTime
