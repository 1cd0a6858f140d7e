"""The guided machine in plain NumPy, one row after another. docs/guided-machine.md explains it.

The native engine ends in the same bits. That is why all reals here are float32, sums have a fixed
order, and the exponential is a polynomial.
"""

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._engines.guided import (
    HIGHEST_STATE,
    LEVEL,
    LOWEST_STATE,
    MOST_LITERALS,
    Epochs,
    Float32s,
    GuidedMachines,
    GuidedParameters,
    GuidedRows,
    Thermometers,
    inclusions,
)
from tsetlinkit._model.losses import Link

f32 = np.float32

VISITS, ORDER, STEPS, FORGETTING, START, SKIPS = range(6)
"""Labels that keep apart the draws of an epoch."""

_LANES = 16
_LARGEST_LOG, _LARGEST_STEP = f32(12), f32(16)
# How fast the running means move.
_MEAN_RATE, _NORM_RATE, _CURVATURE_RATE = f32(0.004), f32(0.01), f32(0.001)
_PULL_ROWS = f32(4000)
_TINY = f32(1e-9)
_LEAST_CURVATURE = f32(0.01)
_LEAST_GRADIENT = f32(0.01)
"""A smaller one is rounded to this or to 0, by chance. Most classes are then skipped on a row."""
_MOST_NEGLECT, _LEAST_USE = f32(32), f32(1e-30)
"""A thermometer is neglected in full if the last favoured one has so many times its use."""


def train(
    machines: GuidedMachines,
    thermometers: Thermometers,
    parameters: GuidedParameters,
    rows: GuidedRows,
    epochs: Epochs,
) -> None:
    for number in range(len(machines)):
        machine = _Machine(machines, number, thermometers)
        for epoch in range(epochs.first, epochs.end):
            key = stream.derive(machines.keys[number], epochs.round, epoch)
            order = _order(key, rows.visits, rows.held_out[number])
            if len(order):
                _Epoch(machine, parameters, rows, key, order).run(epochs, epoch)


def scores(
    machines: GuidedMachines, thermometers: Thermometers, cells: RaggedArray, chosen: RaggedArray
) -> Float32s:
    found = np.empty((len(chosen.items), machines.bias.shape[1]), f32)
    for number in range(len(machines)):
        machine = _Machine(machines, number, thermometers)
        for at in range(*chosen.span(number).indices(len(found))):
            found[at] = machine.scores(machine.outputs(machine.literals(cells[chosen.items[at]])))
    return found


class _Machine:
    """Views of one machine's arrays."""

    def __init__(self, machines: GuidedMachines, number: int, thermometers: Thermometers) -> None:
        self.thermometers, self.runs = thermometers, np.cumsum(thermometers.is_first)
        self.tolerances, self.signs = machines.tolerances[number], machines.signs[number]
        self.states, self.weights = machines.states[number], machines.weights[number]
        self.bias, self.running = machines.bias[number], machines.running[number]
        self.means = machines.mean_outputs[number]
        self.included = inclusions(self.states, thermometers)

    def literals(self, cells: NDArray[np.int32]) -> NDArray[np.bool_]:
        """(bits, 2): each bit and its negation."""
        true = np.zeros(len(self.runs), dtype=bool)
        for cell in cells:
            true[: cell + 1] |= self.runs[: cell + 1] == self.runs[cell]
        return np.column_stack([true, ~true])

    def outputs(self, literals: NDArray[np.bool_]) -> Float32s:
        """From 1 with no false literal, down to 0 with as many as the tolerance."""
        margins = np.maximum(self.tolerances - self.included[~literals].sum(axis=0), 0)
        margins[self.included.sum(axis=(0, 1)) >= MOST_LITERALS] = 0
        return np.asarray(margins.astype(f32) * (1 / self.tolerances.astype(f32)))

    def scores(self, outputs: Float32s) -> Float32s:
        return np.asarray(_sum(self.weights * outputs) + self.bias)

    def forgetting(self, parameters: GuidedParameters) -> NDArray[np.float64]:
        """By bit, for an epoch. Hundreds of idle columns would together fit the noise."""
        shares = np.zeros(len(self.runs), f32)
        firsts = np.flatnonzero(self.thermometers.is_first)
        if len(firsts) > parameters.n_favoured:
            tolerances = self.tolerances.astype(f32)
            sizes = (self.weights * self.weights).cumsum(axis=0)[-1]
            counts = np.add.reduceat(self.included.sum(axis=1), firsts).astype(f32)
            uses = _sum(counts * counts * (sizes * self.means / (tolerances * tolerances)))
            ratios = np.sort(uses)[-parameters.n_favoured] / (uses + _LEAST_USE)
            shares = ((ratios.clip(1, _MOST_NEGLECT) - 1) / (_MOST_NEGLECT - 1))[self.runs - 1]
        rates = parameters.forgetting + parameters.neglect * shares.astype(np.float64)
        return np.asarray(rates / 2.0 ** self.thermometers.doublings.astype(int))

    def set_states(self, states: NDArray[np.integer]) -> None:
        """A clause of one sign may include only those literals that keep the score monotone."""
        wanted = self.thermometers.directions[:, None, None] * np.array([[1], [-1]]) * self.signs
        self.states[:] = np.where(
            wanted < 0, LOWEST_STATE, states.clip(LOWEST_STATE, HIGHEST_STATE)
        )
        self.included = inclusions(self.states, self.thermometers)


class _Epoch:
    def __init__(
        self,
        machine: _Machine,
        parameters: GuidedParameters,
        rows: GuidedRows,
        key: stream.Keys,
        order: list[int],
    ) -> None:
        self.machine, self.parameters, self.rows = machine, parameters, rows
        self.key, self.order = key, order
        self.pending = np.zeros(machine.states.shape, np.int32)
        self.n_active = np.zeros(len(machine.signs), np.int64)
        self.errors = np.ones(len(order), f32)
        self.forgetting = machine.forgetting(parameters)

    def run(self, epochs: Epochs, epoch: int) -> None:
        n_steps, size = len(self.order), self.parameters.batch_size
        if epochs.round == epoch == 0:
            self._start(np.arange(len(self.n_active)), 0)
        for first in range(0, n_steps, size):
            left = 1 - (epoch + first / n_steps) / epochs.n_in_round
            end = min(first + size, n_steps)
            for step in range(first, end):
                self._learn(step, left)
            self._end_batch(first, left * (end - first) / n_steps)
        if 4 * (epoch + 1) <= 3 * epochs.n_in_round:  # a new clause needs time to learn
            self._start(np.flatnonzero(self.n_active < self.parameters.least_active), 1)

    def _learn(self, step: int, left: float) -> None:
        machine, parameters, row = self.machine, self.parameters, self.order[step]
        literals = machine.literals(self.rows.cells[row])
        outputs = machine.outputs(literals)
        mean = _inverse_link(parameters.link, machine.scores(outputs))
        gradient = _gradient(parameters, self.rows.targets[row], mean, self.rows.factors[row])
        if parameters.link in ("logit", "softmax"):
            lot = f32(stream.draw(stream.derive(self.key, SKIPS), step) / stream.CERTAIN)
            rounded = np.copysign(np.maximum(abs(gradient), _LEAST_GRADIENT), gradient)
            gradient = rounded * (abs(gradient) > _LEAST_GRADIENT * lot)
        self.errors[step] = abs(gradient).cumsum()[-1]

        # How far the loss would fall if each clause's output rose.
        is_active = outputs > 0
        pulls = (machine.weights * gradient[:, None]).cumsum(axis=0)[-1] * is_active
        self.n_active += is_active
        size = _sum(abs(pulls)) / f32(max(is_active.sum(), 1))
        machine.running[3] = min(machine.running[3] + f32(0.5), _PULL_ROWS)
        machine.running[2] += (size - machine.running[2]) / (machine.running[3] + 1)
        # A literal that is false holds the clause down: a pull excludes it, a push includes it.
        factor = f32(parameters.feedback * left) / (machine.running[2] + _TINY)
        most = f32(parameters.most_feedback)
        steps = (pulls * -factor).clip(-most, most) + (most + self._uniform(STEPS, step))
        self.pending[~literals] += steps.astype(np.int32) - parameters.most_feedback

        # The weights take a normalised step, on centred outputs.
        machine.means += _MEAN_RATE * (outputs - machine.means)
        centred = outputs - machine.means
        norm = _sum(centred * centred) + 1
        machine.running[0] += _NORM_RATE * (norm - machine.running[0])
        rate = f32(parameters.learning_rate * left) / max(machine.running[0], norm * f32(0.5))
        if parameters.link == "logit":  # or a rare class would not be learnt
            curvature = (mean * (1 - mean)).cumsum()[-1] / f32(len(mean))
            machine.running[1] += _CURVATURE_RATE * (curvature - machine.running[1])
            rate /= machine.running[1] + _LEAST_CURVATURE
        machine.weights += (rate * gradient)[:, None] * centred
        machine.weights[machine.weights * machine.signs < 0] = 0
        machine.bias += rate * gradient * (1 - _sum(centred * machine.means))

    def _end_batch(self, first: int, fraction: float) -> None:
        machine, parameters = self.machine, self.parameters
        wanted = self.forgetting * fraction
        forgotten = (wanted + self._uniform(FORGETTING, first)).astype(np.int32)[:, None, None]
        machine.set_states(machine.states + self.pending - forgotten)
        self.pending[:] = 0
        lost = machine.weights * f32(parameters.weight_decay * fraction)
        machine.weights -= lost
        machine.bias += _sum(lost * machine.means)
        np.maximum(machine.means, _TINY, out=machine.means)  # denormal numbers are slow

    def _start(self, clauses: NDArray[np.intp], label: int) -> None:
        """Each includes some literals that are true on one row, which is drawn by its error."""
        machine, parameters = self.machine, self.parameters
        states, bits = machine.states.astype(np.int32), np.arange(len(machine.runs))
        sizes = 1 << machine.thermometers.doublings.astype(np.int64)
        errors = self.errors.astype(np.float64).cumsum()
        for clause in clauses.tolist():
            key = stream.derive(self.key, START, label, clause)
            drawn = stream.draw(stream.derive(key, 0), 0) / stream.CERTAIN * errors[-1]
            row = self.order[min(int(np.searchsorted(errors, drawn, "right")), len(errors) - 1)]
            literals = machine.literals(self.rows.cells[row])
            lots = stream.draw(stream.derive(key, 1), machine.runs) / stream.CERTAIN
            share = (
                parameters.start_literals * int(machine.tolerances[clause]) / max(sizes.sum(), 1)
            )
            wanted = share / parameters.start_columns * sizes * (lots < parameters.start_columns)
            chances = stream.draw(stream.derive(key, 2), bits) / stream.CERTAIN
            depths = stream.below(LEVEL, stream.derive(key, 3), np.arange(2 * len(bits)))
            depths = depths.reshape(-1, 2)
            high = (depths * (np.maximum(wanted, 1) / sizes)[:, None]).clip(max=HIGHEST_STATE)
            is_included = literals & (chances < wanted)[:, None]
            states[:, :, clause] = np.where(is_included, high.astype(np.int32), -1 - depths)
        machine.set_states(states)
        machine.weights[:, clauses] = 0

    def _uniform(self, label: int, index: int) -> np.float32:
        """Below 1, in 256ths. Added before rounding down, it keeps small steps right on average."""
        return f32(stream.below(256, stream.derive(self.key, label), index)) / f32(256)


def _order(key: stream.Keys, visits: Float32s, held_out: NDArray[np.int32]) -> list[int]:
    rows = np.arange(len(visits))
    counts = (visits + stream.draw(stream.derive(key, VISITS), rows) / stream.CERTAIN).astype(int)
    counts[held_out] = 0
    order: list[int] = np.repeat(rows, counts).tolist()
    for at in range(1, len(order)):
        other = int(stream.below(at + 1, stream.derive(key, ORDER), at))
        order[at], order[other] = order[other], order[at]
    return order


def _inverse_link(link: Link, scores: Float32s) -> Float32s:
    if link == "logit":
        odds = _exp(-abs(scores))
        return np.asarray(np.where(scores < 0, odds, f32(1)) / (odds + 1))
    if link == "softmax":
        odds = _exp(scores - scores.max())
        return np.asarray(odds * (1 / odds.cumsum()[-1]))
    return scores


def _gradient(
    parameters: GuidedParameters, target: Float32s, mean: Float32s, factor: np.float32
) -> Float32s:
    """Downhill, for what `_inverse_link` gave: under a log link, that is still the score."""
    if parameters.link == "log":
        score = mean.clip(-_LARGEST_LOG, _LARGEST_LOG)
        step = factor * (target * _exp(-score) - 1) * _exp(f32(2 - parameters.power) * score)
        return np.asarray(step.clip(-_LARGEST_STEP, _LARGEST_STEP))
    if parameters.quantile:
        return np.asarray(f32(parameters.quantile) - (target < mean).astype(f32))
    return target - mean


def _exp(x: Float32s) -> Float32s:
    """A short series for x / 32, squared five times. Right to 1e-5 up to 0, and 0.2% up to 12."""
    x = np.maximum(x, f32(-20)) * f32(1 / 32)
    power = 1 + x * (1 + x * (f32(1 / 2) + x * (f32(1 / 6) + x * f32(1 / 24))))
    for _ in range(5):
        power = power * power
    return np.asarray(power)


def _sum(values: Float32s) -> Float32s:
    """Over the clauses: every 16th in turn, and then those sums by halves, as vectors do."""
    sums = values.reshape(*values.shape[:-1], -1, _LANES).cumsum(axis=-2)[..., -1, :]
    while (half := sums.shape[-1] // 2) > 0:
        sums = sums[..., :half] + sums[..., half:]
    return np.asarray(sums[..., 0])
