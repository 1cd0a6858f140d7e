"""What the target of a scan holds, learnt while its rows are coded."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_CLASSES_OF_A_FILE
from tsetlinkit._base.partitions import Moments
from tsetlinkit._model.task import read_labels, read_quantities


class Answers:
    """Rows fall into groups: one for each class, in the order of first sight; or one in all."""

    def __init__(self, *, are_classes: bool) -> None:
        self.are_classes = are_classes
        self.dtype: np.dtype[Any] = np.dtype(np.uint16 if are_classes else np.float64)
        self.counts = np.zeros(0, dtype=np.int64)
        self.totals = np.zeros(0)
        """The summed weights of each group."""
        self.moments = Moments()
        self._groups: dict[Any, int] = {}

    @property
    def values(self) -> NDArray[Any]:
        """What fixes a model's target: the label of each group, or the two extreme quantities."""
        if not self.are_classes:
            return np.array([self.moments.low, self.moments.high])
        return np.array(list(self._groups), dtype=self._label_type)

    def add(self, y: pd.Series, weights: NDArray[np.float64] | None) -> NDArray[Any]:
        """Count these rows in, and give what to store: their groups, or their quantities."""
        answers = self._grouped(y) if self.are_classes else read_quantities(y, len(y))
        if not self.are_classes:
            self.moments += Moments.of(answers)
        groups, n_groups = self.groups(answers), max(1, len(self._groups))
        room = (0, n_groups - len(self.counts))
        self.counts = np.pad(self.counts, room) + np.bincount(groups, None, n_groups)
        self.totals = np.pad(self.totals, room) + np.bincount(groups, weights, n_groups)
        if not np.isfinite(self.totals.sum()):
            raise InputError("The weights add up to infinity. Scale them down.")
        return answers

    def groups(self, answers: NDArray[Any]) -> NDArray[np.intp]:
        return answers.astype(np.intp) if self.are_classes else np.zeros(len(answers), np.intp)

    def _grouped(self, y: pd.Series) -> NDArray[np.intp]:
        codes, distinct = pd.factorize(y)
        labels = read_labels(distinct)
        self._label_type = labels.dtype
        groups = [self._groups.setdefault(label, len(self._groups)) for label in labels.tolist()]
        if len(self._groups) > MAX_CLASSES_OF_A_FILE:
            raise InputError(
                f"The target {y.name!r} has more than {MAX_CLASSES_OF_A_FILE:,} different "
                "values, too many for classes. Group them or, if they are numbers, use a regressor."
            )
        return np.array(groups, dtype=np.intp)[codes]
