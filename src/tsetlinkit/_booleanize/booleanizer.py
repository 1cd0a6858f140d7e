"""The scikit-learn transformer."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from tsetlinkit._base.bits import Bits, unpack
from tsetlinkit._base.errors import DataWarning, InputError, listed
from tsetlinkit._base.parameters import check_parameters, whole
from tsetlinkit._booleanize.base import Encoder
from tsetlinkit._booleanize.descriptions import describe_columns, restore_columns
from tsetlinkit._booleanize.encoding import encode
from tsetlinkit._booleanize.fitting import Limits, fit_columns
from tsetlinkit._booleanize.table import Table, as_table
from tsetlinkit._model.columns import Column
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.matching import Patches

_LEGAL = {"n_thresholds": whole(1), "max_categories": whole(1), "max_words": whole(0)}


class Booleanizer(Encoder):
    """Turns numbers, categories, Booleans, text, dates and gaps into bits that it can name.

    A number gets a bit `x > t` for each threshold, a category a bit `x = c` for each value, and a
    column with empty cells a bit `x is missing`. Columns of 0 and 1 pass through untouched. In a
    sparse matrix, non-zero means true. Free text gets a bit `x contains "word"` for each common
    word. A date gets thresholds, and bits for its month, weekday and hour where they vary.

    Parameters
    ----------
    n_thresholds : int, default=16
        The most thresholds for a numeric column. They are round numbers near its quantiles.
    max_categories : int, default=64
        The most bits for a text column. Beyond that, the commonest values that repeat get them.
    max_words : int, default=1000
        The most bits for a column of free text. With 0, it is read as categories.
    """

    _family = "Booleanizer"

    def __init__(
        self, n_thresholds: int = 16, max_categories: int = 64, max_words: int = 1000
    ) -> None:
        self.n_thresholds = n_thresholds
        self.max_categories = max_categories
        self.max_words = max_words

    def fit(self, X: Any, y: object = None) -> Self:
        check_parameters(_LEGAL, self.get_params())
        table = as_table(X)
        _refuse_images(table, type(self).__name__)
        columns = fit_columns(table, Limits(self.n_thresholds, self.max_categories, self.max_words))
        if not any(column.n_bits for column in columns):
            raise InputError(
                "No column gives a bit: each is text in which no value repeats. Add a column "
                "that is not an ID, or more rows."
            )
        return self._adopt(columns, named=table.names is not None)

    def transform(self, X: Any) -> NDArray[np.uint8]:
        """The bits of each row, as 0 and 1."""
        return self._unpacked(as_table(X))

    def fit_transform(self, X: Any, y: object = None) -> NDArray[np.uint8]:
        """As `fit` and then `transform`, but X is read only once."""
        table = as_table(X)
        return self.fit(table)._unpacked(table)

    def _unpacked(self, table: Table) -> NDArray[np.uint8]:
        bits = self._encode(table, type(self).__name__)
        return unpack(bits.true, bits.n_bits).view(np.uint8)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """What each bit means, such as `age > 30`."""
        check_is_fitted(self)
        columns = self._columns
        if input_features is not None:
            names = tuple(map(str, input_features))
            self._check_columns(Table((0, len(names)), names), type(self).__name__)
            renamed = dict(zip(self._names, names, strict=True))
            columns = tuple(replace(column, name=renamed[column.name]) for column in columns)
        return np.array(Vocabulary(columns).bit_names(), dtype=object)

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self._chosen

    def _adopt(self, columns: tuple[Column, ...], *, named: bool) -> Self:
        self._forget()
        self._chosen = columns
        self.n_features_in_ = len(self._names)
        if named:
            self.feature_names_in_ = np.array(self._names, dtype=object)
        return self

    def _learned(self) -> dict[str, Any]:
        named = hasattr(self, "feature_names_in_")
        return {"columns": describe_columns(self._columns), "named": named}

    def _restore(self, learned: Mapping[str, Any]) -> Self:
        return self._adopt(restore_columns(learned["columns"]), named=learned["named"])

    def _patches(self, patch_shape: Any) -> Patches:
        raise InputError(
            "patch_shape needs images or signals, but a Booleanizer reads a table or a sparse "
            "matrix. Pass booleanizer=ImageBooleanizer(), or leave patch_shape out."
        )

    def _encode(self, table: Table, owner: str) -> Bits:
        check_is_fitted(self)
        self._check_columns(table, owner)
        if table.names is None and hasattr(self, "feature_names_in_"):
            warnings.warn(
                f"X does not have valid feature names, but {owner} was fitted with them. Its "
                "columns are taken to be in the training order; pass a frame to have that checked.",
                DataWarning,
                stacklevel=3,
            )
        return encode(self._columns, table)

    def _check_columns(self, table: Table, owner: str) -> None:
        _refuse_images(table, owner)
        trained = tuple(getattr(self, "feature_names_in_", ()))
        if table.names is not None and trained:
            _check_names(table.names, trained)
        elif table.names is not None or (table.numbered and trained):
            # One side has the labels 0, 1, ... as no names; the other may have them shuffled.
            numbers = tuple(map(str, range(table.shape[1])))
            if set(table.names or trained) == set(numbers):
                _check_names(table.names or numbers, trained or numbers)
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {owner} is expecting "
                f"{self.n_features_in_} features as input. Pass the columns of training."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _refuse_images(table: Table, owner: str) -> None:
    if table.has_images:
        raise InputError(
            f"{owner} reads a table of rows by columns here, but X has the shape "
            f"{table.matrix.shape}. Reshape your data with X.reshape(len(X), -1), or train on "
            "images with an ImageBooleanizer."
        )


def _check_names(given: tuple[str, ...], expected: tuple[str, ...]) -> None:
    if given == expected:
        return
    faults = []
    if lacking := sorted(set(expected) - set(given)):
        faults.append(f"lacks {listed(lacking)}")
    if extra := sorted(set(given) - set(expected)):
        faults.append(f"has {listed(extra)} besides")
    if not faults:
        found, wanted = next(
            pair for pair in zip(given, expected, strict=False) if pair[0] != pair[1]
        )
        faults.append(f"has {found!r} where training had {wanted!r}")
    numbered = all(map(str.isdigit, expected))
    how = "as they were" if numbered else "with X[list(model.feature_names_in_)]"
    raise InputError(
        f"The columns differ from those of training: X {' and '.join(faults)}. "
        f"Select them in order {how}."
    )
