"""One rule model from rows that stay at their sites, whatever carries the tasks."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_classifier

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.partitions import Partitions
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder, fit_shared
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._data.targets import counted_rows
from tsetlinkit._model.target import Target
from tsetlinkit._model.task import class_indices, read_labels
from tsetlinkit._rule_search.encoding import MOST_COLUMNS
from tsetlinkit._rule_search.problem import BinnedData, BinnedRows
from tsetlinkit._training.limited_rules import Coder, fit_limited
from tsetlinkit._training.row_weights import Reading, WeightCensus
from tsetlinkit._training.rule_setup import GRID, RuleFit, with_other_categories
from tsetlinkit.distributed._site_rows import Census, Partition, SiteRows


def fit_jointly(estimator: Any, partitions: Partitions[Partition]) -> RuleFit:
    """For a RuleClassifier or RuleRegressor."""
    estimator._checked_parameters()
    are_classes = is_classifier(estimator)
    read = partitions.mapped(partial(_read, are_classes))
    target, is_counted, filled = _goal(estimator, read.total(partial(_census, are_classes)))
    rows = read.take(filled).mapped(partial(_counted, target, is_counted))
    reading = rows.total(_weight_census).reading(estimator.weight_type)
    coder = Coder.of(estimator, _booleanizer(estimator.booleanizer, rows, reading), reading)
    data = BinnedData(rows.mapped(partial(_coded, coder)), estimator.n_jobs)
    del read, rows  # from here on, the sites keep only their coded rows
    return fit_limited(estimator, coder, data, target)


def _goal(
    estimator: Any, censuses: list[Census | None]
) -> tuple[Target, NDArray[np.bool_], list[int]]:
    """The target, which classes have a weight, and the sites that have a row of those."""
    found = [one for one in censuses if one]
    if not found:
        raise InputError("X has no rows in any partition. Give at least one sample.")
    totals = np.concatenate([one.totals for one in found])
    if not totals.any():
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    target, groups, weighted = Target(), np.zeros(len(totals), dtype=np.intp), totals
    if is_classifier(estimator):
        target, groups, weighted = estimator._targets(_joined_labels(found), totals)
    owners = np.array([at for at, one in enumerate(censuses) if one for _ in one.totals])
    filled = np.unique(owners[weighted > 0]).tolist()
    return replace(target, name=found[0].name), np.bincount(groups, weighted) > 0, filled


def _joined_labels(censuses: list[Census]) -> NDArray[Any]:
    labels = [one.labels for one in censuses]
    alike = len({own.dtype.kind for own in labels}) == 1  # or NumPy would turn numbers into text
    return read_labels(np.concatenate(labels, dtype=None if alike else object))


def _booleanizer(given: Encoder | None, rows: Partitions[SiteRows], reading: Reading) -> Encoder:
    booleanizer = deepcopy(given) or Booleanizer()
    if not booleanizer.__sklearn_is_fitted__():
        if not isinstance(booleanizer, Booleanizer):
            raise InputError(
                f"An {type(booleanizer).__name__} cannot be fitted on partitions. Fit it on a "
                "sample first, and pass that as booleanizer."
            )
        fit_shared(booleanizer, rows.mapped(partial(_table, reading)), GRID)
    return with_other_categories(booleanizer)


# What follows runs at the sites.


def _read(are_classes: bool, _: int, partition: Partition) -> SiteRows | None:
    return SiteRows.of(partition, are_classes=are_classes)


def _census(are_classes: bool, rows: SiteRows | None) -> list[Census | None]:
    return [rows.census(are_classes=are_classes) if rows else None]


def _counted(
    target: Target, is_counted: NDArray[np.bool_], _: int, rows: SiteRows | None
) -> SiteRows:
    """The rows that have a weight, with their classes as positions."""
    assert rows is not None
    if sparse.issparse(rows.table.matrix) and rows.table.shape[1] > MOST_COLUMNS:
        raise InputError(
            f"Sparse partitions may have {MOST_COLUMNS:,} columns, not {rows.table.shape[1]:,}. "
            "Keep the commonest, hash to fewer, or fit on one machine."
        )
    truth, weights = rows.answers, rows.weights
    if target.classes is not None:
        truth = class_indices(rows.answers, target.classes)
        weights = weights * is_counted[truth]
    return SiteRows(
        counted_rows(rows.table, weights), truth[weights > 0], weights[weights > 0], None
    )


def _weight_census(rows: SiteRows) -> WeightCensus:
    return WeightCensus.of(rows.table, rows.weights)


def _table(reading: Reading, _: int, rows: SiteRows) -> Table:
    return reading.repeated(rows.table, rows.weights)


def _coded(coder: Coder, _: int, rows: SiteRows) -> list[BinnedRows]:
    return coder.rows(rows.table, rows.answers, rows.weights)
