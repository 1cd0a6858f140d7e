"""Epochs of training, with their history, early stopping and calibration."""

import math
from dataclasses import dataclass, replace

import numpy as np
from tqdm import tqdm

from tsetlinkit._base.errors import InputError
from tsetlinkit._engines import Engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import FittedMachine
from tsetlinkit._estimators.samples import Samples
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Voter

_SCORED_ROWS = 2000
_TWIN_ROWS = 6000
_TWIN_FOLDS = 3
_ROWS_TO_CALIBRATE = 1000
_ROWS_THAT_NEED_NO_TWIN = 30_000


@dataclass(frozen=True)
class Trainer:
    """Trains on from `start`, which it leaves as it is."""

    start: FittedMachine
    engine: Engine
    learning: Learning
    drop_clause: float
    shuffle: bool
    verbose: bool

    def one_pass(self, samples: Samples) -> FittedMachine:
        """A new batch is honest evidence for the calibration until the machine has seen it."""
        fitted = self._train(samples, 1)
        if self._is_regression:
            return fitted
        judged = self.start if self.start.history else fitted
        scored = samples.at_most(_SCORED_ROWS, self.start.seed)
        return replace(
            fitted, calibration=self._judge(judged.voter, scored, self.start.calibration)
        )

    def fit(self, samples: Samples, n_epochs: int) -> FittedMachine:
        """Train on every row.

        Votes on training rows are too confident, so the calibration comes from twin machines that
        are kept from some rows. On a large table the two differ little, and the twins are skipped.
        """
        fitted = self._train(samples, n_epochs)
        if self._is_regression or self.start.calibration.n_rows:
            return fitted  # a twin of a trained machine would have seen every row
        subset = samples.at_most(_TWIN_ROWS, self.start.seed)
        calibration = None
        if len(samples) < _ROWS_THAT_NEED_NO_TWIN:
            calibration = self._cross_calibrate(subset, n_epochs)
        return replace(fitted, calibration=calibration or self._judge(fitted.voter, subset))

    def fit_until_no_gain(
        self, samples: Samples, n_epochs: int, held_out_share: float, patience: int
    ) -> FittedMachine:
        """Keep the epoch with the least loss on held-out rows."""
        seen, held_out = samples.split(
            held_out_share, self.start.seed, by_label=not self._is_regression
        )
        if not len(held_out):
            raise InputError(
                f"validation_fraction={held_out_share} holds out none of the {len(samples)} rows. "
                "Raise it, or turn early_stopping off."
            )
        machine, scored = self.start.machine.copy(), seen.at_most(_SCORED_ROWS, self.start.seed)
        history, best = list(self.start.history), self.start
        least_loss, epochs_without_gain = math.inf, 0
        with self._bar("Training", iterable=self._numbers(n_epochs)) as epochs:
            for number in epochs:
                self._epoch(machine, seen, number)
                voter = machine.voter()
                score, calibration = self._score(voter, held_out), self.start.calibration
                if not self._is_regression:
                    calibration = self._judge(voter, held_out)
                loss = 1 - score if self._is_regression else calibration.log_loss()
                history.append(
                    self._record(number, voter, scored)
                    | {f"validation_{self._metric}": score, "validation_loss": loss}
                )
                epochs.set_postfix_str(f"validation loss {loss:.3f}", refresh=False)
                epochs_without_gain += 1
                if loss < least_loss:
                    best = replace(best, machine=machine.copy(), calibration=calibration)
                    least_loss, epochs_without_gain = loss, 0
                if epochs_without_gain == patience:
                    break
        return replace(best, history=tuple(history))

    def _cross_calibrate(self, samples: Samples, n_epochs: int) -> Calibration | None:
        n_folds = min(_TWIN_FOLDS, math.ceil(_TWIN_FOLDS * _ROWS_TO_CALIBRATE / len(samples)))
        calibration = None
        with self._bar("Calibrating", total=n_folds * n_epochs) as bar:
            for fold in range(n_folds):
                seen, held_out = samples.split(1 / _TWIN_FOLDS, self.start.seed, fold)
                twin = self.start.machine.copy()
                for number in self._numbers(n_epochs):
                    self._epoch(twin, seen, number)
                    bar.update()
                if len(held_out):
                    calibration = self._judge(twin.voter(), held_out, calibration)
        return calibration

    def _train(self, samples: Samples, n_epochs: int) -> FittedMachine:
        machine, scored = self.start.machine.copy(), samples.at_most(_SCORED_ROWS, self.start.seed)
        records = []
        with self._bar("Training", iterable=self._numbers(n_epochs)) as epochs:
            for number in epochs:
                self._epoch(machine, samples, number)
                records.append(self._record(number, machine.voter(), scored))
                score = records[-1][f"train_{self._metric}"]
                epochs.set_postfix_str(f"training {self._metric} {score:.3f}", refresh=False)
        return replace(self.start, machine=machine, history=(*self.start.history, *records))

    def _numbers(self, n_epochs: int) -> range:
        return range(len(self.start.history), len(self.start.history) + n_epochs)

    def _bar(self, title: str, **extent: object) -> tqdm:
        return tqdm(desc=title, unit="epoch", disable=not self.verbose, **extent)

    def _epoch(self, machine: Machine, samples: Samples, number: int) -> None:
        epoch = Epoch(self.start.seed, number)
        order = epoch.order(len(samples), samples.visits, shuffle=self.shuffle)
        shape, labels = machine.weights.shape, samples.labels
        if self._is_regression:
            schedule = epoch.schedule(0 * order, order, labels[order], shape, self.drop_clause)
        else:
            schedule = epoch.multiclass(order, labels, shape, self.drop_clause)
        self.engine.train(machine, self.learning, samples.bits, schedule)

    def _record(self, number: int, voter: Voter, scored: Samples) -> dict[str, float]:
        return {
            "epoch": number + 1,
            f"train_{self._metric}": self._score(voter, scored),
            "literals_per_clause": len(voter.literals.items) / len(voter.literals),
        }

    def _score(self, voter: Voter, samples: Samples) -> float:
        sums, truth, weights = (
            self.engine.class_sums(voter, samples.bits),
            samples.labels,
            samples.visits,
        )
        if not self._is_regression:
            return float(np.average(sums.argmax(axis=1) == truth, weights=weights))
        error = np.average((sums[:, 0].clip(0, self.learning.T) - truth) ** 2.0, weights=weights)
        return float(1 - error / max(truth.var(), 1))

    @property
    def _is_regression(self) -> bool:
        return self.learning.selection == "regression"

    @property
    def _metric(self) -> str:
        return "r2" if self._is_regression else "accuracy"

    def _judge(
        self, voter: Voter, samples: Samples, prior: Calibration | None = None
    ) -> Calibration:
        prior = prior or Calibration(self.start.calibration.default_scale)
        sums = self.engine.class_sums(voter, samples.bits)
        return prior.updated(sums, samples.labels, samples.visits)
