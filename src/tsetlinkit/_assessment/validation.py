"""Cross-validation of a model beside the baselines."""

import warnings
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from tqdm import tqdm

from tsetlinkit._assessment.baselines import GUESS, baselines, matrices
from tsetlinkit._assessment.folds import Folds, Rows, Split, drawn
from tsetlinkit._assessment.scores import Spread, spreads
from tsetlinkit._assessment.typed import as_read
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import counted

MODEL = "this model"
_SIZES_SHOWN = 10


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
