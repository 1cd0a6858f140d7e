"""The machine on Iris, beside a perceptron and a small network."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._reproduce.findings import Finding, Picture, Section, Verdict, confirmed_if
from tsetlinkit._reproduce.perceptron.protocol import (
    N_EPOCHS,
    Split,
    clearly_above,
    coded_iris,
    machine,
    splits,
    spread,
)
from tsetlinkit.plots import decision_regions, learning_curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORTED = {"machine": 96, "perceptron": 89, "network": 94}


def perceptron(seed: int) -> Perceptron:
    return Perceptron(max_iter=N_EPOCHS, tol=None, random_state=seed)


def network(seed: int) -> MLPClassifier:
    # At scikit-learn's default rate, 50 epochs leave it undertrained.
    return MLPClassifier((50,), learning_rate_init=0.01, max_iter=N_EPOCHS, random_state=seed)


def _fit(new: Callable[[int], Any], split: Split) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return new(split.seed).fit(split.X, split.y)


def scores(new: Callable[[int], Any], X: Any, y: Any, n_splits: int) -> list[float]:
    """Test accuracy in percent on each split."""
    return [100 * _fit(new, one).score(one.X_test, one.y_test) for one in splits(X, y, n_splits)]


def accuracy(n_splits: int) -> Section:
    X, y = coded_iris()
    learners = {"machine": machine, "perceptron": perceptron, "network": network}
    ours = {name: np.array(scores(new, X, y, n_splits)) for name, new in learners.items()}
    findings = [
        Finding(
            f"The {name} reaches {reported}% (taken as confirmed within one standard deviation).",
            f"{spread(ours[name])}; at least {reported}% on {np.mean(ours[name] >= reported):.0%} "
            "of the splits.",
            confirmed_if(abs(ours[name].mean() - reported) <= ours[name].std()),
        )
        for name, reported in REPORTED.items()
    ]
    findings += [
        Finding(
            f"The machine is more accurate than the {rival}.",
            f"Its lead is {spread(ours['machine'] - ours[rival])} points.",
            confirmed_if(clearly_above(ours["machine"], ours[rival])),
        )
        for rival in ("perceptron", "network")
    ]
    first = _fit(machine, next(splits(X, y, 1)))
    curve = Picture(
        "The machine's learning curve on the first split.",
        lambda figure: learning_curve(first, ax=figure.subplots()),
        (6.0, 3.2),
    )
    title = (
        f"Iris in 16 bits: 50 clauses, 50 epochs, {n_splits} splits (one test row is 3.3 points)"
    )
    return Section(title, tuple(findings), pictures=(curve,))


def boundaries(n_splits: int) -> Section:
    iris = load_iris(as_frame=True)
    X, y = iris.data.iloc[:, 2:], iris.target_names[iris.target]
    learners: dict[str, Callable[[int], Any]] = {
        "machine": partial(machine, booleanizer=Booleanizer(n_thresholds=len(X))),
        "perceptron": lambda seed: make_pipeline(StandardScaler(), perceptron(seed)),
        "network": lambda seed: make_pipeline(StandardScaler(), network(seed)),
    }
    models = {name: _fit(new, next(splits(X, y, 1))) for name, new in learners.items()}

    def draw(figure: "Figure") -> None:
        for (name, model), ax in zip(models.items(), figure.subplots(1, 3), strict=True):
            decision_regions(model, X, y, n_boxes=3, ax=ax).set_title(name)

    changed = {name: _changes_inside_cells(model, X) for name, model in models.items()}
    findings = (
        Finding(
            "The machine's boundaries are stepped; the others' are not.",
            "Cells between neighbouring measured values that a boundary cuts through: "
            + ", ".join(f"{name} {count}" for name, count in changed.items())
            + ".",
            confirmed_if(changed["machine"] == 0 < min(changed["perceptron"], changed["network"])),
        ),
        Finding(
            f"Accuracy on petal length and width, over {n_splits} splits.",
            "; ".join(
                f"{name} {spread(scores(new, X, y, n_splits))}" for name, new in learners.items()
            ),
            Verdict.MEASURED,
        ),
    )
    caption = (
        "Decision regions, with the boxes of the machine's three heaviest rules for each class."
    )
    return Section("Decision boundaries", findings, pictures=(Picture(caption, draw, (10.0, 3.6)),))


def _changes_inside_cells(model: Any, X: pd.DataFrame) -> int:
    """Iris is measured in steps of 0.1, so the machine's thresholds lie on that grid."""
    steps = (np.arange(X[name].min(), X[name].max(), 0.1) for name in X)
    corners = np.column_stack([values.ravel() for values in np.meshgrid(*steps)])
    offsets = [(a, b) for a in (0.01, 0.09) for b in (0.01, 0.09)]
    seen = np.array(
        [model.predict(pd.DataFrame(corners + at, columns=X.columns)) for at in offsets]
    )
    return int((seen != seen[0]).any(axis=0).sum())


def formulas(n_splits: int) -> Section:
    bits, y = coded_iris()
    X = pd.DataFrame(bits, columns=[f"x{bit + 1}" for bit in range(bits.shape[1])])
    y = load_iris().target_names[y]
    findings, table = [], [("s", "class", "fidelity", "formula, first split")]
    for s in (3.9, 20.0):
        models = [(_fit(partial(machine, s=s), one), one) for one in splits(X, y, n_splits)]
        fidelity = [100 * m.formulas(one.X_test, time_limit=0).fidelity for m, one in models]
        findings.append(
            Finding(
                f"The OR of each class's ten heaviest clauses stands for the machine (s = {s:g}; "
                "taken as confirmed from a fidelity of 90%).",
                f"It gives the machine's answer on {spread(fidelity)}% of the test rows.",
                confirmed_if(np.mean(fidelity) >= 90),
            )
        )
        first = models[0][0].formulas(X)
        table += [(f"{s:g}", k, f"{one.fidelity:.0%}", str(one)) for k, one in first.items()]
    return Section("The machine as logic", tuple(findings), tuple(table))


def drop_clause(n_splits: int) -> Section:
    X, y = coded_iris()
    ours = {p: scores(partial(machine, drop_clause=p), X, y, n_splits) for p in (0, 0.25, 0.5)}
    finding = Finding(
        "Dropping clauses cures overfitting (cited; the paper runs no experiment).",
        "Test accuracy " + "; ".join(f"{spread(one)} at {p}" for p, one in ours.items()) + ".",
        confirmed_if(any(clearly_above(ours[p], ours[0]) for p in (0.25, 0.5))),
    )
    return Section("Drop clause", (finding,))
