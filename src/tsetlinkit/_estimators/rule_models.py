"""Models for tables: a few rules that beat chance, or thousands that machines propose."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.partitions import Moments
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._data.support import count_support, literal_frequencies
from tsetlinkit._data.targets import class_factors, counted_rows, name_of, read_weights
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._model.target import Target
from tsetlinkit._model.task import class_indices, classes_of, read_labels, read_quantities
from tsetlinkit._rule_search.encoding import MOST_COLUMNS, bits_of, promising, screened, widened
from tsetlinkit._rule_search.ensemble import many_rules
from tsetlinkit._rule_search.problem import BinnedData
from tsetlinkit._scanned.coded import coded_rows
from tsetlinkit._scanned.labelled import LabelledScan, labelled
from tsetlinkit._scanned.limited import fit_scanned
from tsetlinkit._scanned.rules import CodedProblem
from tsetlinkit._training.limited_rules import Coder, fit_limited
from tsetlinkit._training.row_weights import WeightCensus
from tsetlinkit._training.rule_recipe import Recipe
from tsetlinkit._training.rule_setup import (
    RuleFit,
    check_classes_fit,
    directions_of,
    limited_booleanizer,
    loss_of,
    rule_booleanizer,
    standardised,
)


class _RuleModel(ClauseEstimator):
    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        self._checked_parameters()
        source = labelled(X, y, sample_weight)
        if self.max_rules is not None:
            return self._adopt_result(
                fit_scanned(self, source) if source else self._limited(X, y, sample_weight)
            )
        self._check_unlimited()
        state = self._of_scan(source) if source else self._of_table(X, y, sample_weight)
        return self._adopt_result(state)

    def _adopt_result(self, result: RuleFit) -> Self:
        if result.model.task.is_regression:
            self.outliers_ = result.outliers
        return self._adopt(result.model, result.booleanizer)

    def _check_unlimited(self) -> None:
        defaults = {"min_samples_leaf": 1, "interaction_cst": None, "n_resamples": 0}
        for name, default in defaults.items():
            if getattr(self, name) != default:
                raise InputError(
                    f"{name} needs a limit on the rules. Set max_rules, or leave it out."
                )

    def _limited(self, X: Any, y: Any, sample_weight: Any) -> RuleFit:
        table = as_table(X)
        weights = read_weights(sample_weight, table.shape[0])
        target, truth, combined = self._targets(y, weights)
        counted = combined > 0
        table, truth, weights = counted_rows(table, combined), truth[counted], weights[counted]
        reading = WeightCensus.of(table, weights).reading(self.weight_type)
        booleanizer = limited_booleanizer(self.booleanizer, reading.repeated(table, weights))
        check_classes_fit(target, len(truth))
        kept = None
        if sparse.issparse(table.matrix) and table.shape[1] > MOST_COLUMNS:
            scaled = standardised(Moments.of(truth)) if target.classes is None else target
            loss = loss_of(scaled, truth, combined[counted] / combined.max())
            bits = booleanizer._encode(table, type(self).__name__)
            kept = promising(bits, loss, booleanizer._columns)
        coder = Coder.of(self, booleanizer, reading, kept)
        data = BinnedData.here(coder.rows(table, truth, weights), self.n_jobs)
        return fit_limited(self, coder, data, replace(target, name=name_of(y)))

    def _of_table(self, X: Any, y: Any, sample_weight: Any) -> RuleFit:
        table = as_table(X)
        target, truth, weights = self._targets(y, read_weights(sample_weight, table.shape[0]))
        table = counted_rows(table, weights)
        truth, weights = truth[weights > 0], weights[weights > 0] / weights.max()
        booleanizer = rule_booleanizer(self.booleanizer, table)
        all_bits = booleanizer._encode(table, type(self).__name__)
        target = standardised(Moments.of(truth)) if target.classes is None else target
        loss = loss_of(target, truth, weights / weights.mean())
        columns = promising(all_bits, loss, booleanizer._columns)
        kept = None if columns is None else bits_of(columns, booleanizer._columns)
        bits = screened(all_bits, kept)
        recipe = Recipe.of(self, booleanizer, replace(target, name=name_of(y)), columns)
        state = recipe.finished(
            many_rules(recipe.problem(bits, loss)),
            literal_frequencies(all_bits),
            lambda voter: count_support(recipe.engine, voter, bits, target.task, truth),
        )
        if kept is not None:
            literals = widened(state.model.clauses.literals, kept, all_bits.n_bits)
            clauses = replace(state.model.clauses, literals=literals)
            state = state._replace(model=replace(state.model, rule_clauses=clauses))
        return state

    def _of_scan(self, source: LabelledScan) -> RuleFit:
        booleanizer = rule_booleanizer(self.booleanizer, source.overview(self.booleanizer))
        # A mistyped name need not wait for the rows.
        directions_of(self.monotonic_cst, booleanizer._columns, 1)
        with coded_rows(source, booleanizer, self) as rows:
            answers = rows.answers
            if answers.are_classes:
                target, positions, totals = self._targets(answers.values, answers.totals)
            else:
                target, totals = standardised(answers.moments), answers.totals
                positions = np.zeros(1, dtype=np.intp)
            factors = totals / answers.totals * (rows.counts[totals > 0].sum() / totals.sum())
            recipe = Recipe.of(self, booleanizer, replace(target, name=source.target))
            return CodedProblem(rows, recipe, positions, factors).solved()

    @abstractmethod
    def _targets(self, y: Any, weights: Floats) -> tuple[Target, NDArray[Any], Floats]:
        """The target, y as class positions or as numbers, and the weight of each row."""


class RuleClassifier(_RuleModel, ClassifierMixin, BaseEstimator):
    """A few rules whose weights add up to the log-odds; or, without limits, thousands.

    The rules that `rules()` shows are the whole model. In a sparse matrix, they are sought among
    the 2,000 most promising columns.

    Parameters
    ----------
    max_rules : int or None, default=20
        A hard limit. There are only as many as beat what the search would find by chance.
    max_conditions : int or None, default=3
        A hard limit for each rule. A range or a set on one column is one condition. With both
        limits None, the model is the most accurate.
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
        self.class_weight = class_weight
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _targets(self, y: Any, weights: Floats) -> tuple[Target, NDArray[Any], Floats]:
        labels = read_labels(y, len(weights))
        classes = classes_of(labels)
        truth = class_indices(labels, classes)
        totals = np.bincount(truth, weights).astype(np.float64)
        factors = class_factors(self.class_weight, classes, totals)
        if not (weights := weights * factors[truth]).any():
            raise InputError(
                "class_weight leaves every row with zero weight. Raise it for a class."
            )
        return Target(classes), truth, weights


class RuleRegressor(_RuleModel, RegressorMixin, BaseEstimator):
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
        self.min_samples_leaf = min_samples_leaf
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.weight_type = weight_type
        self.n_resamples = n_resamples
        self.booleanizer = booleanizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _targets(self, y: Any, weights: Floats) -> tuple[Target, NDArray[Any], Floats]:
        return Target(), read_quantities(y, len(weights)), weights
