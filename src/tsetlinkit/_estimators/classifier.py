"""The classic Tsetlin machine as a scikit-learn classifier."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import check_parameters, real, whole
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._engines.native import NativeEngine
from tsetlinkit._estimators import persistence, preparation, priors
from tsetlinkit._estimators.fitted import Fitted
from tsetlinkit._estimators.labels import (
    class_indices,
    classes_of,
    read_labels,
    read_weights,
)
from tsetlinkit._estimators.logic import formulas_of
from tsetlinkit._estimators.parameters import LEGAL, default_epochs, learning_of
from tsetlinkit._estimators.support import count_support
from tsetlinkit._estimators.training import Samples, Trainer
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.learning import Selection
from tsetlinkit._model.machine import Machine
from tsetlinkit._rules.extraction import extract_rules
from tsetlinkit._rules.formulas import Formulas
from tsetlinkit._rules.rules import Rules

_WARM: dict[str, Any] = {"warm_start": True}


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

    @classmethod
    def from_arrays(
        cls,
        include: Any = None,
        weights: Any = None,
        *,
        states: Any = None,
        polarity: Any = None,
        thresholds: Any = None,
        classes: Any = None,
        **parameters: Any,
    ) -> Self:
        """A machine with the given clauses, ready to predict and to train on.

        The arrays are laid out as `include_`, `weights_`, `states_`, `polarity_`, `thresholds_` and
        `classes_` are. Give `include` or `states`; the others default to those of a new machine.
        To take a table rather than bits, pass a fitted `booleanizer` among the parameters.
        `warm_start` is on unless set otherwise, so that `fit` keeps the clauses.
        """
        model = cls(**_WARM | parameters)
        n_states = int(model._checked_parameters()["n_states"])
        machine = priors.machine_from_arrays(
            include, states, weights, polarity, thresholds, n_states
        )
        n_classes, n_clauses, n_literals = machine.states.shape
        if parameters.get("n_clauses", n_clauses) != n_clauses:
            raise InputError(f"The arrays hold {n_clauses} clauses a class. Leave n_clauses out.")
        labels = read_labels(np.arange(n_classes) if classes is None else classes)
        if not np.array_equal(classes_of(labels), labels):
            raise InputError("classes must be distinct and sorted. Sort the arrays with them.")
        if model.booleanizer is not None and not model.booleanizer.__sklearn_is_fitted__():
            raise InputError("The booleanizer must be fitted. Pass the source's `booleanizer_`.")
        all_bits = as_table(np.zeros((1, n_literals // 2), dtype=np.uint8))
        booleanizer = preparation.fitted_booleanizer(model.booleanizer, all_bits)
        return model.set_params(n_clauses=n_clauses)._start_from(
            booleanizer, labels.copy(), machine
        )

    @classmethod
    def from_rules(
        cls, rules: priors.WrittenRules, X: Any, y: Any = None, **parameters: Any
    ) -> Self:
        """A machine that starts from written rules, ready to predict and to train on.

        `rules` is another model's `rules()`, or a dict from class to a list of rules such as
        `"age > 30 AND city = Oslo"` and `("smoker", -5)`. A weight is 1 unless given; a negative
        one votes against the class. X supplies the columns and y any further classes; neither is
        trained on. `warm_start` is on unless set otherwise, so that `fit` keeps the rules.
        """
        model, table = cls(**_WARM | parameters), as_table(X)
        model._checked_parameters()
        written = priors.weighted_rules(rules)
        named = list(rules) if isinstance(rules, Mapping) else [label for label, _, _ in written]
        classes = classes_of(read_labels(named if y is None else y))
        banks = class_indices(np.array([rule[0] for rule in written], dtype=object), classes)
        booleanizer = preparation.fitted_booleanizer(model.booleanizer, table)
        booleanizer._check_columns(table, cls.__name__)
        machine, booleanizer = priors.machine_from_rules(
            [(bank, *rule[1:]) for bank, rule in zip(banks, written, strict=True)],
            booleanizer,
            table,
            (len(classes), int(model.n_clauses)),
            int(model.n_states),
        )
        return model._start_from(booleanizer, classes, machine)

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
        if not resume:
            preparation.warn_if_bits_were_guessed(self.booleanizer, trainer.start, len(samples))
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
        clauses = self._fitted.voter.literals
        return self._engine().clause_outputs(clauses, self._bits(X)).view(np.uint8)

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
            support = count_support(self._engine(), fitted.voter, *self._labelled_bits(X, y))
        elif y is not None:
            raise InputError("rules() was given y without X. Pass both, or X alone.")
        vocabulary = Vocabulary(fitted.booleanizer._columns)
        return extract_rules(fitted.voter, vocabulary, fitted.classes.tolist(), support)

    def formulas(self, X: Any, y: Any = None, *, k: int = 10, time_limit: float = 10.0) -> Formulas:
        """For each class, the OR of its k heaviest clauses in favour, simplified.

        This is a lossy summary, so it comes with its fidelity to the model on the rows of X. If a
        class uses up its share of `time_limit` seconds, only its absorbed terms are removed.
        """
        whole(1).check("k", k)
        real("from 0 up", lambda seconds: seconds >= 0).check("time_limit", time_limit)
        return formulas_of(self._fitted, self._engine(), *self._labelled_bits(X, y), k, time_limit)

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
        parameters, table = self._checked_parameters(), as_table(X)
        labels = read_labels(y, table.shape[0])
        weights = read_weights(sample_weight, len(labels))
        given = None if classes is None else classes_of(read_labels(classes))
        if resume:
            start = self._fitted
            preparation.check_resumable(parameters, start, given)
        else:
            counted = table if weights.all() else table.take(np.flatnonzero(weights))
            start = preparation.blank(
                parameters, counted, classes_of(labels) if given is None else given
            )
        if isinstance(name := getattr(y, "name", None), str) and name:
            start = replace(start, target_name=name)
        bits = start.booleanizer._encode(table, type(self).__name__)
        start, samples = preparation.weighted_samples(
            start, bits, labels, weights, self.class_weight
        )
        trainer = Trainer(
            start,
            self._engine(),
            learning_of(parameters),
            float(self.drop_clause),
            shuffle=bool(self.shuffle),
            verbose=bool(self.verbose),
        )
        return trainer, samples

    def _labelled_bits(self, X: Any, y: Any) -> tuple[Bits, NDArray[np.intp] | None]:
        bits = self._bits(X)
        return bits, None if y is None else class_indices(read_labels(y, len(bits)), self.classes_)

    def _start_from(
        self, booleanizer: Booleanizer, classes: NDArray[Any], machine: Machine
    ) -> Self:
        state = preparation.untrained(self._checked_parameters(), booleanizer, classes, machine)
        state.check()
        self._state = state
        return self


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
