"""What a model predicts, and how its integer sums become that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.task import Multilabel, Regression, Task, classification


@dataclass(frozen=True)
class Target:
    """Classes and labels have an output each, or two classes share one. A quantity has one."""

    classes: NDArray[Any] | None = None
    name: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    vote_limit: int | None = None
    """A regression machine clips its sum to the range from 0 to this."""
    multilabel: bool = False
    """`classes` names labels. A row has each one whose sum is 0 or more."""

    @property
    def task(self) -> Task:
        if self.classes is None:
            return Regression(name=self.name)
        return (Multilabel if self.multilabel else classification)(self.classes, self.name)

    def changes(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """What sums (..., outputs) add to the scores. Two classes have one: the second's lead."""
        is_lead = sums.shape[-1] == 2 and not self.multilabel
        # In floats throughout: a bias has 32 bits, and the scale in a file may be an integer.
        return float(self.scale) * (np.diff(sums.astype(np.float64)) if is_lead else sums)

    def scores(self, sums: NDArray[Any]) -> NDArray[np.float64]:
        """(rows, scores), unclipped."""
        return self.offset + self.changes(sums)

    def class_indices(self, sums: NDArray[np.int64]) -> NDArray[np.intp]:
        """The first class wins a tie."""
        return (sums[:, 0] > 0).astype(np.intp) if sums.shape[1] == 1 else sums.argmax(axis=1)

    def predictions(self, sums: NDArray[np.int64]) -> NDArray[Any]:
        if self.multilabel:
            return (sums >= 0).astype(np.int64)
        if self.classes is not None:
            return self.classes[self.class_indices(sums)]
        return self.scores(sums if self.vote_limit is None else sums.clip(0, self.vote_limit))[:, 0]
