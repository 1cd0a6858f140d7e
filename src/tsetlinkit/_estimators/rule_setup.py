"""The bits of a rule model, and the direction in which each column may act."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.table import Table
from tsetlinkit._estimators.preparation import fitted_booleanizer
from tsetlinkit._model.columns import Column, by_input

_THRESHOLDS = 32
_LARGE_TABLE = 10_000


def rule_booleanizer(given: Encoder | None, table: Table) -> Encoder:
    """Each category column gains a bit for any other value, so that a rule can list a set."""
    n_thresholds = _THRESHOLDS * (2 if table.shape[0] >= _LARGE_TABLE else 1)
    default = None if table.has_images else Booleanizer(n_thresholds)
    booleanizer: Encoder = fitted_booleanizer(given or default, table)
    if not isinstance(booleanizer, Booleanizer):
        return booleanizer
    columns = tuple(
        replace(column, categories=(*column.categories, None))
        if column.categories and None not in column.categories
        else column
        for column in booleanizer._columns
    )
    return booleanizer._adopt(columns, named=hasattr(booleanizer, "feature_names_in_"))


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
            part.part or part.kind in ("category", "nonzero") for part in inputs[name]
        ):
            raise InputError(
                f"Only a dense numeric column can raise or lower the score, not {name!r}."
            )
        if direction and n_outputs > 1:
            raise InputError(
                f"With {n_outputs} classes there is no one score for {name!r} to raise or lower. "
                "Use two classes, or regression."
            )
    return [int(constraints.get(column.name, 0)) for column in columns]
