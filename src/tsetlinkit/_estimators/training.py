"""Epochs of training, with their history, early stopping and calibration."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Bits
from tsetlinkit._base.errors import InputError
from tsetlinkit._engines import Engine
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import Fitted
from tsetlinkit._model.learning import Learning
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.voter import Voter

_SCORED_ROWS = 2000
_TWIN_ROWS = 6000
_TWIN_FOLDS = 3
_ROWS_TO_CALIBRATE = 1000
_ROWS_THAT_NEED_NO_TWIN = 30_000


@dataclass(frozen=True)
class Samples:
    bits: Bits
    labels: NDArray[np.intp]
    visits: NDArray[np.float64]
    """How often an epoch shows each row. This is how weights act."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: NDArray[np.intp]) -> "Samples":
        return Samples(self.bits.take(rows), self.labels[rows], self.visits[rows])

    def at_most(self, n_rows: int, seed: int) -> "Samples":
        if len(self) <= n_rows:
            return self
        order = stream.permutation(Epoch(seed, 0).key(Purpose.SUBSET), len(self))
        return self.take(np.sort(order[:n_rows]))

    def split(self, share: float, seed: int, fold: int = 0) -> tuple["Samples", "Samples"]:
        seen, held_out = stratified_split(self.labels, share, seed, fold)
        return self.take(seen), self.take(held_out)


def stratified_split(
    labels: NDArray[np.intp], share: float, seed: int, fold: int = 0
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows to train on, and that share of each class held out. A class keeps its last row.

    Successive folds hold out different rows.
    """
    order = stream.permutation(Epoch(seed, 0).key(Purpose.SPLIT), len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    counts = np.bincount(labels)
    rank = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    sizes = np.repeat(counts, counts)
    held = (np.round(fold * share * sizes) <= rank) & (rank < np.round((fold + 1) * share * sizes))
    held &= np.repeat(np.bincount(labels[order], held) < counts, counts) | (rank > 0)
    return np.sort(order[~held]), np.sort(order[held])


@dataclass(frozen=True)
class Trainer:
    """Trains on from `start`, which it leaves as it is."""

    start: Fitted
    engine: Engine
    learning: Learning
    drop_clause: float
    shuffle: bool
    verbose: bool

    def one_pass(self, samples: Samples) -> Fitted:
        """A new batch is honest evidence for the calibration until the machine has seen it."""
        fitted = self._train(samples, 1)
        judged = self.start if self.start.history else fitted
        scored = samples.at_most(_SCORED_ROWS, self.start.seed)
        return replace(
            fitted, calibration=self._judge(judged.voter, scored, self.start.calibration)
        )

    def fit(self, samples: Samples, n_epochs: int) -> Fitted:
        """Train on every row.

        Votes on training rows are too confident, so the calibration comes from twin machines that
        are kept from some rows. On a large table the two differ little, and the twins are skipped.
        """
        fitted = self._train(samples, n_epochs)
        subset = samples.at_most(_TWIN_ROWS, self.start.seed)
        calibration = None
        if len(samples) < _ROWS_THAT_NEED_NO_TWIN:
            calibration = self._cross_calibrate(subset, n_epochs)
        return replace(fitted, calibration=calibration or self._judge(fitted.voter, subset))

    def fit_until_no_gain(
        self, samples: Samples, n_epochs: int, held_out_share: float, patience: int
    ) -> Fitted:
        """Keep the epoch with the least log-loss on held-out rows."""
        seen, held_out = samples.split(held_out_share, self.start.seed)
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
                calibration = self._judge(voter, held_out)
                loss = calibration.log_loss()
                history.append(
                    self._record(number, voter, scored)
                    | {"validation_accuracy": self._accuracy(voter, held_out)}
                    | {"validation_loss": loss}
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

    def _train(self, samples: Samples, n_epochs: int) -> Fitted:
        machine, scored = self.start.machine.copy(), samples.at_most(_SCORED_ROWS, self.start.seed)
        records = []
        with self._bar("Training", iterable=self._numbers(n_epochs)) as epochs:
            for number in epochs:
                self._epoch(machine, samples, number)
                records.append(self._record(number, machine.voter(), scored))
                accuracy = records[-1]["train_accuracy"]
                epochs.set_postfix_str(f"training accuracy {accuracy:.3f}", refresh=False)
        return replace(self.start, machine=machine, history=(*self.start.history, *records))

    def _numbers(self, n_epochs: int) -> range:
        return range(len(self.start.history), len(self.start.history) + n_epochs)

    def _bar(self, title: str, **extent: object) -> tqdm:
        return tqdm(desc=title, unit="epoch", disable=not self.verbose, **extent)

    def _epoch(self, machine: Machine, samples: Samples, number: int) -> None:
        epoch = Epoch(self.start.seed, number)
        order = epoch.order(len(samples), samples.visits, shuffle=self.shuffle)
        schedule = epoch.multiclass(order, samples.labels, machine.weights.shape, self.drop_clause)
        self.engine.train(machine, self.learning, samples.bits, schedule)

    def _record(self, number: int, voter: Voter, scored: Samples) -> dict[str, float]:
        return {
            "epoch": number + 1,
            "train_accuracy": self._accuracy(voter, scored),
            "literals_per_clause": len(voter.literals.items) / len(voter.literals),
        }

    def _accuracy(self, voter: Voter, samples: Samples) -> float:
        right = self.engine.class_sums(voter, samples.bits).argmax(axis=1) == samples.labels
        return float(np.average(right, weights=samples.visits))

    def _judge(
        self, voter: Voter, samples: Samples, prior: Calibration | None = None
    ) -> Calibration:
        prior = prior or Calibration(self.start.calibration.default_scale)
        sums = self.engine.class_sums(voter, samples.bits)
        return prior.updated(sums, samples.labels, samples.visits)
