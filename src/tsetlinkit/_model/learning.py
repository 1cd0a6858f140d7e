"""The settings that decide how a machine responds to a sample."""

from dataclasses import dataclass
from typing import Literal

from tsetlinkit._base import stream

MAX_T = 1 << 30

Selection = Literal["proportional", "mistakes", "margin", "always"]


@dataclass(frozen=True)
class Hyperparameters:
    T: int
    s: float
    """A fuzzy machine's S: it forgets round(bits / S) plain literals, and as many negated ones."""
    boost: bool = False
    weighted: bool = False
    max_literals: int | None = None
    weight_floor: int | None = 1
    learn_threshold: bool = False
    selection: Selection | Literal["regression"] = "proportional"
    frozen: bool = False

    @property
    def coin_chance(self) -> int:
        return stream.chance_of(1 / self.s)
