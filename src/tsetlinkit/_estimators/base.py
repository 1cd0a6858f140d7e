"""What every estimator can do once it is clauses and integer weights."""

import math
import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.parameters import check_parameters
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.table import as_table
from tsetlinkit._data.targets import read_weights, warn_if_shuffled
from tsetlinkit._engines.base import Engine, get_engine
from tsetlinkit._estimators.resumable import Resumable
from tsetlinkit._explain.counterfactual import Counterfactual, smallest_change
from tsetlinkit._explain.explanation import Explanation
from tsetlinkit._explain.model import Model
from tsetlinkit._fitted import persistence
from tsetlinkit._fitted.importances import feature_importances
from tsetlinkit._fitted.reading import attribution_of, model_of
from tsetlinkit._fitted.state import Fitted, FittedRules
from tsetlinkit._fitted.support import count_support, literal_shares
from tsetlinkit._model.clauses import STRICT
from tsetlinkit._model.measurements import Shrinkage, Support
from tsetlinkit._model.task import class_indices, read_indicators, read_labels, read_quantities
from tsetlinkit._rules.rules import Rules
from tsetlinkit._scanned.prediction import class_sums_of
from tsetlinkit._tables.read import Scan
from tsetlinkit._training.parameters import LEGAL

_WORK_FOR_IMPORTANCE = 20_000_000
_LEAST_ROWS_FOR_IMPORTANCE = 100


class Booleanizing(BaseEstimator):
    """Takes any table, and turns it into bits with its `booleanizer_`."""

    @property
    def n_features_in_(self) -> int:
        return self.booleanizer_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.booleanizer_.feature_names_in_

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        """SHAP sets None on its copy of a model, and then passes arrays."""
        if names is not None:
            raise AttributeError("feature_names_in_ can only be set to None. Rename X, and fit.")
        self._forget_names()

    def _forget_names(self) -> None:
        self.__dict__["booleanizer_"] = self.booleanizer_._without_names()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class ClauseEstimator(Resumable, Booleanizing):
    _state: Any
    _saved_as: str
    """The public class that a saved file opens as."""

    def predict(self, X: Any) -> NDArray[Any]:
        """For each row, its class or its value. The first in `classes_` wins a tie."""
        return self._fitted.target.predictions(self._sums(X))

    def rules(
        self, X: Any = None, y: Any = None, *, sample_weight: Any = None, feature_names: Any = None
    ) -> Rules:
        """The whole model as rules in the table's words.

        Given X, each rule also says on how many rows it fires; given y, what those rows are, each
        by its `sample_weight` if any. A rule model otherwise says so for its training rows.
        `feature_names` names the columns of an array or a sparse matrix.
        """
        model = self._explainer(feature_names)
        if X is None:
            if y is not None or sample_weight is not None:
                given = "sample_weight" if y is None else "y"
                raise InputError(f"rules() was given {given} without X. Pass both, or X alone.")
            return model.rules(self._training_support)
        bits, truth = self._labelled_bits(X, y, sample_weight)
        weights = None if sample_weight is None else read_weights(sample_weight, len(bits))
        return model.rules(
            count_support(self._engine(), model.rule_voter, bits, model.target, truth, weights)
        )

    def explain(self, X: Any, *, reference: Any = None, feature_names: Any = None) -> Explanation:
        """For each row, the rules that fired and each column's share of the score.

        The shares add up to the row's score less a baseline. They are exact Shapley values, and the
        baseline is the mean score when each column is drawn on its own from the training rows, or
        from the rows of `reference`. Convolutional and fuzzy machines instead share each vote among
        the conditions that earned it: see `Explanation.method`.
        """
        model, bits = self._explainer(feature_names), self._bits(X)
        shares = self._fitted.literal_shares
        if reference is not None:
            if model.voter.matching != STRICT:
                raise InputError(
                    "A convolutional or fuzzy machine is explained by its votes, not against other "
                    "rows. Leave reference out."
                )
            shares = literal_shares(self._bits(reference))
        own_bits = bits.take(np.arange(len(bits)))  # read later, when X may have changed
        index = X.index if isinstance(X, pd.DataFrame) else None
        return Explanation(attribution_of(model, shares), own_bits, self._training_support, index)

    def importance(self, X: Any, *, feature_names: Any = None) -> pd.Series:
        """Each column's mean absolute contribution (see `explain`) within X, largest first.

        A large model is judged on evenly spaced rows, at least 100.
        """
        model, bits = self._explainer(feature_names), self._bits(X)
        if len(bits) == 1 and model.voter.matching == STRICT:
            warn("importance compares the rows of X, so for one row it is all zeros. Use explain.")
        patches = model.voter.matching.patches
        work = len(model.voter.literals.items) * (math.prod(patches.positions) if patches else 1)
        affordable = _WORK_FOR_IMPORTANCE // (work + len(model.inputs))
        step = max(1, len(bits) // max(affordable, _LEAST_ROWS_FOR_IMPORTANCE))
        attribution = attribution_of(model, literal_shares(bits))
        sizes = attribution.mean_sizes(bits.take(slice(None, None, step)))
        named = pd.Series(sizes, model.inputs, name="importance")
        return named.sort_values(ascending=False, kind="stable")

    def counterfactual(
        self, row: Any, *, to: Any = None, columns: Any = None, feature_names: Any = None
    ) -> Counterfactual | None:
        """The smallest change to a table of one row that flips its prediction, or None.

        `to` is the class wanted, any other by default; for a regressor, the value to reach. Only
        the named `columns` may change. Smallest is the fewest cells, then the nearest values.
        """
        if self._fitted.booleanizer._image_shape is not None:
            raise InputError(
                "A counterfactual is for a table, but this model takes images or signals. Use "
                "explain or plots.pixel_votes, or fit on X.reshape(len(X), -1) without patch_shape."
            )
        bits = self._bits(row)
        if len(bits) != 1:
            raise InputError(f"A counterfactual is for one row, not {len(bits)}. Pass X[i:i + 1].")
        return smallest_change(self._explainer(feature_names), as_table(row), bits, to, columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to one file. See `load`."""
        persistence.save(path, self._saved_as, self._checked_parameters(), self._fitted)

    @property
    def booleanizer_(self) -> Encoder:
        """The fitted booleanizer. Its `get_feature_names_out` names the bits."""
        return self._fitted.booleanizer

    def _forget_names(self) -> None:
        self._state = replace(self._fitted, booleanizer=self.booleanizer_._without_names())

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of `importance`, in the order of X.

        It needs no X: rows are drawn as in training, but each column on its own.
        """
        shares = self._fitted.literal_shares
        if shares is None or self._fitted.voter.matching.patches:
            raise AttributeError(
                "A convolutional or untrained machine has no feature_importances_. Use importance."
            )
        return feature_importances(self._explainer(), shares)

    @property
    def shrinkage_(self) -> Shrinkage:
        """Of a model from `shrink`: its sizes and scores before and after."""
        if self._fitted.shrinkage is None:
            raise AttributeError("Only a model that tsetlinkit.shrink returned has shrinkage_.")
        return self._fitted.shrinkage

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def _checked_parameters(self) -> dict[str, Any]:
        parameters = {name: value for name, value in vars(self).items() if name in LEGAL}
        check_parameters(LEGAL, parameters)
        return parameters

    def _engine(self) -> Engine:
        LEGAL["n_jobs"].check("n_jobs", self.n_jobs)
        return get_engine(self.n_jobs)

    def _explainer(self, feature_names: Any = None) -> Model:
        class_weight = getattr(self, "class_weight", None)
        return model_of(self._fitted, self._engine(), feature_names, class_weight)

    @property
    def _training_support(self) -> Support | None:
        return self._fitted.support if isinstance(self._fitted, FittedRules) else None

    def _bits(self, X: Any) -> AnyBits:
        return self._fitted.booleanizer._encode(as_table(X), type(self).__name__)

    def _sums(self, X: Any) -> NDArray[np.int64]:
        fitted = self._fitted
        if isinstance(X, Scan):
            return class_sums_of(self, X)
        voter, bits = fitted.booleanizer._encode_for(fitted.voter, as_table(X), type(self).__name__)
        return self._engine().class_sums(voter, bits)

    def _labelled_bits(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> tuple[AnyBits, NDArray[Any] | None]:
        warn_if_shuffled(X, y, sample_weight)
        bits, classes = self._bits(X), self._fitted.target.classes
        if y is None:
            return bits, None
        if classes is None:
            return bits, read_quantities(y, len(bits))
        if self._fitted.target.multilabel:
            return bits, read_indicators(y, len(bits), classes)[1]
        return bits, class_indices(read_labels(y, len(bits)), classes)


def check_is_ours(model: Any, done_to_it: str) -> None:
    if not isinstance(model, ClauseEstimator):
        raise InputError(
            f"A {type(model).__name__} cannot be {done_to_it}. Pass a fitted estimator of "
            "tsetlinkit: from a file load(path), from a search its best_estimator_, from a "
            "Pipeline its last step."
        )
