"""The one setting of the guided machines, and how it follows the size of a table."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tsetlinkit._engines.guided import CLAUSES_AT_ONCE, LEVEL, MOST_PENDING, GuidedParameters
from tsetlinkit._model.losses import Link, Loss, Pinball, Tweedie

_USUAL_ROWS, _USUAL_WIDTH = 4000, 500
"""The epochs and the feedback are given for a table of this size."""
_MANY_ROWS, _VERY_MANY_ROWS, _MANY_CLASSES = 15_000, 100_000, 10
_ALL_THRESHOLDS, _LEAST_THRESHOLDS, _USUAL_THRESHOLDS = 3200, 8, 64
_LEARNING_RATES: dict[Link, float] = {"identity": 0.13, "log": 0.13, "logit": 0.015, "softmax": 3.0}
_BATCH_SIZE = 256
_LEAST_ACTIVE = 10


class Size(NamedTuple):
    n_machines: int
    """A multiple of the folds."""
    n_clauses: int
    """Of each."""


@dataclass(frozen=True)
class GuidedSettings:
    n_folds: int = 8
    lowest_tolerance: int = 4
    highest_tolerance: int = 44
    first_epochs: float = 8
    """Each round has twice the epochs of the one before."""
    most_rounds: int = 4
    weight_decay: float = 0.08
    feedback: float = 0.003
    """In levels. One row gives at most ten times this."""
    forgetting: float = 0.036
    """In levels. It halves with each round: a table that gets there has less noise to forget."""
    n_favoured: int = 24
    neglect: float = 1.1
    """In levels. The first round has none: it tries all columns, and neglect must beat it."""
    start_literals: float = 2.7
    start_columns: float = 0.33
    slowing: float = 1.0
    quantile_rate: float = 0.5
    largest_amount: float = 4.0
    """Under a log link, in means of y. A row with more is shown more often, with smaller steps."""

    def size(self, n_rows: int, n_outputs: int) -> Size:
        """Many small machines even out their chance. Many rows or classes need larger ones."""
        if n_rows >= _MANY_ROWS:
            doublings = (n_rows >= _VERY_MANY_ROWS) + (n_outputs > _MANY_CLASSES)
            return Size(self.n_folds, 2 * CLAUSES_AT_ONCE << doublings)
        if n_outputs > _MANY_CLASSES:
            return Size(2 * self.n_folds, 2 * CLAUSES_AT_ONCE)
        return Size(3 * self.n_folds, CLAUSES_AT_ONCE)

    def n_thresholds(self, n_columns: int, link: Link) -> int:
        """Of a number. A quantity needs finer steps than a class does."""
        wanted = _USUAL_THRESHOLDS * (2 if link in ("identity", "log") else 1)
        return max(_LEAST_THRESHOLDS, min(wanted, _ALL_THRESHOLDS // max(n_columns, 1)))

    def rounds(self, n_rows: int) -> list[int]:
        """The epochs of each."""
        first = self.first_epochs * math.sqrt(_USUAL_ROWS / n_rows)
        return [math.ceil(first * 2**number) for number in range(self.most_rounds)]

    def parameters(
        self, loss: Loss, noise: float, n_rows: int, width: int, round_: int
    ) -> GuidedParameters:
        """`width` is the number of bits, each times 2 for each of its doublings. `noise` is
        the variance of a gradient at the start, for each unit of hessian."""
        rate = _LEARNING_RATES[loss.link]
        if loss.link == "log":  # rare claims take as small steps as a rare class does
            rate /= 1 + self.slowing * noise
        if isinstance(loss, Pinball):  # its gradient is only a sign
            rate *= self.quantile_rate / math.sqrt(loss.quantile * (1 - loss.quantile))
        feedback = self.feedback * LEVEL * (_USUAL_WIDTH / max(width, 16)) ** 0.2
        return GuidedParameters(
            link=loss.link,
            learning_rate=rate,
            weight_decay=self.weight_decay,
            feedback=feedback,
            most_feedback=min(1 + int(10 * feedback), MOST_PENDING // _BATCH_SIZE),
            forgetting=self.forgetting * LEVEL / 2**round_,
            n_favoured=self.n_favoured,
            neglect=self.neglect * LEVEL * (round_ > 0),
            batch_size=_BATCH_SIZE,
            start_literals=self.start_literals,
            start_columns=self.start_columns,
            least_active=min(_LEAST_ACTIVE, 1 + n_rows // 40),
            power=loss.power if isinstance(loss, Tweedie) else 0.0,
            quantile=loss.quantile if isinstance(loss, Pinball) else 0.0,
        )


DEFAULT = GuidedSettings()
