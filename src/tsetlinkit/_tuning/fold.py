"""One split of the rows, turned into bits once for all trials."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.copies import Rows
from tsetlinkit._base.errors import DataWarning
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._data.batches import Samples
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._evaluation.folds import Split
from tsetlinkit._machines.families import Family
from tsetlinkit._model.model import Model
from tsetlinkit._tuning.judge import TuningMetric

Settings = Mapping[str, Any]


def with_settings(estimator: MachineEstimator, settings: Settings) -> Any:
    """An unfitted copy. Unlike `clone`, it leaves a booleanizer fitted that was given so."""
    return type(estimator)(**estimator.get_params(deep=False) | dict(settings))


@dataclass(frozen=True)
class Fold:
    estimator: MachineEstimator
    metric: TuningMetric
    start: Model
    """Untrained. Its booleanizer has seen only the training rows."""
    samples: Samples
    split: Split
    held_out_bits: AnyBits

    @classmethod
    def of(
        cls, estimator: MachineEstimator, table: Table, metric: TuningMetric, split: Split
    ) -> Self:
        seen, held_out = split
        (y, classes), weights = metric.for_training(seen), metric.sample_weight[seen]
        # A split is bound to cut off rare categories, and `fit` will warn of anything else.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            X = table.take(seen)
            booleanizer, trainer, samples = estimator._prepare(X, y, weights, classes, resume=False)
            bits = booleanizer._encode(table.take(held_out), type(estimator).__name__)
        return cls(estimator, metric, trainer.start, samples, split, bits)

    @property
    def held_out(self) -> Rows:
        return self.split[1]

    def prepared(self, settings: Settings) -> tuple[Family, Model, Samples]:
        """As `fit` would begin with these settings. The automata take no memory yet."""
        family, start, samples = (
            with_settings(self.estimator, settings)._family(),
            self.start,
            self.samples,
        )
        if start.task.is_regression:  # the vote that stands for a value depends on T
            seen = self.split[0]
            y = self.metric.y[seen[self.metric.sample_weight[seen] > 0]]
            start = family.scaled(start, (float(y.min()), float(y.max())))
            samples = replace(samples, labels=family.vote_targets(start, y))
        machine = family.blank(
            start.task, samples.bits.n_bits, start.clauses.matching.patches, start.seed
        )
        start = replace(start, training=replace(start.require_training(), machine=machine))
        return family.suited_to(start), start, samples

    def in_effect(self, settings: Settings) -> dict[str, Any]:
        """With the family's default in place of each None."""
        family, start, _ = self.prepared(settings)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            learning = family.learning(start.require_training().machine)
        return {
            "n_clauses": int(family.parameters["n_clauses"]),
            "T": learning.T,
            "s": learning.s,
            "max_literals": learning.max_literals,
        }
