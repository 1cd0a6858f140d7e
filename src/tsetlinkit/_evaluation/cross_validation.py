"""Cross-validation of a model beside the baselines."""

import math
import warnings
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tqdm import tqdm

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.partitions import Moments
from tsetlinkit._base.text import counted
from tsetlinkit._evaluation.findings import as_read
from tsetlinkit._evaluation.folds import Folds, Rows, Split, drawn
from tsetlinkit._model.metrics import ClassTally, Floats, QuantityTally

MODEL = "this model"
_SIZES_SHOWN = 10

_UNITS_OF_THE_TARGET = ("RMSE", "MAE")
_ROWS_FOR_A_VARIANCE = 30
_ALIKE = 0.03

Scored = tuple[NDArray[Any], Floats, Floats]
"""Answers, predictions and weights."""

LINEAR = "linear model"
TREE = "tree of depth 4"
GUESS = "constant guess"

_MOST_CATEGORIES = 100
_MOST_WORDS = 1000
_DENSE_FROM = 0.1


class Spread(NamedTuple):
    mean: float
    deviation: float
    """Over the folds. NaN if fewer than two have the measure."""
    is_pooled: bool = False
    """The mean is of all held-out rows together, not of the folds' own scores."""


@dataclass(frozen=True)
class Validation:
    folds: Folds
    scores: dict[str, dict[str, Spread]]
    """By model, MODEL first, and by measure."""
    truth: NDArray[Any]
    predicted: NDArray[np.float64]
    """For each scored row, from the trial that did not train on it. Rows come by their weights."""
    failures: tuple[str, ...]
    """Why the model could not be fitted on some folds, where the constant guess stood in."""

    @property
    def measure(self) -> str:
        """The name of the main measure."""
        return next(iter(self.scores[MODEL]))

    @property
    def notes(self) -> list[str]:
        """How the folds became one score, unless they are alike and it is their plain mean."""
        sizes = [len(scored) for _, scored in self.folds.splits]
        notes, texts = [], [f"{size:,}" for size in sizes]
        if len(sizes) == 1:
            notes.append(f"The fold holds out {counted(sizes[0], 'row', ',')}.")
        elif np.ptp(sizes) > 1 or sum(sizes) < self.folds.n_rows - self.folds.n_copies:
            held = _joined(texts) if len(sizes) <= _SIZES_SHOWN else f"{min(sizes)} to {max(sizes)}"
            notes.append(f"The folds hold out {held} rows, and each counts by its rows.")
        if pooled := [name for name, score in self.scores[MODEL].items() if score.is_pooled]:
            notes.append(f"Of all held-out rows together: {_joined(pooled)}.")
        return notes


@dataclass(frozen=True)
class Trials:
    """A table and its folds. `truth` holds positions in `n_classes` classes or, if 0, numbers."""

    X: pd.DataFrame
    truth: NDArray[Any]
    n_classes: int
    folds: Folds
    weights: NDArray[np.float64] | None = None
    verbose: bool = False

    def validate(self, model: Any) -> Validation:
        """Scores copies of a fitted model."""
        free_text, typed = free_text_columns(model), as_read(self.X, model.booleanizer_)
        others = baselines(
            classes=bool(self.n_classes), class_weight=getattr(model, "class_weight", None)
        )
        predictions: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
        failures: list[str] = []
        for split in self._progress(self.folds.splits, "Cross-validating"):
            predictions[MODEL].append(self._of_model(model, split, failures))
            seen, scored = matrices(typed, split, free_text)
            truth, weights = self.truth[split[0]], self._given_weights(split)
            if weights is not None:  # or their unit would set the strength of a penalty
                weights = weights / weights.mean()
            for name, other in others.items():
                predictions[name].append(self._predict(other, seen, truth, weights, scored))
        rows = self._scored
        shown = drawn(self._weights[rows], len(rows), seed=0)
        return Validation(
            self.folds,
            {name: self._scores(found) for name, found in predictions.items()},
            self.truth[rows[shown]],
            np.concatenate(predictions[MODEL])[shown],
            tuple(failures),
        )

    def is_dominated_by(self, values: Collection[float]) -> bool:
        """Whether the rows with these quantities make most of what a score is measured against."""
        rows = self._scored
        squares = self._weights[rows] * (self.truth[rows] - np.median(self.truth[rows])) ** 2
        return bool(2 * squares[np.isin(self.truth[rows], list(values))].sum() > squares.sum())

    def by_size(self, rule_model: Any, sizes: list[int], measure: str) -> dict[int, Spread]:
        """The score of a rule model with each of these `max_rules`."""
        found = {}
        for size in self._progress(sizes, "Trying fewer rules"):
            model = clone(rule_model).set_params(max_rules=size)
            predictions = [self._of_model(model, split, []) for split in self.folds.splits]
            found[size] = self._scores(predictions)[measure]
        return found

    def _of_model(self, model: Any, split: Split, failures: list[str]) -> NDArray[np.float64]:
        seen, scored = split
        data = self.X.iloc[seen], self.truth[seen], self._given_weights(split), self.X.iloc[scored]
        # Resamples only describe the rules, which nobody reads here.
        plain = {"verbose": False} | ({"n_resamples": 0} if hasattr(model, "n_resamples") else {})
        try:
            return self._predict(clone(model).set_params(**plain), *data)
        except InputError as error:
            failures.append(str(error))
            return self._predict(baselines(classes=bool(self.n_classes))[GUESS], *data)

    def _predict(
        self, model: Any, seen: Any, truth: NDArray[Any], weights: Any, scored: Any
    ) -> NDArray[np.float64]:
        with warnings.catch_warnings():
            # A split is bound to cut off rare categories, and a baseline need not fully converge.
            warnings.simplefilter("ignore", UserWarning)
            if not self.n_classes:
                model.fit(seen, truth, sample_weight=weights)
                return np.asarray(model.predict(scored), dtype=np.float64)
            known = np.unique(truth)
            probabilities = np.zeros((scored.shape[0], self.n_classes))
            if len(known) > 1:
                model.fit(seen, truth, sample_weight=weights)
            probabilities[:, known] = model.predict_proba(scored) if len(known) > 1 else 1
            return probabilities

    def _scores(self, predictions: list[NDArray[np.float64]]) -> dict[str, Spread]:
        folds = zip(self.folds.splits, predictions, strict=True)
        scored = [(self.truth[at], found, self._weights[at]) for (_, at), found in folds]
        return spreads(scored, are_groups=self.folds.are_groups)

    @property
    def _scored(self) -> Rows:
        return np.concatenate([scored for _, scored in self.folds.splits])

    @property
    def _weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    def _given_weights(self, split: Split) -> NDArray[np.float64] | None:
        return None if self.weights is None else self.weights[split[0]]

    def _progress(self, steps: list[Any], title: str) -> Any:
        return tqdm(steps, title, leave=False, delay=1, disable=not self.verbose)


def _joined(texts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def free_text_columns(model: Any) -> set[str]:
    return {column.name for column in model.booleanizer_._columns if column.kind == "word"}


def spreads(folds: Sequence[Scored], *, are_groups: bool = False) -> dict[str, Spread]:
    """By name, the main one first. A fold counts by the weight of its rows."""
    whole, parts = _tally(folds), [_tally([fold]) for fold in folds]
    masses = np.array([weights.sum() for *_, weights in folds])
    if np.ptp(masses) < _ALIKE * masses.mean():  # the plain mean, as scikit-learn gives it
        masses = np.ones(len(folds))
    # The variance within a small fold, or within a group, is not that of new rows.
    is_narrow = are_groups or min(len(truth) for truth, *_ in folds) < _ROWS_FOR_A_VARIANCE
    pools_variance = isinstance(whole, QuantityTally) and (
        is_narrow or any(math.isnan(part.measures()["R2"]) for part in parts)
    )
    against = whole if pools_variance or isinstance(whole, ClassTally) else None
    by_fold, found = [part.measures(against) for part in parts], {}
    # With few rows of a class in each fold, these two are biased.
    pooled = {"average precision", "balanced accuracy", *["R2", "RMSE"] * pools_variance}
    for name, of_all in whole.measures().items():
        values = np.array([measures[name] for measures in by_fold])
        is_known = ~np.isnan(values)
        is_pooled = len(folds) > 1 and (name in pooled or not is_known.all())
        if not math.isnan(of_all):
            mean = of_all if is_pooled else float(np.average(values, weights=masses))
            found[name] = Spread(mean, _deviation(values[is_known], masses[is_known]), is_pooled)
    return found


def _tally(folds: Sequence[Scored]) -> Any:
    predicted = folds[0][1]
    tally = QuantityTally() if predicted.ndim == 1 else ClassTally(predicted.shape[1])
    for fold in folds:
        tally.add(*fold)
    return tally


def _deviation(values: Floats, masses: Floats) -> float:
    if (n_folds := len(values)) < 2:
        return math.nan
    return math.sqrt(Moments.of(values, masses).variance * n_folds / (n_folds - 1))


def confusion(truth: NDArray[np.intp], predicted: NDArray[np.float64]) -> NDArray[np.intp]:
    """Counts of rows, (true class, predicted class)."""
    n_classes = predicted.shape[1]
    pairs = truth * n_classes + predicted.argmax(axis=1)
    return np.bincount(pairs, minlength=n_classes**2).reshape(n_classes, n_classes)


def score_text(name: str, mean: float, deviation: float = math.nan) -> str:
    decimals = 3
    if name in _UNITS_OF_THE_TARGET and 0 < mean < math.inf:
        decimals = min(max(3 - math.floor(math.log10(mean)), 0), 12)
    spread = "" if math.isnan(deviation) else f" +/- {deviation:.{decimals}f}"
    return f"{mean:z.{decimals}f}{spread}"


def baselines(*, classes: bool, class_weight: Any = None) -> dict[str, Any]:
    if not classes:
        tree = DecisionTreeRegressor(max_depth=4, random_state=0)
        return {LINEAR: Ridge(), TREE: tree, GUESS: DummyRegressor()}
    return {
        LINEAR: LogisticRegression(max_iter=300, class_weight=class_weight),
        TREE: DecisionTreeClassifier(max_depth=4, random_state=0, class_weight=class_weight),
        GUESS: DummyClassifier(),
    }


def matrices(X: pd.DataFrame, split: Split, free_text: Collection[str]) -> tuple[Any, Any]:
    """For the rows to train on and those to score. Only the first decide the encoding."""
    n_seen, rows = len(split[0]), X.iloc[np.concatenate(split)]
    blocks = []
    for name, cells in rows.items():
        if name in free_text:
            blocks.append(_words(cells, n_seen))
        elif (numbers := as_numbers(cells)) is not None:
            blocks.append(_standardised(numbers, n_seen))
        else:
            blocks.append(_one_hot(cells, n_seen))
    matrix = sparse.hstack(blocks, format="csr", dtype=np.float64)
    if matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1]:
        matrix = matrix.toarray()
    return matrix[:n_seen], matrix[n_seen:]


def as_numbers(cells: pd.Series) -> NDArray[np.float64] | None:
    """Numbers, Booleans, dates and times as floats with NaN for gaps; None for text."""
    if cells.dtype.kind in "Mm":
        cells = (cells - cells.min()).dt.total_seconds()
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    return None


def _standardised(numbers: NDArray[np.float64], n_seen: int) -> Any:
    missing = np.isnan(numbers)
    known = numbers[:n_seen][~missing[:n_seen]]
    if not len(known):
        return sparse.csr_matrix(missing[:, None])
    filled = np.where(missing, np.median(known), numbers) / (np.abs(known).max() or 1)
    scaled = (filled - filled[:n_seen].mean()) / (filled[:n_seen].std() or 1)
    # Trees work in single precision, which a wild value in a scored row could overflow.
    columns = [scaled.clip(-1e30, 1e30)] + [missing] * bool(missing[:n_seen].any())
    return sparse.csr_matrix(np.column_stack(columns))


def _one_hot(cells: pd.Series, n_seen: int) -> Any:
    codes, levels = pd.factorize(cells, use_na_sentinel=False)
    counts = np.bincount(codes[:n_seen], minlength=len(levels))
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CATEGORIES, (counts > 0).sum())]
    return sparse.csr_matrix(codes[:, None] == commonest)


def _words(cells: pd.Series, n_seen: int) -> Any:
    texts = cells.astype("string").fillna("").tolist()
    words = CountVectorizer(binary=True, max_features=_MOST_WORDS)
    try:
        words.fit(texts[:n_seen])
    except ValueError:  # these rows hold no word
        return _one_hot(cells, n_seen)
    return words.transform(texts)
