"""Epochs of training, with their history, early stopping and calibration."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from tqdm import tqdm

from tsetlinkit._base.errors import InputError
from tsetlinkit._engines import Engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.families import Family
from tsetlinkit._estimators.fitted import FittedMachine
from tsetlinkit._estimators.goals import Goal, Sums, goal_of
from tsetlinkit._estimators.parameters import default_epochs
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
    family: Family
    shuffle: bool
    verbose: bool

    def one_pass(self, samples: Samples) -> FittedMachine:
        """A new batch is honest evidence for the calibration until the machine has seen it."""
        scored = samples.at_most(_SCORED_ROWS, self.start.seed)
        fitted, sums = self._train(samples, scored, 1)
        if not self._goal.has_probabilities:
            return fitted
        if self.start.history:
            sums = self.engine.class_sums(self.start.voter, scored.bits)
        calibration = self._goal.calibrated(self.start.calibration, sums, scored)
        return fitted.changed(calibration=calibration)

    def fit(self, samples: Samples, n_epochs: int) -> FittedMachine:
        """Train on every row.

        Votes on training rows are too confident, so the calibration comes from twin machines that
        are kept from some rows. On a large table the two differ little, and the twins are skipped.
        """
        scored = samples.at_most(_SCORED_ROWS, self.start.seed)
        if not self._goal.has_probabilities or self.start.calibration.n_rows:
            # A twin of a trained machine would have seen every row.
            return self._train(samples, scored, n_epochs)[0]
        calibration = None
        if len(samples) < _ROWS_THAT_NEED_NO_TWIN:
            # The twins come first, so that there is never more than one machine in memory.
            calibration = self._cross_calibrate(samples, n_epochs)
        fitted, sums = self._train(samples, scored, n_epochs)
        calibration = calibration or self._goal.calibrated(self._no_evidence, sums, scored)
        return fitted.changed(calibration=calibration)

    def fit_until_no_gain(
        self, samples: Samples, n_epochs: int, held_out_share: float, patience: int
    ) -> FittedMachine:
        """Keep the epoch with the least loss on held-out rows."""
        goal = self._goal
        seen, held_out = samples.split(goal.strata(samples), held_out_share, self.start.seed)
        if not len(held_out):
            raise InputError(
                f"validation_fraction={held_out_share} holds out none of the {len(samples)} rows. "
                "Raise it, or turn early_stopping off."
            )
        machine, scored = self.start.machine.copy(), seen.at_most(_SCORED_ROWS, self.start.seed)
        history, best = list(self.start.history), self.start
        least_loss, epochs_without_gain = math.inf, 0
        with self._bar("Training", n_epochs) as advance:
            for number in self._numbers(n_epochs):
                self._epoch(machine, seen, number)
                voter = self.engine.voter(machine)
                sums = self.engine.class_sums(voter, held_out.bits)
                score = goal.score(sums, held_out)
                calibration = goal.calibrated(self._no_evidence, sums, held_out)
                loss = goal.loss(score, calibration)
                history.append(
                    self._record(number, voter, self.engine.class_sums(voter, scored.bits), scored)
                    | {f"validation_{goal.metric}": score, "validation_loss": loss}
                )
                advance(f"validation loss {loss:.3f}")
                epochs_without_gain += 1
                if loss < least_loss:
                    best = self.start  # lets go of the former best before the new one is copied
                    best = replace(best, machine=machine.copy(), calibration=calibration)
                    least_loss, epochs_without_gain = loss, 0
                if epochs_without_gain == patience:
                    break
        return replace(best, history=tuple(history))

    @cached_property
    def _goal(self) -> Goal:
        return goal_of(self.start.target)

    @cached_property
    def _learning(self) -> Learning:
        return self.family.learning(self.start.machine)

    @property
    def _no_evidence(self) -> Calibration:
        return Calibration(self.start.calibration.default_scale)

    def _cross_calibrate(self, samples: Samples, n_epochs: int) -> Calibration | None:
        samples = samples.at_most(_TWIN_ROWS, self.start.seed)
        n_epochs = min(n_epochs, default_epochs(len(samples)))  # more hardly moves the scale
        n_folds = min(_TWIN_FOLDS, math.ceil(_TWIN_FOLDS * _ROWS_TO_CALIBRATE / len(samples)))
        strata, calibration = self._goal.strata(samples), None
        with self._bar("Calibrating", n_folds * n_epochs) as advance:
            for fold in range(n_folds):
                seen, held_out = samples.split(strata, 1 / _TWIN_FOLDS, self.start.seed, fold)
                if len(held_out) and len(seen):
                    twin = self._twin(seen, n_epochs, advance)
                    sums = self.engine.class_sums(twin, held_out.bits)
                    prior = calibration or self._no_evidence
                    calibration = self._goal.calibrated(prior, sums, held_out)
        return calibration

    def _twin(self, samples: Samples, n_epochs: int, advance: Callable[[str], None]) -> Voter:
        machine = self.start.machine.copy()
        for number in self._numbers(n_epochs):
            self._epoch(machine, samples, number)
            advance("")
        return self.engine.voter(machine)

    def _train(
        self, samples: Samples, scored: Samples, n_epochs: int
    ) -> tuple[FittedMachine, Sums]:
        """The trained state, and its sums on the scored rows."""
        machine, history = self.start.machine.copy(), list(self.start.history)
        metric = self._goal.metric
        with self._bar("Training", n_epochs) as advance:
            for number in self._numbers(n_epochs):
                self._epoch(machine, samples, number)
                voter = self.engine.voter(machine)
                sums = self.engine.class_sums(voter, scored.bits)
                history.append(self._record(number, voter, sums, scored))
                advance(f"training {metric} {history[-1][f'train_{metric}']:.3f}")
        return replace(self.start, machine=machine, history=tuple(history)).with_voter(voter), sums

    def _numbers(self, n_epochs: int) -> range:
        return range(len(self.start.history), len(self.start.history) + n_epochs)

    @contextmanager
    def _bar(self, title: str, n_epochs: int) -> Iterator[Callable[[str], None]]:
        """Gives a function to call after each epoch, with a note on it."""
        if not self.verbose:  # even a disabled bar starts a thread and takes a lock
            yield lambda note: None
            return
        with tqdm(desc=title, unit="epoch", total=n_epochs) as bar:

            def advance(note: str) -> None:
                bar.set_postfix_str(note, refresh=False)
                bar.update()

            yield advance

    def _epoch(self, machine: Machine, samples: Samples, number: int) -> None:
        epoch = Epoch(self.start.seed, number)
        order = epoch.order(len(samples), samples.uneven_visits, shuffle=self.shuffle)
        schedule = self.family.schedule(epoch, order, samples.labels, machine.weights.shape)
        self.engine.train(machine, self._learning, samples.bits, schedule)

    def _record(self, number: int, voter: Voter, sums: Sums, scored: Samples) -> dict[str, float]:
        return {
            "epoch": number + 1,
            f"train_{self._goal.metric}": self._goal.score(sums, scored),
            "literals_per_clause": len(voter.literals.items) / len(voter.literals),
        }
