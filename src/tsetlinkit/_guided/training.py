"""Trains guided machines in rounds of growing length, until a held-out loss stops falling.

Each machine leaves out one fold of the rows. So a row has machines that never saw it, which judge
a round and calibrate the scores, and yet the mean of all machines has learnt from every row.
"""

import math
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from tqdm import tqdm

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._engines.guided import Epochs, GuidedMachines, GuidedRows, Thermometers
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._files.checkpoint import current_checkpoint
from tsetlinkit._guided.settings import GuidedSettings
from tsetlinkit._model.losses import Loss, Pinball, shift_for

_VISITS_AT_ONCE = 2_000_000
"""Rows times machines between two chances to save a checkpoint and to show progress."""
_LEAST_GAIN = 0.005
"""Of the loss. After a round that gains less, the next would double the time for nothing."""
_SCORES_AT_ONCE = 1 << 22
_LARGEST_SCALE, _SPREAD_OF_SCALES = 2.0, 0.5
"""Without a prior around 1, a few rows or no mistake among them would give an extreme scale."""


class Validation(NamedTuple):
    """The rows by which a round is judged."""

    cells: RaggedArray
    y: NDArray[Any]
    """As the loss takes it."""
    weights: Floats
    folds: list[NDArray[np.intp]]
    """Machine i is asked about the rows of fold i % len(folds). No row is in two."""


@dataclass
class _Progress:
    """All that a checkpoint holds beside the machines."""

    epoch: int = 0
    """Within the round."""
    losses: list[float] = field(default_factory=list)
    """Of the rounds that have ended."""
    scale: float = 1.0
    """Of the best."""
    is_over: bool = False


@dataclass(frozen=True)
class GuidedTrainer:
    engine: Engine
    settings: GuidedSettings
    loss: Loss
    intercept: Floats
    noise: float
    """See `GuidedSettings.parameters`."""
    thermometers: Thermometers
    rows: GuidedRows
    validation: Validation
    seed: int
    verbose: bool

    def train(self) -> tuple[GuidedMachines, float]:
        """The machines as the best round left them, and the scale that calibrates them.

        The scores to use are `intercept + scale * (the machines' mean - intercept)`.
        """
        rounds, progress = self.settings.rounds(len(self.rows.cells)), _Progress()
        best = machines = self._blank()
        if checkpoint := current_checkpoint():
            slot = checkpoint.next_slot(*self._subject())
            if slot.description:
                progress = _Progress(**slot.description)
                machines, best = (_restored(slot.arrays, name) for name in ("last", "best"))
        done, hidden = sum(rounds[: len(progress.losses)]) + progress.epoch, not self.verbose
        with tqdm(
            desc="Training",
            unit="epoch",
            initial=done,
            total=sum(rounds),
            disable=hidden,
            leave=False,
        ) as bar:
            while not progress.is_over:
                epochs = self._advance(machines, rounds, progress)
                progress.epoch = epochs.end % epochs.n_in_round
                if not progress.epoch:
                    loss, scale = self._judged(machines)
                    if loss < (before := min(progress.losses, default=math.inf)):
                        best, progress.scale = deepcopy(machines), scale
                    progress.losses.append(loss)
                    has_stalled = loss >= (1 - _LEAST_GAIN) * before
                    progress.is_over = has_stalled or len(progress.losses) == len(rounds)
                    bar.set_postfix_str(f"held-out loss {loss:.4g}", refresh=False)
                if checkpoint and (progress.is_over or checkpoint.is_due):
                    slot.description = asdict(progress)
                    slot.arrays = _stored(machines, "last") | _stored(best, "best")
                    checkpoint.save()
                bar.update(epochs.end - epochs.first)
        return best, progress.scale

    def _blank(self) -> GuidedMachines:
        settings, n_machines = self.settings, len(self.rows.held_out)
        n_clauses = settings.size(len(self.rows.cells), len(self.intercept)).n_clauses
        tolerances = np.geomspace(settings.lowest_tolerance, settings.highest_tolerance, n_clauses)
        # A clause can be monotone in a column only if the sign of its weight is fixed.
        signs = (np.arange(n_clauses) % 2 * 2 - 1) * self.thermometers.directions.any()
        return GuidedMachines.blank(
            stream.derive(Epoch(self.seed, 0).key(Purpose.BANKS), np.arange(n_machines)),
            np.tile(tolerances.round().astype(np.int16), (n_machines, 1)),
            np.tile(signs.astype(np.int8), (n_machines, 1)),
            len(self.thermometers),
            self.intercept,
            float(self.loss.variance(self.loss.mean(self.intercept[:, None])).mean()),
        )

    def _advance(self, machines: GuidedMachines, rounds: list[int], progress: _Progress) -> Epochs:
        """Runs the next few epochs. How many changes nothing in the result."""
        n_rows, number = len(self.rows.cells), len(progress.losses)
        end = progress.epoch + math.ceil(_VISITS_AT_ONCE / (n_rows * len(machines)))
        epochs = Epochs(number, progress.epoch, min(end, rounds[number]), rounds[number])
        width = int((1 << self.thermometers.doublings).sum())
        parameters = self.settings.parameters(self.loss, self.noise, n_rows, width, number)
        self.engine.train_guided(machines, self.thermometers, parameters, self.rows, epochs)
        return epochs

    def _judged(self, machines: GuidedMachines) -> tuple[float, float]:
        """The loss to expect of the mean of all machines, and its best scale."""
        _, y, weights, folds = self.validation
        if not any(map(len, folds)):  # too few rows to hold one out
            return 0.0, 1.0
        rows, means, variances = self.held_out_scores(machines)
        y, weights, start = y[rows], weights[rows] / weights[rows].sum(), self.intercept[:, None]
        changes = means - start

        def value(scale: float) -> float:
            scores = start + scale * changes
            scores += shift_for(self.loss, y, scores[0], weights)
            return float((self.loss.value(y, scores)[0] * weights).sum())

        if self.loss.link == "log":  # the rates of short exposures scatter more, and count less
            at = self.loss.derivatives(y, start + changes)
            noise = self.loss.dispersion(
                at.gradients[0] ** 2 @ weights**2, at.hessians[0] @ weights
            )
        else:
            noise = self.loss.dispersion(2 * value(1), 1) * (weights**2).sum()
        prior = noise / _SPREAD_OF_SCALES**2
        found = minimize_scalar(
            lambda scale: value(scale) + prior * (scale - 1) ** 2 / 2,
            bounds=(0, _LARGEST_SCALE),
            options={"xatol": 0.005},
        )
        scale = round(float(found.x), 2)
        # A row is judged by a few machines. The mean of all has less of their scatter.
        hessians = self.loss.derivatives(y, start + scale * changes).hessians
        if isinstance(self.loss, Pinball):  # the density of the residuals, roughly
            hessians = (
                hessians * self.loss.quantile * (1 - self.loss.quantile) / (value(scale) or 1) / 2
            )
        fewer = (len(folds) - 1) / len(machines)
        scatter = scale**2 * fewer * float((hessians * variances * weights).sum()) / 2
        return value(scale) - min(scatter, value(scale) / 2), scale

    def held_out_scores(self, machines: GuidedMachines) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Rows; and for each, (outputs, rows), the mean and the variance of its fold's machines."""
        cells, _, _, folds = self.validation
        n_each, n_outputs = len(machines) // len(folds), len(self.intercept)
        step, rows, means, variances = (
            1 + _SCORES_AT_ONCE // (len(machines) * n_outputs),
            [],
            [],
            [],
        )
        for first in range(0, max(1, *map(len, folds)), step):
            parts = [fold[first : first + step] for fold in folds]
            rows.append(np.concatenate(parts))
            chosen = RaggedArray.of(list(map(len, parts)) * n_each, np.tile(rows[-1], n_each))
            found = self.engine.guided_scores(machines, self.thermometers, cells, chosen)
            scores = found.reshape(n_each, -1, n_outputs).astype(np.float64)
            means.append(scores.mean(axis=0).T)
            variances.append(scores.var(axis=0, ddof=int(n_each > 1)).T)
        return np.concatenate(rows), np.hstack(means), np.hstack(variances)

    def _subject(self) -> list[Any]:
        """All that decides the result."""
        rows, validation = self.rows, self.validation
        lists = rows.cells, rows.held_out, validation.cells
        return [
            *("guided", self.seed, repr(self.loss), asdict(self.settings)),
            *vars(self.thermometers).values(),
            *(array for one in lists for array in (one.starts, one.items)),
            *(rows.targets, rows.visits, rows.factors, validation.y, validation.weights),
        ]


def _stored(machines: GuidedMachines, prefix: str) -> dict[str, NDArray[Any]]:
    return {f"{prefix}_{name}": array for name, array in vars(machines).items()}


def _restored(arrays: dict[str, NDArray[Any]], prefix: str) -> GuidedMachines:
    return GuidedMachines(
        *(arrays[f"{prefix}_{one.name}"].copy() for one in fields(GuidedMachines))
    )
