"""Whether weights alone can fit the data, and how many mistakes the search for them can cost."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog, nnls

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import instance
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.parameters import learning_of

Floats = NDArray[np.float64]

_MOST_CLAUSES = 2000
_ROWS_PER_ROUND = 200
_TOLERANCE = 1e-7
_INFEASIBLE = 2


@dataclass(frozen=True)
class Separability:
    """Of one class against the rest, by that class's clauses."""

    separable: bool
    margin: float
    """The largest margin of a weight vector of length 1; 0 if there is none."""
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

    Only weights that the model can reach count: `weight_floor` keeps each on its side of zero, and
    there is a threshold only with `learn_threshold`.
    """
    instance(TsetlinClassifier, "a TsetlinClassifier").check("model", model)
    bits, labels = model._labelled_bits(X, y)
    if labels is None:
        raise InputError("separability needs the labels y.")
    if len(model.polarity_) > _MOST_CLAUSES:
        raise InputError(f"The margin is solved for at most {_MOST_CLAUSES} clauses a class.")
    voter, results = model._fitted.voter, {}
    n_clauses = len(model.polarity_)
    for bank, label in enumerate(model.classes_.tolist()):
        clauses = voter.literals.part(bank * n_clauses, (bank + 1) * n_clauses)
        outputs = model._engine().clause_outputs(clauses, bits)
        results[label] = _of_bank(model, bank, outputs, np.where(labels == bank, 1, -1))
    return results


def _of_bank(
    model: TsetlinClassifier, bank: int, outputs: NDArray[np.bool_], targets: NDArray[Any]
) -> Separability:
    learning = learning_of(model._checked_parameters())
    threshold = int(model.thresholds_[bank])
    # Each row times the weights is the vote, signed so that right is positive.
    rows, weights = outputs * model.polarity_, model.weights_[bank].astype(np.float64)
    floors = np.full(
        len(weights), -np.inf if learning.weight_floor is None else learning.weight_floor
    )
    if learning.learn_threshold or threshold:
        rows = np.column_stack([rows, np.full(len(rows), -1, dtype=np.int8)])
        weights, floors = np.append(weights, threshold), np.append(floors, -np.inf)
    rows = rows * targets[:, None].astype(np.int8)
    squared_radius = int(np.count_nonzero(rows, axis=1).max())

    shortest = _nearest_separator(rows, np.zeros_like(weights), np.minimum(floors, 0))
    if shortest is None:
        return Separability(False, 0.0, squared_radius**0.5, None)
    bound = None
    every_weight_learns = learning.weighted and not model.drop_clause
    if (
        every_weight_learns
        and learning.selection != "always"
        and (learning.learn_threshold or not threshold)
    ):
        # An update brings the weights closer, by r in squared distance, to any that win by r.
        r = squared_radius + (0 if learning.selection == "mistakes" else 2 * learning.T)
        goal = _nearest_separator(rows, weights / r, floors / r)
        if goal is not None:
            bound = r * float(np.sum((goal - weights / r) ** 2))
            bound *= 2 if learning.selection == "proportional" else 1
    return Separability(True, 1 / float(np.linalg.norm(shortest)), squared_radius**0.5, bound)


def _nearest_separator(rows: NDArray[np.int8], start: Floats, floors: Floats) -> Floats | None:
    """The point nearest `start` with rows @ w >= 1 and w >= floors, adding rows as they bind."""
    bounded = np.isfinite(floors)
    binding = np.empty((0, len(start)))
    point = np.maximum(start, floors)
    while True:
        slack = np.einsum("ij,j->i", rows, point) - 1
        if slack.min() >= -_TOLERANCE:
            return point
        worst = np.argsort(slack)[: min(_ROWS_PER_ROUND, np.count_nonzero(slack < -_TOLERANCE))]
        grown = np.unique(np.vstack([binding, rows[worst]]), axis=0)
        if len(grown) == len(binding):
            return point  # the rest is rounding error
        binding, ones = grown, np.ones(len(grown))
        limits = [(floor, None) for floor in floors]
        if linprog(np.zeros(len(start)), -binding, -ones, bounds=limits).status == _INFEASIBLE:
            return None
        constraints = np.vstack([binding, np.eye(len(start))[bounded]])
        point = start + _shortest(
            constraints, np.append(ones, floors[bounded]) - constraints @ start
        )


def _shortest(constraints: Floats, least: Floats) -> Floats:
    """The shortest x with constraints @ x >= least: Lawson and Hanson's least-distance method."""
    system = np.vstack([constraints.T, least])
    last = np.eye(len(system))[-1]
    residual = system @ nnls(system, last, maxiter=30 * len(least))[0] - last
    return -residual[:-1] / residual[-1]
