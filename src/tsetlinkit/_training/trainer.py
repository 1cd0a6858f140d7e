"""Training a machine, with its history, early stopping and calibration."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from tsetlinkit._base.errors import InputError
from tsetlinkit._engines.base import Engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._fitted.state import FittedMachine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._training import epochs
from tsetlinkit._training.epochs import Course, Method, Outcome, Outcomes
from tsetlinkit._training.families import Family
from tsetlinkit._training.goals import Goal, goal_of
from tsetlinkit._training.parameters import default_epochs
from tsetlinkit._training.progress import Progress
from tsetlinkit._training.samples import Samples, TrainingRows

_SCORED_ROWS = 2000
_TWIN_ROWS = 6000
_TWIN_FOLDS = 3
_ROWS_TO_CALIBRATE = 1000
_ROWS_THAT_NEED_NO_TWIN = 30_000

Record = dict[str, float]


@dataclass(frozen=True)
class Trainer:
    """Trains on from `start`, which it leaves as it is."""

    start: FittedMachine
    engine: Engine
    family: Family
    shuffle: bool
    verbose: bool

    def one_pass(self, rows: TrainingRows) -> FittedMachine:
        """A new batch is honest evidence for the calibration until the machine has seen it."""
        scored = rows.at_most(_SCORED_ROWS, self.start.seed)
        fitted = self._train(self.start, rows, scored, 1, self._progress(rows))
        if not self._goal.has_probabilities:
            return fitted
        witness = self.start if self.start.history else fitted
        return fitted.changed(calibration=self._calibrated(witness, scored))

    def fit(self, rows: TrainingRows, n_epochs: int) -> FittedMachine:
        """Train on every row.

        Votes on training rows are too confident, so the calibration comes from twin machines that
        are kept from some rows. On a large table the two differ little, and the twins are skipped.
        """
        scored, progress = rows.at_most(_SCORED_ROWS, self.start.seed), self._progress(rows)
        (fitted,) = progress.saved() or [self.start]
        # A twin of a trained machine would have seen every row.
        if self._lacks_calibration(fitted) and len(rows) < _ROWS_THAT_NEED_NO_TWIN:
            # The twins come first, so that there is never more than one machine in memory.
            fitted = fitted.changed(calibration=self._cross_calibrate(rows, n_epochs))
        fitted = self._train(fitted, rows, scored, n_epochs, progress)
        if self._lacks_calibration(fitted):
            fitted = fitted.changed(calibration=self._calibrated(fitted, scored))
        return fitted

    def fit_until_no_gain(
        self, rows: TrainingRows, n_epochs: int, held_out_share: float, patience: int
    ) -> FittedMachine:
        """Keep the epoch with the least loss on held-out rows."""
        goal, n_before = self._goal, len(self.start.history)
        seen, held_out = rows.hold_out(goal.strata, held_out_share, self.start.seed)
        if not len(held_out):
            raise InputError(
                f"validation_fraction={held_out_share} holds out none of the {len(rows)} rows. "
                "Raise it, or turn early_stopping off."
            )
        scored, progress = seen.at_most(_SCORED_ROWS, self.start.seed), self._progress(rows, 2)
        latest, best = progress.saved() or [self.start, self.start]
        history = list(latest.history)

        def epochs_without_gain() -> int:
            losses = [record["validation_loss"] for record in history[n_before:]]
            return len(losses) - int(np.argmin([math.inf, *losses]))

        def states() -> list[FittedMachine]:
            return [replace(latest, machine=outcome.machine, history=tuple(history)), best]

        last = len(history) if epochs_without_gain() == patience else n_before + n_epochs
        bar = self._bar("Training", n_epochs, len(history) - n_before)
        with bar as advance, self._run(latest, seen, last, scored, held_out) as outcomes:
            for outcome in outcomes:
                score = goal.score(outcome.sums[1], held_out)
                calibration = goal.calibrated(self._no_evidence, outcome.sums[1], held_out)
                loss = goal.loss(score, calibration)
                validation = {f"validation_{goal.metric}": score, "validation_loss": loss}
                history.append(self._record(len(history), outcome, scored) | validation)
                advance(f"validation loss {loss:.3f}")
                if not epochs_without_gain():
                    best = self.start  # lets go of the former best before the new one is copied
                    best = replace(best, machine=outcome.machine.copy(), calibration=calibration)
                gives_up = epochs_without_gain() == patience
                progress.reached(states, is_last=gives_up or len(history) == last)
                if gives_up:
                    break
        return replace(best, history=tuple(history))

    @cached_property
    def _goal(self) -> Goal:
        return goal_of(self.start.target)

    @cached_property
    def _method(self) -> Method:
        return Method(self.family, self.family.learning(self.start.machine), self.shuffle)

    @property
    def _no_evidence(self) -> Calibration:
        return Calibration(self.start.calibration.default_scale)

    def _progress(self, rows: TrainingRows, n_states: int = 1) -> Progress:
        return Progress(self.start, self.family.parameters, rows, n_states)

    def _lacks_calibration(self, fitted: FittedMachine) -> bool:
        return self._goal.has_probabilities and not fitted.calibration.n_rows

    def _calibrated(self, witness: FittedMachine, scored: Samples) -> Calibration:
        sums = self.engine.class_sums(witness.voter, scored.bits)
        return self._goal.calibrated(self.start.calibration, sums, scored)

    def _cross_calibrate(self, rows: TrainingRows, n_epochs: int) -> Calibration:
        samples = rows.at_most(_TWIN_ROWS, self.start.seed)
        n_epochs = min(n_epochs, default_epochs(len(samples)))  # more hardly moves the scale
        n_folds = min(_TWIN_FOLDS, math.ceil(_TWIN_FOLDS * _ROWS_TO_CALIBRATE / len(samples)))
        strata, calibration = self._goal.strata(samples), self._no_evidence
        last = len(self.start.history) + n_epochs
        with self._bar("Calibrating", n_folds * n_epochs) as advance:
            for fold in range(n_folds):
                seen, held_out = samples.split(strata, 1 / _TWIN_FOLDS, self.start.seed, fold)
                if not (len(held_out) and len(seen)):
                    continue
                with self._run(self.start, seen, last, held_out) as outcomes:
                    for done, outcome in enumerate(outcomes, start=1):
                        advance("")
                        if done == n_epochs:
                            (sums,) = outcome.sums
                calibration = self._goal.calibrated(calibration, sums, held_out)
        return calibration

    def _train(
        self,
        fitted: FittedMachine,
        rows: TrainingRows,
        scored: Samples,
        n_epochs: int,
        progress: Progress,
    ) -> FittedMachine:
        """Until `n_epochs` have been run since `start`."""
        history, last = list(fitted.history), len(self.start.history) + n_epochs

        def states() -> list[FittedMachine]:
            return [replace(fitted, machine=outcome.machine, history=tuple(history))]

        metric = self._goal.metric
        bar = self._bar("Training", n_epochs, len(history) - len(self.start.history))
        with bar as advance, self._run(fitted, rows, last, scored) as outcomes:
            for outcome in outcomes:
                history.append(self._record(len(history), outcome, scored))
                advance(f"training {metric} {history[-1][f'train_{metric}']:.3f}")
                progress.reached(states, is_last=len(history) == last)
                if len(history) == last:
                    (fitted,) = states()
                    fitted.with_voter(outcome.voter)
        return fitted

    def _run(
        self, fitted: FittedMachine, rows: TrainingRows, last: int, *watched: Samples
    ) -> closing[Outcomes]:
        remaining = [Epoch(fitted.seed, number) for number in range(len(fitted.history), last)]
        bits = [samples.bits for samples in watched]
        course = Course(fitted.machine, self._method, rows, remaining, bits)
        return closing(epochs.run(course, self.engine))

    @contextmanager
    def _bar(self, title: str, n_epochs: int, n_done: int = 0) -> Iterator[Callable[[str], None]]:
        """Gives a function to call after each epoch, with a note on it."""
        if not self.verbose:  # even a disabled bar starts a thread and takes a lock
            yield lambda note: None
            return
        with tqdm(desc=title, unit="epoch", total=n_epochs, initial=n_done) as bar:

            def advance(note: str) -> None:
                bar.set_postfix_str(note, refresh=False)
                bar.update()

            yield advance

    def _record(self, number: int, outcome: Outcome, scored: Samples) -> Record:
        n_clauses = math.prod(self.start.machine.states.shape[:2])
        return {
            "epoch": number + 1,
            f"train_{self._goal.metric}": self._goal.score(outcome.sums[0], scored),
            "literals_per_clause": outcome.n_included / n_clauses,
        }
