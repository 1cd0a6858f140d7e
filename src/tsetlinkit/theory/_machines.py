"""The paper's two architectures, each a single bank of unweighted clauses, as classifiers."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.batches import Batch
from tsetlinkit._engines.base import get_engine
from tsetlinkit._engines.schedule import Epoch, Schedule
from tsetlinkit._estimators.base import ClauseEstimator, taking_any_table
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._machines.epochs import TrainingPlan, UpdateRule, run_here
from tsetlinkit._machines.families import Order, default_epochs
from tsetlinkit._model.automata import Hyperparameters, Machine, Selection
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.task import Binary, class_indices, classes_of, read_labels
from tsetlinkit._rules.extraction import rules_by_class
from tsetlinkit._rules.rules import Rules
from tsetlinkit.theory._experiment import LEAST_VOTE, Architecture, Start, check, polarity_of


class _SingleBank(ClassifierMixin, BaseEstimator):
    _architecture: ClassVar[Architecture]
    n_features_in_ = ClauseEstimator.n_features_in_
    feature_names_in_ = ClauseEstimator.feature_names_in_

    def __init__(
        self,
        n_clauses: int = 20,
        *,
        T: int | None = None,
        s: float = 3.9,
        n_states: int = 100,
        selection: Selection = "proportional",
        start: Start = "random",
        n_epochs: int | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
    ) -> None:
        self.n_clauses = n_clauses
        self.T = T
        self.s = s
        self.n_states = n_states
        self.selection = selection
        self.start = start
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train a new machine. The second of the two sorted labels is the paper's y = 1."""
        check(**self.get_params())
        table = as_table(X)
        labels = read_labels(y, table.shape[0])
        classes = classes_of(labels)
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported, but y has {len(classes)} classes. "
                "Use TsetlinClassifier."
            )
        booleanizer, seed = Booleanizer().fit(table), seed_of(self.random_state)
        bits = booleanizer._encode(table, type(self).__name__)
        rows = Batch(bits, 2 * class_indices(labels, classes) - 1, np.ones(len(bits)))
        settings = Hyperparameters(T=self._vote_target(), s=float(self.s), selection=self.selection)
        rule = UpdateRule(_steps, settings, shuffle=True)
        epochs = [Epoch(seed, at) for at in range(self.n_epochs or default_epochs(len(bits)))]
        plan = TrainingPlan(self._untrained(bits.n_bits, seed), rule, rows.batches, epochs)
        *_, last = run_here(plan, get_engine())
        self.classes_, self.booleanizer_, self._machine = classes, booleanizer, last.machine
        return self

    def class_sums(self, X: Any) -> NDArray[np.int64]:
        """The firing clauses for the second class, less those against. An empty one gives 0."""
        check_is_fitted(self)
        bits = self.booleanizer_._encode(as_table(X), type(self).__name__)
        return get_engine().class_sums(self._machine.clauses(), bits)[:, 0]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The votes, shifted by a half so that above 0 means the second class."""
        return self.class_sums(X).astype(np.float64) - (LEAST_VOTE[self._architecture] - 0.5)

    def predict(self, X: Any) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def rules(self) -> Rules:
        """The clauses in the table's words. Their weights add up to `class_sums`."""
        check_is_fitted(self)
        vocabulary = Vocabulary(self.booleanizer_._columns)
        return rules_by_class(self._machine.clauses(), vocabulary, Binary(self.classes_))

    @property
    def states_(self) -> NDArray[np.uint8]:
        """A copy, (clauses, literals). The literals are the bits and then their negations."""
        check_is_fitted(self)
        return self._machine.states[0].copy()

    def __sklearn_tags__(self) -> Any:
        tags = taking_any_table(super().__sklearn_tags__())
        tags.classifier_tags.multi_class = False
        return tags

    def _forget_names(self) -> None:
        self.booleanizer_ = self.booleanizer_._without_names()

    def _vote_target(self) -> int:
        # With T = 1, a firing clause of a DNF machine would never get Type I feedback.
        default = 2 if self._architecture == "dnf" else max(1, int(self.n_clauses) // 4)
        return int(self.T or default)

    def _untrained(self, n_bits: int, seed: int) -> Machine:
        polarity, n_states = polarity_of(self._architecture, self.n_clauses), int(self.n_states)
        machine = Machine.blank(1, polarity, n_bits, n_states)
        if self.start == "boundary":
            return machine
        states = np.random.default_rng(seed).integers(
            0, n_states, machine.states.shape, dtype=np.uint8
        )
        return replace(machine, states=states)


def _steps(epoch: Epoch, order: Order, signs: NDArray[Any], shape: tuple[int, ...]) -> Schedule:
    """Every row trains the one bank, towards the sign of its class."""
    return epoch.schedule(np.zeros_like(order), order, signs[order], shape)


class DNFMachine(_SingleBank):
    """The paper's DNF machine: it predicts the second class when any clause fires.

    Parameters
    ----------
    n_clauses : int, default=20
        How many clauses there are in all.
    T : int, default=None
        The vote target. None gives 2, and in `VotingMachine` a quarter of the clauses.
    s : float, default=3.9
        Specificity, from 1.
    n_states : int, default=100
        N, the states of an automaton per action, from 1 to 128.
    selection : {"proportional", "mistakes", "margin", "always"}, default="proportional"
        As in `TsetlinClassifier`. "always" is the setting of the paper's proofs.
    start : {"random", "boundary"}, default="random"
        Each automaton at a random excluding state, as in the paper; or all at N - 1.
    n_epochs : int, default=None
        Passes over the rows. None gives as many as in `TsetlinClassifier`.
    random_state : int, RandomState or Generator, default=None
        A seed gives one model.
    """

    _architecture = "dnf"


class VotingMachine(_SingleBank):
    """The paper's voting machine: its clauses vote in turn for the second class and against.

    A tie predicts the second class. The parameters are those of `DNFMachine`.
    """

    _architecture = "voting"
