"""Whether weights alone can fit the data, and how many mistakes the search for them can cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import instance
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._machines.families import hyperparameters_of

_MOST_CLAUSES = 2000
_FEWEST_NEW_ROWS = 200
_TOLERANCE = 1e-7
_NO_RESIDUAL = 1e-6


@dataclass(frozen=True)
class Separability:
    """Of one class against the rest, by that class's clauses."""

    separable: bool
    margin: float
    """The largest margin of a weight vector of length 1; 0 if there is none.

    If a weight or threshold is fixed, or a weight is negative despite a floor, it is the margin of
    the shortest reachable weights that win every row by 1.
    """
    radius: float
    """R, the length of the longest vector of clause outputs, the threshold's 1 included."""
    bound: float | None
    """The most mistakes that training on with frozen automata can make, in any order.

    It starts from the present weights, and from zero a perceptron's is (radius / margin)^2. It
    counts updates for selection "mistakes" and "margin", and holds on average for "proportional".
    None if there is no guarantee.
    """


def separability(model: TsetlinClassifier, X: Any, y: Any) -> dict[Any, Separability]:
    """For each class, whether some weights on its clauses vote right on every row.

    Only weights that the model can reach count: none falls below `weight_floor` or further below
    it, they move only if `weighted`, and the threshold moves only with `learn_threshold`.
    """
    instance(TsetlinClassifier, "a TsetlinClassifier").check("model", model)
    bits, labels = model._labelled_bits(X, y)
    if labels is None:
        raise InputError("separability needs the labels y.")
    if (n_clauses := len(model.polarity_)) > _MOST_CLAUSES:
        raise InputError(f"The margin is solved for at most {_MOST_CLAUSES} clauses a class.")
    clauses, results = model._model.clauses, {}
    for bank, label in enumerate(model.classes_.tolist()):
        own = clauses.take(slice(bank * n_clauses, (bank + 1) * n_clauses))
        outputs = model._engine().clause_outputs(own, bits)
        results[label] = _of_bank(model, bank, outputs, np.where(labels == bank, 1, -1))
    return results


def _of_bank(
    model: TsetlinClassifier, bank: int, outputs: NDArray[np.bool_], targets: NDArray[Any]
) -> Separability:
    settings = hyperparameters_of(model._checked_parameters())
    threshold = int(model.thresholds_[bank])
    # Each row times the weights is the vote, signed so that right is positive.
    rows, weights = outputs * model.polarity_, model.weights_[bank].astype(np.float64)
    floor = -np.inf if settings.weight_floor is None else settings.weight_floor
    floors, moves = np.full(len(weights), floor), np.full(len(weights), settings.weighted)
    if settings.learn_threshold or threshold:
        rows = np.column_stack([rows, np.full(len(rows), -1, dtype=np.int8)])
        weights, floors = np.append(weights, [threshold]), np.append(floors, -np.inf)
        moves = np.append(moves, settings.learn_threshold)
    rows = rows * targets[:, None].astype(np.int8)
    rows = rows[list({row.tobytes(): at for at, row in enumerate(rows)}.values())]
    squared_radius = int(np.count_nonzero(rows, axis=1).max())

    # A weight that is already below the floor may stay there.
    margin = _margin(rows, weights, np.minimum(floors, weights), moves)
    bound = None
    if margin and moves.all() and not model.drop_clause and settings.selection != "always":
        # An update brings the weights closer, by r in squared distance, to any that win by r.
        r = squared_radius + (0 if settings.selection == "mistakes" else 2 * settings.T)
        goal = _nearest_separator(rows, np.ones(len(rows)), weights / r, floors / r)
        if goal is not None:
            bound = r * float(np.sum((goal - weights / r) ** 2))
            bound *= 2 if settings.selection == "proportional" else 1
    return Separability(margin > 0, margin, squared_radius**0.5, bound)


def _margin(
    rows: NDArray[np.int8], weights: Floats, floors: Floats, moves: NDArray[np.bool_]
) -> float:
    """That of the shortest reachable weights that win every row, or 0."""
    point, floors = np.where(moves, 0, weights), floors[moves]
    if not point.any() and (floors[np.isfinite(floors)] >= 0).all():
        floors = np.minimum(floors, 0)  # only the direction counts: any multiple is reachable
    least = 1 - _votes(rows, point)
    found = _nearest_separator(rows[:, moves], least, np.zeros(len(floors)), floors)
    if found is None:
        return 0.0
    point[moves] = found
    return float(_votes(rows, point).min() / np.linalg.norm(point))


def _votes(rows: NDArray[np.int8], weights: Floats) -> Floats:
    votes: Floats = np.einsum("ij,j->i", rows, weights)  # without a copy of the rows as floats
    return votes


def _nearest_separator(
    rows: NDArray[np.int8], least: Floats, start: Floats, floors: Floats
) -> Floats | None:
    """The point nearest `start` with rows @ w >= least and w >= floors, adding rows as needed."""
    bounded = np.isfinite(floors)
    binding = np.zeros(len(rows), dtype=bool)
    point = np.maximum(start, floors)
    while True:
        slack = np.where(binding, 0, _votes(rows, point) - least)
        n_short = int(np.count_nonzero(slack < -_TOLERANCE))
        if not n_short:
            return point
        # Each round solves from scratch, so they grow to keep their number small.
        n_new = min(n_short, max(_FEWEST_NEW_ROWS, int(binding.sum())))
        binding[np.argsort(slack)[:n_new]] = True
        constraints = np.vstack([rows[binding], np.eye(len(start))[bounded]])
        needed = np.append(least[binding], floors[bounded]) - constraints @ start
        if (step := _shortest(constraints, needed)) is None:
            return None
        point = start + step


def _shortest(constraints: Floats, least: Floats) -> Floats | None:
    """The shortest x with constraints @ x >= least: Lawson and Hanson's least-distance method."""
    scale = float(least.max())  # so that large weights do not look like no solution
    system = np.vstack([constraints.T, least / scale])
    last = np.zeros(len(system))
    last[-1] = 1
    residual = system @ nnls(system, last, maxiter=30 * len(least))[0] - last
    # The residual has the length 1 / sqrt(1 + |x|^2), and vanishes if there is no x.
    length = float(np.linalg.norm(residual))
    return None if length < _NO_RESIDUAL else residual[:-1] * (scale / length**2)
