"""The paper's experiments on Iris. It states neither T, s nor the split, so these are ours."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Perceptron
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tsetlinkit._base.bits import Bits
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._engines.base import get_engine
from tsetlinkit._engines.schedule import Epoch
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._machines.families import hyperparameters_of
from tsetlinkit._model.automata import MAX_STATES, Machine, alternating_polarity
from tsetlinkit._reproduce.findings import Picture, Section, Verdict
from tsetlinkit.plots import decision_regions, learning_curve

N_CLAUSES, T, S, N_EPOCHS = 50, 50, 3.9, 50

REPORTED = {"machine": 96, "perceptron": 89, "network": 94}

_S_VALUES = (1.5, 2.0, 3.9, 10.0, 20.0, 100.0)
_SMALL, _LARGE = 2.0, 10.0
_GOAL, _MOST_EPOCHS = 0.95, 100
_MEASURES = {
    "literals": "literals per clause",
    "bytes": "bytes, as lists of literals",
    "microseconds": "microseconds per epoch",
    "epochs": "epochs to 95%, if reached",
    "accuracy": "test accuracy",
}


class Split(NamedTuple):
    X: Any
    X_test: Any
    y: Any
    y_test: Any
    seed: int


def accuracy(n_splits: int) -> Section:
    section = Section(
        f"Iris in 16 bits: 50 clauses, 50 epochs, {n_splits} splits (one test row is 3.3 points)"
    )
    X, y = binned_iris()
    learners = {"machine": classifier, "perceptron": _perceptron, "network": _network}
    ours = {name: np.array(scores(new, X, y, n_splits)) for name, new in learners.items()}
    for name, reported in REPORTED.items():
        section.confirm(
            f"The {name} reaches {reported}% (taken as confirmed within one standard deviation).",
            f"{_spread(ours[name])}; at least {reported}% on {np.mean(ours[name] >= reported):.0%} "
            "of the splits.",
            abs(ours[name].mean() - reported) <= ours[name].std(),
        )
    for rival in "perceptron", "network":
        section.confirm(
            f"The machine is more accurate than the {rival}.",
            f"Its lead is {_spread(ours['machine'] - ours[rival])} points.",
            _clearly_above(ours["machine"], ours[rival]),
        )
    curve = partial(learning_curve, _fit(classifier, next(splits(X, y, 1))))
    caption = "The machine's learning curve on the first split."
    section.pictures = [Picture(caption, curve, (6.0, 3.2))]
    return section


def boundaries(n_splits: int) -> Section:
    section, iris = Section("Decision boundaries"), load_iris(as_frame=True)
    X, y = iris.data.iloc[:, 2:], iris.target_names[iris.target]
    learners: dict[str, Callable[[int], Any]] = {
        "machine": partial(classifier, booleanizer=Booleanizer(n_thresholds=len(X))),
        "perceptron": lambda seed: make_pipeline(StandardScaler(), _perceptron(seed)),
        "network": lambda seed: make_pipeline(StandardScaler(), _network(seed)),
    }
    models = {name: _fit(new, next(splits(X, y, 1))) for name, new in learners.items()}
    changed = {name: _changes_inside_cells(model, X) for name, model in models.items()}
    section.confirm(
        "The machine's boundaries are stepped; the others' are not.",
        "Cells between neighbouring measured values that a boundary cuts through: "
        f"{', '.join(f'{name} {count}' for name, count in changed.items())}.",
        changed["machine"] == 0 < min(changed["perceptron"], changed["network"]),
    )
    found = (f"{name} {_spread(scores(new, X, y, n_splits))}" for name, new in learners.items())
    claim = f"Accuracy on petal length and width, over {n_splits} splits."
    section.add(Verdict.MEASURED, claim, "; ".join(found))

    def draw(ax: NDArray[Any]) -> None:
        for (name, model), panel in zip(models.items(), ax, strict=True):
            decision_regions(model, X, y, n_boxes=3, ax=panel).set_title(name)

    caption = (
        "Decision regions, with the boxes of the machine's three heaviest rules for each class."
    )
    section.pictures = [Picture(caption, draw, (10.0, 3.6), (1, 3))]
    return section


def specificity(n_splits: int) -> Section:
    """What s does to the clauses, the size of the model and the time to train it."""
    section = Section("The effect of s (the paper's numbers were not available)")
    X, y = binned_iris()
    # Split by split, so that a busy moment on the computer slows every s alike.
    records = [_measure_at(split, s) for split in splits(X, y, n_splits) for s in _S_VALUES]
    runs = pd.DataFrame(records).groupby("s")
    small, large = runs.get_group(_SMALL), runs.get_group(_LARGE)

    def both(measure: str) -> str:
        return f"{_spread(small[measure])} at s = 2, {_spread(large[measure])} at s = 10"

    lengths = runs.literals.mean()
    section.confirm(
        "A larger s gives longer clauses.",
        f"From {lengths.iloc[0]:.1f} literals at s = 1.5 to {lengths.iloc[-1]:.1f} at s = 100.",
        all(a < b for a, b in pairwise(lengths)),
    )
    section.correct(
        "A smaller s needs less memory.",
        f"Only once the automata are dropped: in bytes, {both('bytes')}. In training there are "
        f"{small.automata.max()} and {large.automata.max()} automata.",
        _clearly_above(large["bytes"].to_numpy(), small["bytes"].to_numpy()),
    )
    section.confirm(
        "A smaller s needs less time per epoch.",
        f"In microseconds, {both('microseconds')}.",
        _clearly_above(large.microseconds.to_numpy(), small.microseconds.to_numpy()),
    )
    epochs = np.column_stack([small.epochs, large.epochs])
    at_small, at_large = epochs[~np.isnan(epochs).any(axis=1)].T
    section.confirm(
        "A smaller s needs more epochs to reach 95%.",
        f"On the {len(at_small)} splits where both reach it within {_MOST_EPOCHS} epochs, the "
        f"median is {np.median(at_small):g} at s = 2 and {np.median(at_large):g} at s = 10.",
        _clearly_above(at_small, at_large),
    )
    section.table = [("s", *(f"{s:g}" for s in _S_VALUES))]
    for key, name in _MEASURES.items():
        section.table.append((name, *(_spread(one.dropna()) for _, one in runs[key])))
    section.table.append(("splits that reach 95%", *runs.epochs.count()))
    caption, panels = "Medians and quartiles over the splits.", (1, len(_MEASURES))
    section.pictures = [Picture(caption, partial(_draw_measures, runs), (10.0, 2.8), panels)]
    return section


def formulas(n_splits: int) -> Section:
    bits, y = binned_iris()
    X = pd.DataFrame(bits, columns=[f"x{bit + 1}" for bit in range(bits.shape[1])])
    y = load_iris().target_names[y]
    header = "s", "class", "fidelity", "formula, first split"
    section = Section("The machine as logic", table=[header])
    for s in (3.9, 20.0):
        models = [(_fit(partial(classifier, s=s), one), one) for one in splits(X, y, n_splits)]
        fidelity = [100 * m.formulas(one.X_test, time_limit=0).fidelity for m, one in models]
        section.confirm(
            f"The OR of each class's ten heaviest clauses stands for the machine (s = {s:g}; "
            "taken as confirmed from a fidelity of 90%).",
            f"It gives the machine's answer on {_spread(fidelity)}% of the test rows.",
            np.mean(fidelity) >= 90,
        )
        first = models[0][0].formulas(X)
        section.table += [(f"{s:g}", k, f"{one.fidelity:.0%}", one) for k, one in first.items()]
    return section


def drop_clause(n_splits: int) -> Section:
    section, (X, y) = Section("Drop clause"), binned_iris()
    ours = {p: scores(partial(classifier, drop_clause=p), X, y, n_splits) for p in (0, 0.25, 0.5)}
    section.confirm(
        "Dropping clauses cures overfitting (cited; the paper runs no experiment).",
        "Test accuracy " + "; ".join(f"{_spread(one)} at {p}" for p, one in ours.items()) + ".",
        any(_clearly_above(ours[p], ours[0]) for p in (0.25, 0.5)),
    )
    return section


def binned_iris() -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """Each measurement as a coarse number of four bits, which is close to the paper's input."""
    X, y = load_iris(return_X_y=True)
    codes = (np.round(10 * X) // 16).astype(np.uint8)
    return np.unpackbits(codes[..., None], axis=2)[..., 4:].reshape(len(X), -1), y


def splits(X: Any, y: Any, n_splits: int) -> Iterator[Split]:
    for seed in range(n_splits):
        parts = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
        yield Split._make([*parts, seed])


def classifier(seed: int, **changes: Any) -> TsetlinClassifier:
    model = TsetlinClassifier(N_CLAUSES, T=T, s=S, boost=False, n_epochs=N_EPOCHS)
    return model.set_params(random_state=seed, **changes)


def _spread(values: ArrayLike) -> str:
    """Mean and standard deviation."""
    array = np.asarray(values)
    return f"{array.mean():.1f} ± {array.std():.1f}"


def _clearly_above(first: ArrayLike, second: ArrayLike) -> bool:
    """By more than two standard errors of the differences, split by split."""
    differences = np.subtract(first, second)
    return bool(differences.mean() > 2 * differences.std(ddof=1) / np.sqrt(len(differences)))


def _perceptron(seed: int) -> Perceptron:
    return Perceptron(max_iter=N_EPOCHS, tol=None, random_state=seed)


def _network(seed: int) -> MLPClassifier:
    # At scikit-learn's default rate, 50 epochs leave it undertrained.
    return MLPClassifier((50,), learning_rate_init=0.01, max_iter=N_EPOCHS, random_state=seed)


def _fit(new: Callable[[int], Any], split: Split) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return new(split.seed).fit(split.X, split.y)


def scores(new: Callable[[int], Any], X: Any, y: Any, n_splits: int) -> list[float]:
    """Test accuracy in percent on each split."""
    return [100 * _fit(new, one).score(one.X_test, one.y_test) for one in splits(X, y, n_splits)]


def _changes_inside_cells(model: Any, X: pd.DataFrame) -> int:
    """Iris is measured in steps of 0.1, so the machine's thresholds lie on that grid."""
    steps = (np.arange(X[name].min(), X[name].max(), 0.1) for name in X)
    corners = np.column_stack([values.ravel() for values in np.meshgrid(*steps)])
    offsets = [(a, b) for a in (0.01, 0.09) for b in (0.01, 0.09)]
    seen = np.array(
        [model.predict(pd.DataFrame(corners + at, columns=X.columns)) for at in offsets]
    )
    return int((seen != seen[0]).any(axis=0).sum())


def _measure_at(split: Split, s: float) -> dict[str, float]:
    """On the engine itself, so that the time is that of learning alone."""
    engine = get_engine()
    hyperparameters = hyperparameters_of(classifier(split.seed, s=s).get_params())
    bits, test_bits = Bits.of(split.X), Bits.of(split.X_test)
    machine = Machine.blank(
        len(set(split.y)), alternating_polarity(N_CLAUSES), bits.n_bits, MAX_STATES
    )
    result, seconds = {"s": s, "epochs": np.nan, "automata": machine.states.size}, []
    for number in range(_MOST_EPOCHS):
        epoch = Epoch(split.seed, number)
        schedule = epoch.multiclass(epoch.order(len(bits)), split.y, machine.weights.shape)
        start = time.perf_counter()
        engine.train(machine, hyperparameters, bits, schedule)
        seconds.append(time.perf_counter() - start)
        clauses = machine.clauses()
        accuracy = np.mean(engine.class_sums(clauses, test_bits).argmax(axis=1) == split.y_test)
        if accuracy >= _GOAL and np.isnan(result["epochs"]):
            result["epochs"] = number + 1
        if number + 1 == N_EPOCHS:
            n_literals, n_clauses = len(clauses.literals.items), len(clauses.literals)
            result |= {
                "literals": n_literals / n_clauses,
                "bytes": n_literals + 3 * n_clauses,  # a clause's length takes 1, its weight 2
                "microseconds": 1e6 * float(np.median(seconds)),
                "accuracy": 100 * accuracy,
            }
        if "accuracy" in result and not np.isnan(result["epochs"]):
            break
    return result


def _draw_measures(runs: "pd.api.typing.DataFrameGroupBy", ax: NDArray[Any]) -> None:
    for (key, name), panel in zip(_MEASURES.items(), ax, strict=True):
        low, middle, high = (runs[key].quantile(q) for q in (0.25, 0.5, 0.75))
        panel.plot(middle, marker="o")
        panel.fill_between(middle.index, low, high, alpha=0.25)
        panel.set(xscale="log", xlabel="s")
        panel.set_title(name, fontsize="small")
        if key != "accuracy":
            panel.set_ylim(bottom=0)
