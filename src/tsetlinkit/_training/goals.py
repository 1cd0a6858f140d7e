"""How votes are judged: against classes, sets of labels, or a quantity."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._model.calibration import Calibration, per_class
from tsetlinkit._model.target import Target
from tsetlinkit._training.samples import Samples

ClassSums = NDArray[np.int64]


@dataclass(frozen=True)
class Goal(ABC):
    target: Target
    metric: ClassVar[str] = "accuracy"
    has_probabilities: ClassVar[bool] = True

    @abstractmethod
    def score(self, sums: ClassSums, samples: Samples) -> float: ...

    @abstractmethod
    def calibrated(self, prior: Calibration, sums: ClassSums, samples: Samples) -> Calibration:
        """The prior, with the evidence of these votes."""

    def loss(self, score: float, calibration: Calibration) -> float:
        """What early stopping watches."""
        return calibration.log_loss()

    def strata(self, samples: Samples) -> NDArray[np.intp]:
        """The groups of which a split holds out equal shares."""
        return np.zeros(len(samples), dtype=np.intp)


class Classes(Goal):
    def score(self, sums: ClassSums, samples: Samples) -> float:
        right = self.target.class_indices(sums) == samples.labels
        return float(np.average(right, weights=samples.visits))

    def calibrated(self, prior: Calibration, sums: ClassSums, samples: Samples) -> Calibration:
        return prior.updated(per_class(sums), samples.labels, samples.visits)

    def strata(self, samples: Samples) -> NDArray[np.intp]:
        return samples.labels


class Labels(Goal):
    """Each label of each row is a contest of its own, between absent and present."""

    def score(self, sums: ClassSums, samples: Samples) -> float:
        right = (self.target.predictions(sums) == samples.labels).all(axis=1)
        return float(np.average(right, weights=samples.visits))

    def calibrated(self, prior: Calibration, sums: ClassSums, samples: Samples) -> Calibration:
        contests = per_class(self.target.scores(sums).reshape(-1, 1))
        present = samples.labels.ravel().astype(np.intp)
        return prior.updated(contests, present, samples.visits.repeat(sums.shape[1]), len(sums))


class Quantity(Goal):
    metric = "r2"
    has_probabilities = False

    def score(self, sums: ClassSums, samples: Samples) -> float:
        errors = sums[:, 0].clip(0, self.target.vote_limit) - samples.labels
        error = np.average(errors**2.0, weights=samples.visits)
        return float(1 - error / max(samples.labels.var(), 1))

    def calibrated(self, prior: Calibration, sums: ClassSums, samples: Samples) -> Calibration:
        return prior

    def loss(self, score: float, calibration: Calibration) -> float:
        return 1 - score


def goal_of(target: Target) -> Goal:
    if target.classes is None:
        return Quantity(target)
    return Labels(target) if target.multilabel else Classes(target)
