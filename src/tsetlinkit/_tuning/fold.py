"""One split of the rows, turned into bits once for all trials."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.errors import DataWarning
from tsetlinkit._booleanize.table import Table
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._evaluation.folds import Rows, Split
from tsetlinkit._fitted.state import FittedMachine
from tsetlinkit._training.families import Family
from tsetlinkit._training.samples import Samples
from tsetlinkit._tuning.judge import Judge

Settings = Mapping[str, Any]


def with_settings(estimator: MachineEstimator, settings: Settings) -> Any:
    """An unfitted copy. Unlike `clone`, it leaves a booleanizer fitted that was given so."""
    return type(estimator)(**estimator.get_params(deep=False) | dict(settings))


@dataclass(frozen=True)
class Fold:
    estimator: MachineEstimator
    judge: Judge
    start: FittedMachine
    """Untrained. Its booleanizer has seen only the training rows."""
    samples: Samples
    split: Split
    held_out_bits: AnyBits

    @classmethod
    def of(cls, estimator: MachineEstimator, table: Table, judge: Judge, split: Split) -> Self:
        seen, held_out = split
        (y, classes), weights = judge.for_training(seen), judge.sample_weight[seen]
        # A split is bound to cut off rare categories, and `fit` will warn of anything else.
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            X = table.take(seen)
            trainer, samples = estimator._prepare(X, y, weights, classes, resume=False)
            bits = trainer.start.booleanizer._encode(table.take(held_out), type(estimator).__name__)
        return cls(estimator, judge, trainer.start, samples, split, bits)

    @property
    def held_out(self) -> Rows:
        return self.split[1]

    def prepared(self, settings: Settings) -> tuple[Family, FittedMachine, Samples]:
        """As `fit` would begin with these settings. The automata take no memory yet."""
        model = with_settings(self.estimator, settings)
        family, target = model._family(), self.start.target
        samples = self.samples
        if target.classes is None:  # the vote that stands for a quantity depends on T
            seen = self.split[0]
            values = self.judge.truth[seen[self.judge.sample_weight[seen] > 0]]
            target, votes = model._targets(values, np.ones(len(values)), None, None)
            samples = replace(samples, labels=votes)
        patches = self.start.machine.matching.patches
        machine = family.blank(target, samples.bits.n_bits, patches, self.start.seed)
        start = replace(self.start, target=target, machine=machine)
        return family.suited_to(start), start, samples

    def in_effect(self, settings: Settings) -> dict[str, Any]:
        """With the family's default in place of each None."""
        family, start, _ = self.prepared(settings)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            learning = family.learning(start.machine)
        return {
            "n_clauses": int(family.parameters["n_clauses"]),
            "T": learning.T,
            "s": learning.s,
            "max_literals": learning.max_literals,
        }
