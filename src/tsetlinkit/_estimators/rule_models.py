"""Models for tables: a few rules that beat chance, or the fuzzy clauses of guided machines."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import PROPER_FRACTION
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._data.dataset import LocalDataset, with_exposure
from tsetlinkit._data.exposure import read_exposure
from tsetlinkit._data.profile import profile_of
from tsetlinkit._data.scans import LabelledScan, labelled
from tsetlinkit._data.targets import TargetReader, name_of, read_weights, warn_if_shuffled
from tsetlinkit._data.validation import ValidationRows, about_validation, validation_rows
from tsetlinkit._estimators.base import FittedState
from tsetlinkit._estimators.editing import EditableEstimator
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._explain.scorecard import Scorecard
from tsetlinkit._files.checkpoint import checkpoint_at
from tsetlinkit._guided.learner import train_guided
from tsetlinkit._model.decision import with_decision
from tsetlinkit._model.losses import regression_loss
from tsetlinkit._model.metrics import explained
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Binary, Regression, Task
from tsetlinkit._rule_search.learner import find_rules
from tsetlinkit._rule_search.preparation import RuleFit, RuleSettings
from tsetlinkit._tables.read import Scan


class RuleEstimator(EditableEstimator):
    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        validation: ValidationRows | None,
        exposure: str | None = None,
    ) -> Self:
        settings, is_limited = self._settings(), not self._is_unlimited
        if not is_limited:
            self._check_unlimited()
        elif validation is not None:
            raise InputError(
                "A model of a few rules uses no validation rows: it keeps a rule by the evidence "
                "in the training rows. Add X_val to X, or set max_rules=None and "
                "max_conditions=None."
            )
        reader = self._target_reader(is_limited=is_limited, exposure=exposure)
        dataset = self._dataset(X, y, sample_weight, reader)
        settings = self._for_task(settings, dataset.task)
        loss = dataset.task.loss
        if is_limited:
            return self._adopt_profiled(find_rules(dataset, loss, settings), dataset)
        return self._adopt_profiled(train_guided(dataset, loss, settings, validation), dataset)

    @property
    def _is_unlimited(self) -> bool:
        return self.max_rules is None and self.max_conditions is None and self.given_rules is None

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
            start=self._start(),
        )

    def _target_reader(self, *, is_limited: bool, exposure: str | None = None) -> TargetReader:
        task, weight_type = self._task(exposure), self.weight_type
        if weight_type == "counts" and exposure is not None:
            raise InputError(
                'weight_type="counts" cannot be used with exposure. Add up the y and the exposure '
                "of equal rows instead."
            )
        if weight_type == "auto" and task and task.has_rates:
            weight_type = "rates"
        return TargetReader(
            task,
            class_weight=getattr(self, "class_weight", None),
            weight_type=weight_type if is_limited else None,
        )

    def _task(self, exposure: str | None) -> Task | None:
        """None if y decides it."""
        return None

    def _for_task(self, settings: RuleSettings, task: Task) -> RuleSettings:
        return settings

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
    pos_label : class, default=None
        Of two classes, the one to look for; by default the last of `classes_`. Rules,
        explanations, `monotonic_cst` and `threshold` speak of it.
    threshold : float, default=None
        `predict` gives the positive class from this probability up, instead of the likelier class.
    costs : dict, default=None
        For a class, the cost of missing one of its rows; 1 if left out. Sets the threshold with the
        least expected cost. These three can be changed after the fit.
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
    given_rules : path, frame, Rules or list, default=None
        Fit the weights of just these rules, as `rules().to_frame()` has them or as texts.
    keep_weights : bool, default=False
        Keep the weights that `given_rules` has, too.
    warm_start : bool, default=False
        Search on from the fitted rules, or else from `given_rules`, and keep those that still pay.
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
        given_rules: Any = None,
        keep_weights: bool = False,
        warm_start: bool = False,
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
        self.given_rules = given_rules
        self.keep_weights = keep_weights
        self.warm_start = warm_start
        self.pos_label = pos_label
        self.threshold = threshold
        self.costs = costs
        self.class_weight = class_weight
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _for_task(self, settings: RuleSettings, task: Task) -> RuleSettings:
        """Constraints speak of the positive class, and the learners of the second."""
        task = with_decision(task, *self._decision)
        if not isinstance(task, Binary) or task.positive or (given := self.monotonic_cst) is None:
            return settings
        if isinstance(given, Mapping):
            return replace(settings, monotonic_cst={at: _opposite(given[at]) for at in given})
        return replace(settings, monotonic_cst=list(map(_opposite, given)))

    @property
    def _decision(self) -> tuple[Any, ...]:
        if self.costs is not None and self.class_weight is not None:
            raise InputError("costs and class_weight would both weigh the classes. Leave one out.")
        return self.pos_label, self.threshold, copy(self.costs)

    def scorecard(
        self,
        X: Any = None,
        y: Any = None,
        *,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
    ) -> Scorecard:
        """A model of a few rules and two classes in whole points, by column.

        A total of `points` stands for `odds` to 1 against the positive class, and each `pdo` more
        double the odds. Given X, the card counts its rows and measures its rounding on them; given
        y, it has the rate of the positive class. Neither changes the points.
        """
        fitted = self._shown(), self.booleanizer_, self._engine(), self._weighting()
        return Scorecard(*fitted, X, y, points=points, odds=odds, pdo=pdo)

    @property
    def _fitted_state(self) -> FittedState:
        """The decision follows the parameters, as moving it needs no new fit."""
        state = super()._fitted_state
        decision = self._decision
        if state.decision != decision:
            self._checked_parameters()
            model = replace(state.model, task=with_decision(state.model.task, *decision))
            self._state = state = FittedState(state.booleanizer, model, decision)
        return state

    def _adopt(self, model: Model, booleanizer: Encoder | None = None) -> Self:
        decision = self._decision
        super()._adopt(replace(model, task=with_decision(model.task, *decision)), booleanizer)
        self._state = self._state._replace(decision=decision)
        return self


class RuleRegressor(RuleEstimator, RegressorMixin, BaseEstimator):
    """A few rules whose weights add up, or whose factors multiply, to the prediction; or thousands.

    After a fit by the squared error, `outliers_` holds the values of y that were left out, as no
    rule explains them and they would drown all others.

    Parameters
    ----------
    loss : str, default="squared_error"
        "squared_error" predicts the mean, "absolute_error" the median, and "quantile" another
        quantile. "poisson" is for counts, "gamma" for amounts above 0, and "tweedie" for amounts
        that are often 0. These three predict a mean above 0, and their rules are factors.
    quantile : float, default=0.5
        That of `loss="quantile"`.
    power : float, default=1.5
        That of `loss="tweedie"`, from 1 (Poisson) to 2 (gamma).

    The other parameters are those of `RuleClassifier`.
    """

    _saved_as = "RuleRegressor"

    def __init__(
        self,
        max_rules: int | None = 20,
        max_conditions: int | None = 3,
        *,
        loss: str = "squared_error",
        quantile: float = 0.5,
        power: float = 1.5,
        min_samples_leaf: int = 1,
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        weight_type: str = "auto",
        n_resamples: int = 0,
        given_rules: Any = None,
        keep_weights: bool = False,
        warm_start: bool = False,
        booleanizer: Encoder | None = None,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.weight_type = weight_type
        self.n_resamples = n_resamples
        self.given_rules = given_rules
        self.keep_weights = keep_weights
        self.warm_start = warm_start
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        exposure: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        exposure_val: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Train a new model. The other arguments are those of `RuleClassifier.fit`.

        `exposure` is the time, or the number of units, over which each row's y was gathered. The
        model then learns y for one unit. With a scan as X, it names a column.
        """
        validation = validation_rows(X_val, y_val, sample_weight_val)
        if (exposure_val is None) != (exposure is None or validation is None):
            raise InputError("Give exposure_val if, and only if, you give both exposure and X_val.")
        rows = with_exposure(X, y, sample_weight, exposure)
        if validation is not None:
            with about_validation():
                validation = ValidationRows(*with_exposure(*validation, exposure_val))
        name = X.exposure if isinstance(X, LabelledScan) else None
        if exposure is not None:
            name = exposure if isinstance(exposure, str) else name_of(exposure) or "exposure"
        with checkpoint_at(checkpoint):
            return self._fit(*rows, validation, exposure=name)

    def predict(self, X: Any, exposure: Any = None) -> NDArray[np.float64]:
        """For each row, its value for that `exposure`; by default, for one unit."""
        rates = super().predict(X)
        return rates if exposure is None else rates * _units(X, exposure, len(rates))

    def predict_interval(
        self, X: Any, coverage: float = 0.9, *, exposure: Any = None
    ) -> NDArray[np.float64]:
        """(rows, 2): bounds that hold y on this share of new rows, for low and high ones alike."""
        PROPER_FRACTION.check("coverage", coverage)
        task, intervals = cast(Regression, self._model.task), self._model.intervals
        if intervals is None:
            raise InputError(
                "This model does not know its errors, as it was merged, pruned, written by hand or "
                "saved by release 0.1.0. Fit it again."
            )
        if exposure is not None and task.exposure is None:
            raise InputError("This model was fitted without exposure. Leave it out, or fit again.")
        return intervals.bounds(task, self.predict(X, exposure), coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """The share of the loss that is explained: R², or for another loss scikit-learn's D²."""
        task = cast(Regression, self._model.task)
        if task.exposure is not None and exposure is None:
            raise InputError(
                f"This model predicts for one unit of {task.exposure}. Pass exposure=, or "
                "exposure=1 if y is for one unit too."
            )
        X, y, weights = with_exposure(X, y, sample_weight, exposure)
        if task.loss.is_squared_error:
            return super().score(X, y, weights)
        source = labelled(X, y, weights)
        chunks = source.read_for(self.booleanizer_).tables() if source else [(X, y, weights)]
        parts = []
        for rows, own, given in chunks:
            n_rows = len(predicted := self.predict(rows))
            parts.append([task.encode(own, n_rows), predicted, read_weights(given, n_rows)])
        return explained(task.loss, *np.hstack(parts))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags

    def _task(self, exposure: str | None) -> Regression:
        if self.quantile != 0.5 and self.loss != "quantile":
            raise InputError('quantile has no effect without loss="quantile". Set that too.')
        return Regression(
            loss=regression_loss(self.loss, self.power, self.quantile), exposure=exposure
        )


def _units(X: Any, exposure: Any, n_rows: int) -> Floats:
    if isinstance(X, Scan) and isinstance(exposure, str):
        chunks = X._narrowed(columns=[exposure]).chunks()
        exposure = pd.concat(chunk[exposure] for chunk in chunks)
    warn_if_shuffled(X, None, exposure=exposure)
    return read_exposure(exposure, n_rows)


def _opposite(direction: Any) -> Any:
    """The learner refuses what is no direction."""
    return -direction if direction in (-1, 1) else direction
