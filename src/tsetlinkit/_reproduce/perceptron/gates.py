"""The worked examples on two bits."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import Perceptron

from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._reproduce.findings import Picture, Section
from tsetlinkit.plots import decision_regions

INPUTS = pd.DataFrame({"x1": [0, 0, 1, 1], "x2": [0, 1, 0, 1]})
GATES = {"OR": [0, 1, 1, 1], "AND": [0, 0, 0, 1], "XOR": [0, 1, 1, 0]}

_RUNS = 100


def section() -> Section:
    section = Section("OR, AND and XOR (T = 2, s = 3.9, unweighted)")
    example = TsetlinClassifier.from_rules({0: [], 1: ["x2", "x1 AND NOT x2"]}, INPUTS)
    table = example.predict(INPUTS).tolist()
    section.correct(
        "The clauses x2 and (x1 AND NOT x2) compute AND.",
        f"On 00, 01, 10, 11 they give {table}, which is {example.formulas(INPUTS)[1]}.",
        table == GATES["OR"],
    )
    exact = {name: _exact_machines(y) for name, y in GATES.items()}
    perceptrons = {name: Perceptron(tol=None).fit(INPUTS, y) for name, y in GATES.items()}
    linear = {name: perceptrons[name].score(INPUTS, y) for name, y in GATES.items()}
    section.confirm(
        "The machine and the perceptron both learn OR and AND.",
        f"Four clauses a class are exact in {len(exact['OR'])} and {len(exact['AND'])} of "
        f"{_RUNS} runs; the perceptron scores {linear['OR']:.0%} and {linear['AND']:.0%}.",
        all(linear[name] == 1 and len(exact[name]) > _RUNS / 2 for name in ("OR", "AND")),
    )
    section.confirm(
        "Four clauses separate XOR, which no perceptron on the raw bits can.",
        f"Exact in {len(exact['XOR'])} of {_RUNS} runs; the perceptron scores {linear['XOR']:.0%}.",
        len(exact["XOR"]) > _RUNS / 2 and linear["XOR"] < 1,
    )
    caption = "Above, the first exact machine for each gate. Below, the perceptron and its line."
    section.pictures = [Picture(caption, partial(_draw, exact, perceptrons), (9.0, 5.6), (2, 3))]
    return section


def _exact_machines(y: list[int]) -> list[TsetlinClassifier]:
    X = pd.concat([INPUTS] * 25)
    new = partial(TsetlinClassifier, 4, T=2, s=3.9, weighted=False, boost=False, n_epochs=50)
    models = (new(random_state=seed).fit(X, y * 25) for seed in range(_RUNS))
    return [model for model in models if model.score(INPUTS, y) == 1]


def _draw(exact: dict[str, list[Any]], perceptrons: dict[str, Any], ax: NDArray[Any]) -> None:
    for (name, y), (above, below) in zip(GATES.items(), ax.T, strict=True):
        for model in exact[name][:1]:
            decision_regions(model, INPUTS, y, n_boxes=0, ax=above).set_title(f"{name}: machine")
        decision_regions(perceptrons[name], INPUTS, y, ax=below).set_title(f"{name}: perceptron")
        weights, bias = perceptrons[name].coef_[0], perceptrons[name].intercept_[0]
        if weights.any():
            nearest = -bias * weights / np.sum(weights**2)
            below.axline(nearest, nearest + weights[::-1] * [1, -1], color="black", linewidth=1)
