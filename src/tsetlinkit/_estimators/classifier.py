"""The classic Tsetlin machine as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.errors import DataWarning, InputError
from tsetlinkit._base.parameters import check_parameters
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.table import Table, as_table
from tsetlinkit._engines.native import NativeEngine
from tsetlinkit._estimators import persistence
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import Fitted
from tsetlinkit._estimators.labels import (
    class_factors,
    class_indices,
    classes_of,
    read_labels,
    read_weights,
)
from tsetlinkit._estimators.parameters import LEGAL, default_epochs, learning_of, seed_of
from tsetlinkit._estimators.support import count_support
from tsetlinkit._estimators.training import Samples, Trainer
from tsetlinkit._model.columns import ONE_BIT_KINDS
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.learning import Selection
from tsetlinkit._model.machine import Machine, alternating_polarity
from tsetlinkit._rules.extraction import extract_rules
from tsetlinkit._rules.rules import Rules

_SMALL_FIRST_BATCH = 10
_MOST_VISITS = 1000


class TsetlinClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A Tsetlin machine: each class learns AND-rules for and against itself, and they vote.

    X may be a pandas or polars frame, an array or a sparse matrix, with numbers, categories,
    Booleans and missing values.

    Parameters
    ----------
    n_clauses : int, default=200
        Clauses per class. They alternate between voting for the class and against it.
    T : int, default=None
        The vote target. A class stops learning from a row once its vote is this far on the right
        side. None gives 4 * n_clauses if weighted, and 2 * sqrt(n_clauses) if not.
    s : float, default=5.0
        Specificity, from 1. A larger s lets clauses hold on to rarer patterns.
    n_states : int, default=128
        N, the states of an automaton per action, from 1 to 128.
    weighted : bool, default=True
        Learn an integer weight for each clause.
    boost : bool, default=True
        Always reward a true literal of a firing clause, not only with probability (s - 1) / s.
    max_literals : int, default=None
        A soft budget: a longer clause forgets where it would have grown.
    drop_clause : float, default=0.0
        The probability that a clause sits out an epoch.
    weight_floor : 1, 0 or None, default=1
        The least weight. At 0 a clause can fall silent; with None it can change sides.
    learn_threshold : bool, default=False
        Learn an integer for each class that is subtracted from its vote.
    selection : {"proportional", "mistakes", "margin", "always"}, default="proportional"
        Which clauses get feedback, given k, the vote signed so that right is positive. Each with
        probability (T - k) / 2T; all if k <= 0, as in a perceptron; all if k <= T; or all.
    freeze_automata : bool, default=False
        Keep the clauses as they are, and learn only weights and thresholds.
    n_epochs : int, default=None
        Passes over the rows in `fit`. None gives 30; more below 100 rows, and fewer, down to 3,
        above 20,000.
    shuffle : bool, default=True
        Visit the rows in a new random order in each epoch.
    warm_start : bool, default=False
        Let `fit` train on from the present model.
    early_stopping : bool, default=False
        Hold out rows in `fit`, stop when their log-loss stops falling, and keep the best epoch.
    validation_fraction : float, default=0.1
        The share of rows that early stopping holds out.
    n_iter_no_change : int, default=5
        How many epochs without a gain end the training.
    class_weight : dict or "balanced", default=None
        Like sample weights, these set how often a row is visited in an epoch.
    booleanizer : Booleanizer, default=None
        How columns become bits. One that is already fitted is used as it is.
    random_state : int, RandomState or Generator, default=None
        A seed gives one model, whatever `n_jobs` and the CPU.
    n_jobs : int, default=None
        Threads; -1 is one per core. Training uses at most one per class.
    verbose : bool, default=False
        Show a progress bar.
    """

    def __init__(
        self,
        n_clauses: int = 200,
        *,
        T: int | None = None,
        s: float = 5.0,
        n_states: int = 128,
        weighted: bool = True,
        boost: bool = True,
        max_literals: int | None = None,
        drop_clause: float = 0.0,
        weight_floor: int | None = 1,
        learn_threshold: bool = False,
        selection: Selection = "proportional",
        freeze_automata: bool = False,
        n_epochs: int | None = None,
        shuffle: bool = True,
        warm_start: bool = False,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Mapping[Any, float] | str | None = None,
        booleanizer: Booleanizer | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_clauses = n_clauses
        self.T = T
        self.s = s
        self.n_states = n_states
        self.weighted = weighted
        self.boost = boost
        self.max_literals = max_literals
        self.drop_clause = drop_clause
        self.weight_floor = weight_floor
        self.learn_threshold = learn_threshold
        self.selection = selection
        self.freeze_automata = freeze_automata
        self.n_epochs = n_epochs
        self.shuffle = shuffle
        self.warm_start = warm_start
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new model, or with `warm_start` the present one."""
        resume = self.warm_start and self.__sklearn_is_fitted__()
        trainer, samples = self._prepare(X, y, sample_weight, None, resume=resume)
        n_epochs = int(self.n_epochs or default_epochs(len(samples)))
        if self.early_stopping:
            self._state = trainer.fit_until_no_gain(
                samples, n_epochs, self.validation_fraction, self.n_iter_no_change
            )
        else:
            self._state = trainer.fit(samples, n_epochs)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one more pass over these rows.

        The first call fixes the bits of each column, and the classes: those in `classes`, or in y.
        """
        resume = self.__sklearn_is_fitted__()
        trainer, samples = self._prepare(X, y, sample_weight, classes, resume=resume)
        if not resume and len(samples) < _SMALL_FIRST_BATCH:
            self._warn_if_bits_were_guessed(trainer.start.booleanizer, len(samples))
        self._state = trainer.one_pass(samples)
        return self

    def class_sums(self, X: Any) -> NDArray[np.int64]:
        """The integer vote for each row and class, unclipped."""
        return self._engine().class_sums(self._fitted.voter, self._bits(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes. The first in `classes_` wins a tie."""
        return self.classes_[self.class_sums(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The votes; with two classes, the lead of the second."""
        sums = self.class_sums(X).astype(np.float64)
        return sums[:, 1] - sums[:, 0] if sums.shape[1] == 2 else sums

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Calibrated probabilities, in the order of `classes_`. The largest is `predict`'s."""
        return self._fitted.calibration.probabilities(self.class_sums(X))

    def transform(self, X: Any) -> NDArray[np.uint8]:
        """Each clause's output, 0 or 1. Column k * n_clauses + j is clause j of class k."""
        return self._engine().clause_outputs(self._fitted.voter, self._bits(X)).view(np.uint8)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """A name for each column of `transform`."""
        self.booleanizer_.get_feature_names_out(input_features)  # checks the names
        clauses = range(len(self.polarity_))
        return np.array([f"{k}_clause{j}" for k in self.classes_ for j in clauses], dtype=object)

    def rules(self, X: Any = None, y: Any = None) -> Rules:
        """The whole model as rules in the table's words.

        Given X, each rule also says on how many rows it fires; given y, how often it is right.
        """
        fitted, support = self._fitted, None
        if X is not None:
            bits = self._bits(X)
            labels = None if y is None else class_indices(read_labels(y, len(bits)), fitted.classes)
            support = count_support(self._engine(), fitted.voter, bits, labels)
        elif y is not None:
            raise InputError("rules() was given y without X. Pass both, or X alone.")
        vocabulary = Vocabulary(fitted.booleanizer._columns)
        return extract_rules(fitted.voter, vocabulary, fitted.classes.tolist(), support)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file with all that is needed to predict and to train on. See `load`."""
        persistence.save(path, "TsetlinClassifier", self._checked_parameters(), self._fitted)

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return self._fitted.classes

    @property
    def n_features_in_(self) -> int:
        return self._fitted.booleanizer.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self._fitted.booleanizer.feature_names_in_

    @property
    def booleanizer_(self) -> Booleanizer:
        """The fitted booleanizer. Its `get_feature_names_out` names the bits."""
        return self._fitted.booleanizer

    @property
    def n_iter_(self) -> int:
        """The number of epochs run so far."""
        return len(self._fitted.history)

    @property
    def history_(self) -> list[dict[str, float]]:
        """Per epoch: `epoch`, `train_accuracy` (on up to 2,000 rows) and `literals_per_clause`.

        Early stopping adds `validation_accuracy` and `validation_loss`.
        """
        return [dict(record) for record in self._fitted.history]

    @property
    def states_(self) -> NDArray[np.uint8]:
        """(classes, clauses, literals). The literals are the bits and then their negations."""
        return _read_only(self._fitted.machine.states)

    @property
    def include_(self) -> NDArray[np.bool_]:
        """(classes, clauses, literals), true where the clause includes the literal."""
        return _read_only(self.states_ >= self._fitted.machine.n_states)

    @property
    def weights_(self) -> NDArray[np.int32]:
        """(classes, clauses). A firing clause adds its weight times its polarity to the vote."""
        return _read_only(self._fitted.machine.weights)

    @property
    def polarity_(self) -> NDArray[np.int8]:
        """(clauses,), +1 for a clause that votes for its class and -1 for one against."""
        return _read_only(self._fitted.machine.polarity)

    @property
    def thresholds_(self) -> NDArray[np.int32]:
        """(classes,), subtracted from the votes. Zero unless `learn_threshold` is on."""
        return _read_only(self._fitted.machine.thresholds)

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _checked_parameters(self) -> dict[str, Any]:
        parameters = {name: getattr(self, name) for name in LEGAL}
        check_parameters(LEGAL, parameters)
        return parameters

    def _engine(self) -> NativeEngine:
        LEGAL["n_jobs"].check("n_jobs", self.n_jobs)
        return NativeEngine(self.n_jobs)

    def _bits(self, X: Any) -> Bits:
        return self._fitted.booleanizer._encode(as_table(X), type(self).__name__)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, classes: Any, *, resume: bool
    ) -> tuple[Trainer, Samples]:
        learning = learning_of(self._checked_parameters())
        table = as_table(X)
        labels = read_labels(y, table.shape[0])
        weights = read_weights(sample_weight, len(labels))
        given = None if classes is None else classes_of(read_labels(classes))
        if resume:
            start = self._resumed(given)
        else:
            counted = table if weights.all() else table.take(np.flatnonzero(weights))
            start = self._blank(counted, classes_of(labels) if given is None else given)
            name = getattr(y, "name", None)
            start = replace(start, target_name=name if isinstance(name, str) and name else None)

        indices = class_indices(labels, start.classes)
        totals = start.class_totals + np.bincount(indices, weights, len(start.classes))
        weights = weights * class_factors(self.class_weight, start.classes, totals)[indices]
        samples = Samples(start.booleanizer._encode(table, type(self).__name__), indices, weights)
        samples, unit = _with_visits(samples, start.weight_unit)
        trainer = Trainer(
            replace(start, class_totals=totals, weight_unit=unit),
            self._engine(),
            learning,
            float(self.drop_clause),
            shuffle=bool(self.shuffle),
            verbose=bool(self.verbose),
        )
        return trainer, samples

    def _blank(self, table: Table, classes: NDArray[Any]) -> Fitted:
        if self.freeze_automata:
            raise InputError(
                "freeze_automata=True would keep every clause of a new machine empty. Fit first, "
                "then set it with warm_start=True; or start from from_arrays or from_rules."
            )
        booleanizer = self._fitted_booleanizer(table)
        n_bits = sum(column.n_bits for column in booleanizer._columns)
        polarity = alternating_polarity(int(self.n_clauses))
        machine = Machine.blank(len(classes), polarity, n_bits, int(self.n_states))
        return self._untrained(booleanizer, classes, machine)

    def _untrained(
        self, booleanizer: Booleanizer, classes: NDArray[Any], machine: Machine
    ) -> Fitted:
        # Votes settle near T * (2p - 1), and this scale gives a softmax the same slope at p = 1/2.
        calibration = Calibration(1 / learning_of(self._checked_parameters()).T)
        seed = seed_of(self.random_state)
        return Fitted(booleanizer, classes, machine, seed, calibration, np.zeros(len(classes)))

    def _fitted_booleanizer(self, table: Table) -> Booleanizer:
        booleanizer = deepcopy(self.booleanizer) or Booleanizer()
        return booleanizer if booleanizer.__sklearn_is_fitted__() else booleanizer.fit(table)

    def _resumed(self, classes: NDArray[Any] | None) -> Fitted:
        fitted = self._fitted
        for name, built, wanted in [
            ("n_clauses", len(fitted.machine.polarity), self.n_clauses),
            ("n_states", fitted.machine.n_states, self.n_states),
            ("classes", fitted.classes.tolist(), None if classes is None else classes.tolist()),
        ]:
            if wanted is not None and wanted != built:
                raise InputError(
                    f"The model was built with {name}={built} and cannot train on with {wanted}. "
                    "Change it back, or fit a new model."
                )
        return fitted

    def _warn_if_bits_were_guessed(self, booleanizer: Booleanizer, n_rows: int) -> None:
        given = self.booleanizer is not None and self.booleanizer.__sklearn_is_fitted__()
        if not given and any(column.kind not in ONE_BIT_KINDS for column in booleanizer._columns):
            warnings.warn(
                f"Thresholds and categories are fixed for good from this first batch of {n_rows}. "
                "Start with more rows, or pass booleanizer=Booleanizer().fit(sample).",
                DataWarning,
                stacklevel=3,
            )


def _with_visits(samples: Samples, unit: float | None) -> tuple[Samples, float]:
    """Drop the rows of no weight, and divide the other weights by the unit."""
    if not samples.visits.any():
        raise InputError("class_weight leaves every row with zero weight. Raise it for some class.")
    if not samples.visits.all():
        samples = samples.take(np.flatnonzero(samples.visits))
    largest = samples.visits.max()
    mean = float((samples.visits / largest).mean() * largest)  # exact when all weights are equal
    unit = unit or mean
    if mean > _MOST_VISITS * unit:
        raise InputError(
            f"These weights average {mean / unit:.3g} times those of the first batch, so each row "
            "would be visited that often. Keep all batches on one scale."
        )
    return replace(samples, visits=samples.visits / unit), unit


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
