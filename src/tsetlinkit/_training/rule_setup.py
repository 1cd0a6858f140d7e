"""The bits of a rule model, its loss, and the direction in which each column may act."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.limits import check_memory
from tsetlinkit._base.partitions import Moments
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS, Limits
from tsetlinkit._booleanize.images import default_encoder
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._booleanize.numbers import with_landmarks
from tsetlinkit._model.columns import Column, by_input
from tsetlinkit._model.losses import LOSSES, SquaredError
from tsetlinkit._model.model import Model
from tsetlinkit._model.target import Target
from tsetlinkit._rule_search.objective import WeightedLoss

GRID = Limits(n_thresholds=32, max_categories=50_000, max_words=0, choose=with_landmarks)
_THRESHOLDS = 32
_LARGE_TABLE = 10_000
_BYTES_OF_A_CLASS_ON_A_ROW = 64
"""The least that a search holds: targets, scores, slopes, curvatures and their temporaries."""


def rule_booleanizer(given: Encoder | None, table: Table) -> Encoder:
    """For the unlimited model."""
    n_thresholds = _THRESHOLDS * (2 if table.shape[0] >= _LARGE_TABLE else 1)
    return _fitted(given, table, DEFAULT_LIMITS._replace(n_thresholds=n_thresholds))


def limited_booleanizer(given: Encoder | None, table: Table) -> Encoder:
    """For the search of a few rules, which can afford any category and cuts in the tails."""
    return _fitted(given, table, GRID)


def _fitted(given: Encoder | None, table: Table, defaults: Limits) -> Encoder:
    booleanizer = deepcopy(given) or default_encoder(table, None)
    if not booleanizer.__sklearn_is_fitted__():
        if isinstance(booleanizer, Booleanizer):
            booleanizer._fit(table, defaults)
        else:
            booleanizer.fit(table)
    return with_other_categories(booleanizer)


def groups_of(constraint: Any, names: Sequence[str]) -> list[frozenset[str]] | None:
    """Of `interaction_cst`. As in scikit-learn, the columns that it leaves out are a group too."""
    if constraint is None or isinstance(constraint, str):
        return [] if constraint == "no_interactions" else None
    groups = []
    for group in constraint:
        for column in group:
            if not (column in names if isinstance(column, str) else column < len(names)):
                raise InputError(
                    f"X has no column {column!r} for interaction_cst. "
                    f"{suggestion(str(column), names)}"
                )
        groups.append(frozenset(one if isinstance(one, str) else names[one] for one in group))
    return [*groups, frozenset(names).difference(*groups)]


def with_other_categories(booleanizer: Encoder) -> Encoder:
    """Each category column gains a bit for any other value, so that a rule can list a set."""
    if not isinstance(booleanizer, Booleanizer):
        return booleanizer
    columns = tuple(
        replace(column, categories=(*column.categories, None))
        if column.categories and None not in column.categories
        else column
        for column in booleanizer._columns
    )
    return booleanizer._adopt(columns, named=hasattr(booleanizer, "feature_names_in_"))


def standardised(quantities: Moments) -> Target:
    """A regression target, with the scale and offset of the loss's scores."""
    offset, scale = SquaredError().standardisation(quantities)
    return Target(scale=scale, offset=offset)


def n_outputs_of(target: Target) -> int:
    return 1 if target.classes is None or len(target.classes) == 2 else len(target.classes)


def check_classes_fit(target: Target, n_rows: int) -> None:
    if target.classes is not None:
        check_memory(
            _BYTES_OF_A_CLASS_ON_A_ROW * len(target.classes) * n_rows,
            f"A rule model of {len(target.classes):,} classes on {n_rows:,} rows",
            "Merge rare classes or use a TsetlinClassifier. If y is a quantity, use a regressor.",
        )


def loss_of(target: Target, y: NDArray[Any], weights: NDArray[np.float64]) -> WeightedLoss:
    """`y` is encoded."""
    check_classes_fit(target, len(y))
    task = target.task
    return WeightedLoss(
        task, LOSSES[task.default_loss], (y - target.offset) / target.scale, weights
    )


def directions_of(constraints: Any, columns: Sequence[Column], n_outputs: int) -> list[int]:
    if constraints is None:
        return [0] * len(columns)
    inputs = by_input(columns)
    if not isinstance(constraints, Mapping):
        if len(constraints) != len(inputs):
            raise InputError(
                f"monotonic_cst has {len(constraints)} entries for {len(inputs)} columns. "
                "Give one for each, or a dict by name."
            )
        constraints = dict(zip(inputs, constraints, strict=True))
    for name, direction in constraints.items():
        if name not in inputs:
            raise InputError(
                f"X has no column {name!r} to constrain. {suggestion(str(name), inputs)}"
            )
        if direction not in (-1, 0, 1):
            raise InputError(f"The direction of {name!r} must be -1, 0 or 1, not {direction!r}.")
        if direction and any(
            part.part or (part.kind in ("category", "nonzero") and not part.ordered)
            for part in inputs[name]
        ):
            raise InputError(
                "Only a numeric column or an ordered one can raise or lower the score, "
                f"not {name!r}."
            )
        if direction and n_outputs > 1:
            raise InputError(
                f"With {n_outputs} classes there is no one score for {name!r} to raise or lower. "
                "Use two classes, or regression."
            )
    return [int(constraints.get(column.name, 0)) for column in columns]


class RuleFit(NamedTuple):
    booleanizer: Encoder
    model: Model
    outliers: tuple[float, ...] = ()
