"""What every estimator can do once it is clauses and integer weights."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

from tsetlinkit._base.bits import Bits
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import check_parameters
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._engines.statistics import Statistics
from tsetlinkit._estimators import persistence
from tsetlinkit._estimators.fitted import Fitted, FittedRules
from tsetlinkit._estimators.labels import class_indices, read_labels
from tsetlinkit._estimators.parameters import LEGAL
from tsetlinkit._estimators.quantities import read_quantities
from tsetlinkit._estimators.support import count_support, literal_shares
from tsetlinkit._explain.counterfactual import Counterfactual, smallest_change
from tsetlinkit._explain.explanation import Explanation
from tsetlinkit._explain.model import Model
from tsetlinkit._explain.shapley import shapley_values
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._rules.extraction import Support, extract_rules
from tsetlinkit._rules.rules import Rules
from tsetlinkit._rules.scored import scored_rules

_WORK_FOR_IMPORTANCE = 20_000_000
_LEAST_ROWS_FOR_IMPORTANCE = 100


class ClauseEstimator(BaseEstimator):
    _state: Any
    _family: str
    """The public class that a saved file opens as."""

    def predict(self, X: Any) -> NDArray[Any]:
        """For each row, its class or its value. The first in `classes_` wins a tie."""
        return self._fitted.target.predictions(self._sums(X))

    def rules(self, X: Any = None, y: Any = None) -> Rules:
        """The whole model as rules in the table's words.

        Given X, each rule also says on how many rows it fires; given y, what those rows are. A rule
        model otherwise says so for its training rows.
        """
        fitted = self._fitted
        if X is None:
            if y is not None:
                raise InputError("rules() was given y without X. Pass both, or X alone.")
            return self._rules(fitted.support if isinstance(fitted, FittedRules) else None)
        bits, truth = self._labelled_bits(X, y)
        return self._rules(count_support(self._engine(), fitted.voter, bits, fitted.target, truth))

    def explain(self, X: Any, reference: Any = None) -> Explanation:
        """For each row, the rules that fired and each column's exact Shapley value.

        The values add up to the row's score less a baseline: the mean score when each column is
        drawn on its own from the training rows, or from the rows of `reference`.
        """
        model, bits = self._model(), self._bits(X)
        shares = self._fitted.literal_shares
        if reference is not None:
            shares = literal_shares(self._bits(reference))
        if shares is None:
            raise InputError("This model has seen no rows to compare with. Pass reference=.")
        baseline, contributions = shapley_values(model, bits, shares)
        return Explanation(model, bits, baseline, contributions, self.rules())

    def importance(self, X: Any) -> pd.Series:
        """Each column's mean absolute Shapley value within X, largest first.

        A large model is judged on evenly spaced rows, at least 100.
        """
        model, bits = self._model(), self._bits(X)
        affordable = _WORK_FOR_IMPORTANCE // (len(model.voter.literals.items) + len(model.inputs))
        step = max(1, len(bits) // max(affordable, _LEAST_ROWS_FOR_IMPORTANCE))
        sample = bits.take(slice(None, None, step))
        contributions = shapley_values(model, sample, literal_shares(bits))[1]
        sizes = pd.Series(abs(contributions).mean(axis=(0, 2)), model.inputs, name="importance")
        return sizes.sort_values(ascending=False, kind="stable")

    def counterfactual(
        self, row: Any, to: Any = None, columns: Any = None
    ) -> Counterfactual | None:
        """The smallest change to a table of one row that flips its prediction, or None.

        `to` is the class wanted, any other by default; for a regressor, the value to reach. Only
        the named `columns` may change. Smallest is the fewest cells, then the nearest values.
        """
        bits = self._bits(row)
        if len(bits) != 1:
            raise InputError(f"A counterfactual is for one row, not {len(bits)}. Pass X[i:i + 1].")
        return smallest_change(self._model(), bits, to, columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to one file. See `load`."""
        persistence.save(path, self._family, self._checked_parameters(), self._fitted)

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
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked_parameters(self) -> dict[str, Any]:
        parameters = {name: value for name, value in vars(self).items() if name in LEGAL}
        check_parameters(LEGAL, parameters)
        return parameters

    def _engine(self) -> Statistics:
        LEGAL["n_jobs"].check("n_jobs", self.n_jobs)
        return Statistics(self.n_jobs)

    def _model(self) -> Model:
        fitted = self._fitted
        return Model(fitted.booleanizer._columns, fitted.voter, fitted.target, self._engine())

    def _bits(self, X: Any) -> Bits:
        return self._fitted.booleanizer._encode(as_table(X), type(self).__name__)

    def _sums(self, X: Any) -> NDArray[np.int64]:
        return self._engine().class_sums(self._fitted.voter, self._bits(X))

    def _labelled_bits(self, X: Any, y: Any) -> tuple[Bits, NDArray[Any] | None]:
        bits, classes = self._bits(X), self._fitted.target.classes
        if y is None:
            return bits, None
        if classes is None:
            return bits, read_quantities(y, len(bits))
        return bits, class_indices(read_labels(y, len(bits)), classes)

    def _rules(self, support: Support | None) -> Rules:
        fitted = self._fitted
        vocabulary, classes = Vocabulary(fitted.booleanizer._columns), fitted.target.classes
        if classes is None or isinstance(fitted, FittedRules):
            return scored_rules(fitted.voter, vocabulary, fitted.target, support)
        return extract_rules(fitted.voter, vocabulary, classes.tolist(), support)


class ClassScores(ClassifierMixin, ClauseEstimator):
    """What classifiers add."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted."""
        return np.asarray(self._fitted.target.classes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return accuracy_score(read_labels(y), self.predict(X), sample_weight=sample_weight)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The score of each class; with two classes, the lead of the second."""
        scores = self._fitted.target.scores(self._sums(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores


def name_of(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None
