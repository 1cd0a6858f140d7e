"""Models for tables: a few rules that beat chance, or the fuzzy clauses of guided machines."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._data.dataset import LocalDataset
from tsetlinkit._data.profile import profile_of
from tsetlinkit._data.targets import TargetReader
from tsetlinkit._data.validation import ValidationRows
from tsetlinkit._estimators.base import ClauseEstimator, FittedState
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._guided.learner import train_guided
from tsetlinkit._model.decision import with_decision
from tsetlinkit._model.losses import regression_loss
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Regression, Task
from tsetlinkit._rule_search.learner import find_rules
from tsetlinkit._rule_search.preparation import RuleFit, RuleSettings


class RuleEstimator(ClauseEstimator):
    def _fit(self, X: Any, y: Any, sample_weight: Any, validation: ValidationRows | None) -> Self:
        settings, is_limited = self._settings(), not self._is_unlimited
        if not is_limited:
            self._check_unlimited()
        elif validation is not None:
            raise InputError(
                "A model of a few rules uses no validation rows: it keeps a rule by the evidence "
                "in the training rows. Add X_val to X, or set max_rules=None and "
                "max_conditions=None."
            )
        dataset = self._dataset(X, y, sample_weight, self._target_reader(is_limited=is_limited))
        loss = dataset.task.loss
        if is_limited:
            return self._adopt_profiled(find_rules(dataset, loss, settings), dataset)
        return self._adopt_profiled(train_guided(dataset, loss, settings, validation), dataset)

    @property
    def _is_unlimited(self) -> bool:
        return self.max_rules is None and self.max_conditions is None

    def _settings(self) -> RuleSettings:
        self._checked_parameters()
        return RuleSettings(
            max_rules=self.max_rules,
            max_conditions=self.max_conditions,
            min_samples_leaf=self.min_samples_leaf,
            monotonic_cst=self.monotonic_cst,
            interaction_cst=self.interaction_cst,
            n_resamples=self.n_resamples,
            class_weight=getattr(self, "class_weight", None),
            booleanizer=self.booleanizer,
            seed=seed_of(self.random_state),
            n_jobs=self.n_jobs,
            verbose=bool(self.verbose),
            owner=type(self).__name__,
        )

    def _target_reader(self, *, is_limited: bool) -> TargetReader:
        return TargetReader(
            self._task(),
            class_weight=getattr(self, "class_weight", None),
            weight_type=self.weight_type if is_limited else None,
        )

    def _task(self) -> Task | None:
        """None if y decides it."""
        return None

    def _adopt_profiled(self, fit: RuleFit, dataset: LocalDataset) -> Self:
        new = copy(self)._adopt_fit(fit)  # so that Ctrl-C still leaves the old model
        model = replace(new._model, profile=profile_of(new, dataset.fair_sample))
        return self._adopt_fit(fit._replace(model=model, booleanizer=new.booleanizer_))

    def _adopt_fit(self, fit: RuleFit) -> Self:
        if fit.model.task.is_regression:
            self.outliers_ = fit.outliers
        return self._adopt(fit.model, fit.booleanizer)

    def _check_unlimited(self) -> None:
        defaults = {"min_samples_leaf": 1, "interaction_cst": None, "n_resamples": 0}
        for name, default in defaults.items():
            if getattr(self, name) != default:
                raise InputError(
                    f"{name} needs a limit on the rules. Set max_rules, or leave it out."
                )


class RuleClassifier(RuleEstimator, ClassifierMixin, BaseEstimator):
    """A few rules whose weights add up to the log-odds; or, without limits, thousands.

    The rules that `rules()` shows are the whole model. A statistical search finds the few, and
    guided Tsetlin machines learn the thousands. In a sparse matrix, both use the 2,000 most
    promising columns.

    Parameters
    ----------
    max_rules : int or None, default=20
        A hard limit. There are only as many as beat what the search would find by chance.
    max_conditions : int or None, default=3
        A hard limit for each rule. A range or a set on one column is one condition. With both
        limits None, this is the unlimited model, which is the most accurate.
    min_samples_leaf : int, default=1
        The fewest training rows on which a rule must hold, and fail.
    monotonic_cst : dict or array, default=None
        +1 for a numeric or ordered column that may only raise the score, -1 if only lower it;
        by name, or one of -1, 0 and 1 for each column. Not for more than two classes.
    interaction_cst : list of groups, "pairwise" or "no_interactions", default=None
        The columns that may share a rule, by name or position. Those left out form one more group.
    weight_type : {"auto", "counts", "relative"}, default="auto"
        Whether a sample weight is a number of equal rows. "auto" reads whole numbers so.
    n_resamples : int, default=0
        Search this many random halves of the rows, for each rule's standard error and frequency.
    class_weight : dict or "balanced", default=None
        Multiplies the weights of the rows.
    booleanizer : Booleanizer or ImageBooleanizer, default=None
        How columns become bits. Thresholds that it leaves open are chosen with the target.
    random_state : int, RandomState or Generator, default=None
        Decides the resamples and the unlimited model, whatever `n_jobs`. A few rules need none.
    n_jobs : int, default=None
        Threads; -1 is one per core.
    verbose : bool, default=False
        Show a progress bar.
    """

    _saved_as = "RuleClassifier"

    def __init__(
        self,
        max_rules: int | None = 20,
        max_conditions: int | None = 3,
        *,
        pos_label: Any = None,
        threshold: float | None = None,
        costs: Mapping[Any, float] | None = None,
        min_samples_leaf: int = 1,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        weight_type: str = "auto",
        n_resamples: int = 0,
        class_weight: Mapping[Any, float] | str | None = None,
        booleanizer: Encoder | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.weight_type = weight_type
        self.n_resamples = n_resamples
        self.pos_label = pos_label
        self.threshold = threshold
        self.costs = costs
        self.class_weight = class_weight
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def _fitted_state(self) -> FittedState:
        """The decision follows the parameters, as moving it needs no new fit."""
        state = super()._fitted_state
        decision = self.pos_label, self.threshold, self.costs and dict(self.costs)
        if state.decision != decision:
            self._checked_parameters()
            model = replace(state.model, task=with_decision(state.model.task, *decision))
            self._state = state = FittedState(state.booleanizer, model, decision)
        return state

    def _adopt(self, model: Model, booleanizer: Encoder | None = None) -> Self:
        decision = self.pos_label, self.threshold, self.costs and dict(self.costs)
        super()._adopt(replace(model, task=with_decision(model.task, *decision)), booleanizer)
        self._state = self._state._replace(decision=decision)
        return self


class RuleRegressor(RuleEstimator, RegressorMixin, BaseEstimator):
    """A few rules whose weights, in the target's units, add up to the prediction; or thousands.

    The parameters are those of `RuleClassifier`. After a fit, `outliers_` holds the values of y
    that were left out, as no rule explains them and they would drown all others.
    """

    _saved_as = "RuleRegressor"

    def __init__(
        self,
        max_rules: int | None = 20,
        max_conditions: int | None = 3,
        *,
        loss: str = "squared_error",
        power: float = 1.5,
        min_samples_leaf: int = 1,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        weight_type: str = "auto",
        n_resamples: int = 0,
        booleanizer: Encoder | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.loss = loss
        self.power = power
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.weight_type = weight_type
        self.n_resamples = n_resamples
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict(self, X: Any, exposure: Any = None) -> NDArray[np.float64]:
        """For each row, its value for that `exposure`; by default, for one unit."""
        rates = super().predict(X)
        return rates if exposure is None else rates * exposure

    def _task(self) -> Regression:
        return Regression(loss=regression_loss(self.loss, self.power))
