"""Trains guided machines in rounds of growing length, until a held-out loss stops falling.

Each machine leaves out one fold of the rows. So every row has machines that never saw it, which
judge a round and calibrate the scores, and yet their mean has learnt from all rows.
"""

import math
from copy import deepcopy
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._engines.guided import Epochs, GuidedMachines, GuidedRows, Thermometers
from tsetlinkit._engines.schedule import Epoch, Purpose
from tsetlinkit._files.checkpoint import current_checkpoint
from tsetlinkit._guided.settings import GuidedSettings
from tsetlinkit._model.losses import Loss

_VISITS_AT_ONCE = 2_000_000
"""Rows times machines between two chances to save a checkpoint and to show progress."""
_SCORES_AT_ONCE = 1 << 22
_NEWTON_STEPS, _HALVINGS = 8, 6
_LARGEST_SCALE = 2.0
"""Without a mistake on the held-out rows, a larger scale would always look better."""


class Judges(NamedTuple):
    """The rows by which a round is judged."""

    cells: RaggedArray
    y: NDArray[Any]
    """As the loss takes it."""
    weights: Floats
    folds: list[NDArray[np.intp]]
    """Machine i is asked about the rows of fold i % len(folds). No row is in two."""


class Calibrated(NamedTuple):
    """The scores to use are `intercept + scale * (the machines' mean - the first intercept)`."""

    scale: float
    intercept: Floats
    loss: float


@dataclass
class _Progress:
    """All that a checkpoint holds beside the machines."""

    round: int = 0
    epoch: int = 0
    losses: list[float] = field(default_factory=list)
    is_over: bool = False


@dataclass(frozen=True)
class GuidedTrainer:
    engine: Engine
    settings: GuidedSettings
    loss: Loss
    intercept: Floats
    thermometers: Thermometers
    rows: GuidedRows
    judges: Judges
    seed: int
    verbose: bool

    def train(self) -> tuple[GuidedMachines, Calibrated]:
        """The machines as the best round left them."""
        n_rows, width = len(self.rows.cells), int((1 << self.thermometers.doublings).sum())
        parameters = self.settings.parameters(self.loss.link, n_rows, width)
        rounds, machines, progress = self.settings.rounds(n_rows), self._blank(), _Progress()
        best, at_once = machines, math.ceil(_VISITS_AT_ONCE / (n_rows * len(machines)))
        if checkpoint := current_checkpoint():
            slot = checkpoint.next_slot(*self._subject())
            if slot.description:
                progress = _Progress(**slot.description)
                machines, best = (_restored(slot.arrays, name) for name in ("last", "best"))
        done, hidden = sum(rounds[: progress.round]) + progress.epoch, not self.verbose
        with tqdm(
            desc="Training",
            unit="epoch",
            initial=done,
            total=sum(rounds),
            disable=hidden,
            leave=False,
        ) as bar:
            while not progress.is_over:
                number, first = progress.round, progress.epoch
                epochs = Epochs(number, first, min(first + at_once, rounds[number]), rounds[number])
                if self.settings.fresh and first == 0 and number:
                    machines = self._blank()
                if self.settings.fresh:
                    epochs = replace(epochs, round=0)
                f = self.settings.restart**number
                own = replace(
                    parameters,
                    learning_rate=parameters.learning_rate * f,
                    feedback=parameters.feedback * f,
                )
                self.engine.train_guided(machines, self.thermometers, own, self.rows, epochs)
                progress.epoch = epochs.end
                if epochs.end == epochs.n_in_round:
                    loss, least = (
                        self._calibrated(machines).loss,
                        min(progress.losses or [math.inf]),
                    )
                    best = deepcopy(machines) if loss < least else best
                    has_gained = loss < (1 - self.settings.least_gain) * least
                    is_over = not has_gained or number + 1 == len(rounds)
                    progress = _Progress(number + 1, 0, [*progress.losses, loss], is_over)
                    bar.set_postfix_str(f"held-out loss {loss:.4g}", refresh=False)
                if checkpoint and (progress.is_over or checkpoint.is_due):
                    slot.description = asdict(progress)
                    slot.arrays = _stored(machines, "last") | _stored(best, "best")
                    checkpoint.save()
                bar.update(epochs.end - first)
        LAST[:] = progress.losses
        return best, self._calibrated(best)

    def _blank(self) -> GuidedMachines:
        settings = self.settings
        shape = settings.shape(len(self.rows.cells), len(self.intercept))
        keys = stream.derive(Epoch(self.seed, 0).key(Purpose.BANKS), np.arange(shape[0]))
        tolerances = np.geomspace(settings.lowest_tolerance, settings.highest_tolerance, shape[1])
        # A clause can be monotone in a column only if the sign of its weight is fixed.
        signs = (np.arange(shape[1]) % 2 * 2 - 1) * self.thermometers.directions.any()
        return GuidedMachines.blank(
            keys,
            np.tile(tolerances.round().astype(np.int16), (shape[0], 1)),
            np.tile(signs.astype(np.int8), (shape[0], 1)),
            len(self.thermometers),
            self.intercept,
            float(self.loss.variance(self.loss.mean(self.intercept[:, None])).mean()),
        )

    def _calibrated(self, machines: GuidedMachines) -> Calibrated:
        cells, y, weights, folds = self.judges
        if not len(rows := np.concatenate(folds)):  # too few rows to hold one out
            return Calibrated(1.0, self.intercept, 0.0)
        scores = np.zeros((len(cells), len(self.intercept)))
        step = 1 + _SCORES_AT_ONCE // (len(machines) * len(self.intercept))
        for first in range(0, max(map(len, folds)), step):
            own = [fold[first : first + step] for fold in folds] * (len(machines) // len(folds))
            chosen = RaggedArray.of(list(map(len, own)), np.concatenate(own))
            found = self.engine.guided_scores(machines, self.thermometers, cells, chosen)
            judged = np.concatenate(own[: len(folds)])
            scores[judged] = found.reshape(-1, len(judged), found.shape[1]).mean(
                axis=0, dtype=float
            )
        changes = np.ascontiguousarray((scores[rows] - self.intercept).T)
        return calibrated(self.loss, y[rows], weights[rows], self.intercept, changes)

    def _subject(self) -> list[Any]:
        """All that decides the result."""
        rows, judges = self.rows, self.judges
        lists = rows.cells, rows.held_out, judges.cells
        return [
            *("guided", self.seed, self.loss.link, asdict(self.settings)),
            *vars(self.thermometers).values(),
            *(array for one in lists for array in (one.starts, one.items)),
            *(rows.targets, rows.visits, judges.y, judges.weights),
        ]


LAST = []


def calibrated(
    loss: Loss, y: NDArray[Any], weights: Floats, intercept: Floats, changes: Floats
) -> Calibrated:
    """The scale of the `changes`, (outputs, rows), that has the least loss.

    It turns them about their mean. Where they say nothing, it is 0 and only the intercept is left.
    """
    weights = weights / weights.sum()

    def value(scale: float) -> float:
        return float((loss.value(y, intercept[:, None] + scale * changes)[0] * weights).sum())

    from scipy.optimize import minimize_scalar

    found = minimize_scalar(
        value, bounds=(0, _LARGEST_SCALE), method="bounded", options={"xatol": 0.01}
    )
    return Calibrated(round(float(found.x), 2), intercept, found.fun)


def _stored(machines: GuidedMachines, prefix: str) -> dict[str, NDArray[Any]]:
    return {f"{prefix}_{name}": array for name, array in vars(machines).items()}


def _restored(arrays: dict[str, NDArray[Any]], prefix: str) -> GuidedMachines:
    return GuidedMachines(
        *(arrays[f"{prefix}_{one.name}"].copy() for one in fields(GuidedMachines))
    )
