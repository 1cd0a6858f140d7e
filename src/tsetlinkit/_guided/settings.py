"""The one setting of the guided machines, and how it follows the size of a table."""

import math
from dataclasses import dataclass

from tsetlinkit._engines.guided import LEVEL, MOST_PENDING, GuidedParameters
from tsetlinkit._model.task import Link

_USUAL_ROWS, _USUAL_BITS = 4000, 500
"""The rates are given for a table of this size."""


@dataclass(frozen=True)
class GuidedSettings:
    n_folds: int = 8
    n_machines: int = 32
    n_clauses: int = 64
    lowest_tolerance: int = 4
    highest_tolerance: int = 44
    first_epochs: float = 8
    most_rounds: int = 4
    growth: float = 2
    least_gain: float = 0.002
    rate_identity: float = 0.15
    rate_logit: float = 0.013
    rate_softmax: float = 2.0
    weight_decay: float = 0.08
    feedback: float = 0.003
    """In levels, as are the next two."""
    most_feedback: float = 0.03
    forgetting: float = 0.013
    start_literals: float = 2.7
    start_columns: float = 0.33
    least_active: int = 10
    batch_size: int = 256
    doublings: int = 2
    width_power: float = 0.2
    rows_power: float = 0.0
    n_thresholds: int = 64
    even: float = 0.4
    fresh: int = 0
    restart: float = 1

    def shape(self, n_rows: int, n_outputs: int) -> tuple[int, int]:
        """How many machines, and the clauses of each."""
        return self.n_machines, self.n_clauses

    def rounds(self, n_rows: int) -> list[int]:
        """The epochs of each."""
        first = self.first_epochs * math.sqrt(_USUAL_ROWS / max(n_rows, 200))
        return [math.ceil(first * self.growth**number) for number in range(self.most_rounds)]

    def parameters(self, link: Link, n_rows: int, width: int) -> GuidedParameters:
        """`width` is the number of bits, each times 2 for each of its doublings."""
        scale = LEVEL * (_USUAL_BITS / max(width, 16)) ** self.width_power
        scale *= (_USUAL_ROWS / n_rows) ** self.rows_power
        most = max(1, min(round(self.most_feedback * scale), MOST_PENDING // self.batch_size))
        return GuidedParameters(
            link,
            getattr(self, f"rate_{link}"),
            self.weight_decay,
            self.feedback * scale,
            most,
            self.forgetting * LEVEL,
            self.batch_size,
            self.start_literals,
            self.start_columns,
            self.least_active,
        )


DEFAULT = GuidedSettings()
