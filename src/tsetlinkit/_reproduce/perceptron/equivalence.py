"""The engine's weight update beside scikit-learn's perceptron."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import Perceptron

from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._reproduce.findings import Section
from tsetlinkit._reproduce.perceptron.gates import GATES, INPUTS
from tsetlinkit.theory import separability

_PROBLEMS = 10
_EPOCHS = 12


def section() -> Section:
    section = Section("Weight learning as perceptron learning")
    agreeing = _agreements_with_perceptron()
    section.correct(
        "The weight update is the perceptron's, on clause outputs.",
        f"Equal to scikit-learn's Perceptron after every sample in {agreeing['mistakes']} of "
        f"{_PROBLEMS} random problems, given frozen automata, signed weights and feedback on "
        f"mistakes only. With the ordinary random selection: {agreeing['proportional']}.",
        agreeing["mistakes"] == _PROBLEMS > agreeing["proportional"],
    )
    X, both_bits = INPUTS.to_numpy(), np.eye(2, 4)
    for name in ("OR", "AND"):
        model = as_perceptron(both_bits, [1, 1])
        bound = separability(model, X, GATES[name])[1].bound
        vectors = trace(model, X, GATES[name], _EPOCHS)
        w1, w2, bias = vectors[-1]
        section.confirm(
            f"The perceptron's bound on mistakes carries over ({name}, clauses x1 and x2).",
            f"{n_updates(vectors)} updates, against a bound of {bound:.0f}, end at the weights "
            f"{w1} and {w2} and the threshold {-bias}.",
            model.score(X, GATES[name]) == 1 and n_updates(vectors) <= (bound or 0),
        )
    signed, floored = (
        n_updates(trace(as_perceptron([[1, 0]], weight_floor=floor), [[0], [1]], [1, 0], 50))
        for floor in (None, 0)
    )
    section.correct(
        "The guarantee holds with the paper's weight floor of 0.",
        f"On NOT with the one clause x, signed weights stop after {signed} updates; with the "
        f"floor, {floored} of 100 samples cause one. The solution must respect the floor.",
        signed < 10 and floored > 90,
    )
    return section


def as_perceptron(clauses: Any, polarity: Any = None, **changes: Any) -> TsetlinClassifier:
    """Frozen clauses with zero weights, under the conditions of the equivalence."""
    conditions = {
        "freeze_automata": True,
        "selection": "mistakes",
        "weight_floor": None,
        "learn_threshold": True,
        "shuffle": False,
        "random_state": 0,
    }
    weights = np.zeros((2, len(clauses)))
    return TsetlinClassifier.from_arrays(
        [clauses, clauses], weights, polarity=polarity, **conditions | changes
    )


def trace(model: TsetlinClassifier, X: Any, y: Any, n_epochs: int) -> NDArray[np.int64]:
    """Class 1's signed weights and bias, at the start and after each sample."""

    def vector() -> NDArray[Any]:
        return np.append(model.weights_[1] * model.polarity_, -model.thresholds_[1])

    vectors = [vector()]
    for row in list(range(len(X))) * n_epochs:
        model.partial_fit(X[row : row + 1], y[row : row + 1])
        vectors.append(vector())
    return np.array(vectors, dtype=np.int64)


def n_updates(vectors: NDArray[np.int64]) -> int:
    return int(np.diff(vectors, axis=0).any(axis=1).sum())


def _agreements_with_perceptron() -> dict[str, int]:
    """For two kinds of selection, in how many random problems every update is the same."""
    rng, agreeing = np.random.default_rng(0), {"mistakes": 0, "proportional": 0}
    for _ in range(_PROBLEMS):
        X, clauses = rng.integers(2, size=(40, 6)), rng.random((8, 12)) < 0.15
        outputs = as_perceptron(clauses).transform(X)[:, len(clauses) :]
        scores = outputs @ rng.normal(size=len(clauses))
        y = (scores > scores.mean()).astype(int)
        peer, expected = Perceptron(shuffle=False), []
        for row in range(len(X)):
            peer.partial_fit(outputs[row : row + 1], y[row : row + 1], classes=[0, 1])
            expected.append(np.append(peer.coef_, peer.intercept_))
        for selection in agreeing:
            vectors = trace(as_perceptron(clauses, selection=selection), X, y, 1)
            agreeing[selection] += np.array_equal(vectors[1:], expected)
    return agreeing
