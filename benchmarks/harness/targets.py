"""What a benchmark yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from harness.jobs import Result


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    at_least: float = -inf
    at_most: float = inf

    @property
    def met(self) -> bool:
        return self.at_least <= self.measured <= self.at_most

    def __str__(self) -> str:
        bound, limit = ("least", self.at_least) if self.at_most == inf else ("most", self.at_most)
        goal = f"at {bound} {limit:.4g}"
        return f"{'met' if self.met else 'MISSED':7}{self.what}: {self.measured:.4g} ({goal})"


def faster_training(
    what: str, ours: Result, peer: Result, times: float, noise: float = 0.3
) -> Iterator[Target]:
    """Speed counts only at equal accuracy: at most `noise` points behind."""
    yield Target(f"{what}, times as fast", peer.fit_s / ours.fit_s, at_least=times)
    yield Target(f"{what}, points of accuracy ahead", ours.score - peer.score, at_least=-noise)


def faster_prediction(what: str, ours: Result, peer: Result, times: float) -> Target:
    return Target(f"{what}, times as fast", peer.predict_s / ours.predict_s, at_least=times)
