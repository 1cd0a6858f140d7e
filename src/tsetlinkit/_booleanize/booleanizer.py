"""The scikit-learn transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import AnyBits, SparseBits, check_unpacked, unpack
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import MAX_BITS_OF_A_COLUMN
from tsetlinkit._base.parameters import NONE, check_parameters, whole
from tsetlinkit._booleanize.descriptions import describe_columns, restore_columns
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._booleanize.encoding import Plan
from tsetlinkit._booleanize.fitting import DEFAULT_LIMITS, Limits, fit_columns
from tsetlinkit._booleanize.given import Given, as_saved
from tsetlinkit._booleanize.names import check_feature_names, warn_if_unnamed
from tsetlinkit._booleanize.table import Table, as_table, row_chunks
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.images import Patches

_LEGAL = {
    "n_thresholds": whole(1, MAX_BITS_OF_A_COLUMN) | NONE,
    "max_categories": whole(1, MAX_BITS_OF_A_COLUMN) | NONE,
    "max_words": whole(0, MAX_BITS_OF_A_COLUMN),
}


class Booleanizer(Encoder):
    """Turns numbers, categories, Booleans, text, dates and gaps into bits that it can name.

    A number gets a bit `x > t` for each threshold, a category a bit `x = c` for each value, and a
    column with empty cells a bit `x is missing`. Columns of 0 and 1 pass through untouched. In a
    sparse matrix, a word's count or TF-IDF is true if not zero. Free text gets a bit
    `x contains "word"` for each common word. A date gets thresholds, and bits for its month,
    weekday and hour where they vary.

    Parameters
    ----------
    n_thresholds : int, optional
        The most thresholds for a numeric column. They are round numbers near its quantiles.
        None means 16, but lets a rule model choose its own.
    max_categories : int, optional
        The most bits for a text column. Beyond that, the commonest values that repeat get them.
        None means 64, but lets a rule model choose its own.
    max_words : int, default=1000
        The most bits for a column of free text. With 0, it is read as categories.
    thresholds : dict, optional
        Your own cut-offs for columns of numbers or dates, such as `{"age": [18, 65]}`.
    ordered : dict, optional
        Columns of categories that have an order, each with all its values from lowest to highest,
        such as `{"size": ["S", "M", "L"]}`. An ordered `Categorical` or an `Enum` needs no entry.
    """

    _saved_as = "Booleanizer"

    def __init__(
        self,
        n_thresholds: int | None = None,
        *,
        max_categories: int | None = None,
        max_words: int = 1000,
        thresholds: Mapping[str, Sequence[Any]] | None = None,
        ordered: Mapping[str, Sequence[Any]] | None = None,
    ) -> None:
        self.n_thresholds = n_thresholds
        self.max_categories = max_categories
        self.max_words = max_words
        self.thresholds = thresholds
        self.ordered = ordered

    def fit(self, X: Any, y: object = None) -> Self:
        return self._fit(as_table(X))

    def _fit(self, table: Table, defaults: Limits = DEFAULT_LIMITS) -> Self:
        limits = self._limits(defaults)
        _refuse_images(table, type(self).__name__)
        return self._adopt_fitted(fit_columns(table, limits), named=table.names is not None)

    def _limits(self, defaults: Limits = DEFAULT_LIMITS) -> Limits:
        """`defaults` fill in what is None. A number is a hard limit, which theirs may not keep."""
        check_parameters(_LEGAL, {name: getattr(self, name) for name in _LEGAL})
        return Limits(
            self.n_thresholds or defaults.n_thresholds,
            self.max_categories or defaults.max_categories,
            self.max_words,
            (DEFAULT_LIMITS if self.n_thresholds else defaults).choose,
            Given.of(self.thresholds, self.ordered),
        )

    def _adopt_fitted(self, columns: tuple[Column, ...], *, named: bool) -> Self:
        if not any(column.n_bits for column in columns):
            raise InputError(
                "No column gives a bit: each is text in which no value repeats. Add a column "
                "that is not an ID, or more rows."
            )
        return self._adopt(columns, named=named)

    def transform(self, X: Any) -> Any:
        """The bits of each row, as 0 and 1 in uint8: an array, or CSR if X is sparse."""
        return self._transformed(as_table(X), X)

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """As `fit` and then `transform`, but X is read only once."""
        table = as_table(X)
        return self.fit(table)._transformed(table, X)

    def _transformed(self, table: Table, X: Any) -> Any:
        bits = self._encode(table, type(self).__name__)
        csr = sparse.csr_matrix if sparse.isspmatrix(X) else sparse.csr_array
        if isinstance(bits, SparseBits):
            entries = np.ones(len(bits.ones.items), np.uint8), bits.ones.items, bits.ones.starts
            return csr(sparse.csr_matrix(entries, (len(bits), bits.n_bits), copy=True))
        if not sparse.issparse(X):
            check_unpacked(len(bits), bits.n_bits)
            return unpack(bits.true, bits.n_bits).view(np.uint8)
        chunks = (unpack(bits.true[at], bits.n_bits) for at in row_chunks(len(bits), bits.n_bits))
        return csr(sparse.vstack([csr(chunk.view(np.uint8)) for chunk in chunks]))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """What each bit means, such as `age > 30`."""
        self._check_fitted()
        columns = self._columns
        if input_features is not None:
            names = tuple(map(str, input_features))
            self._check_columns(Table((0, len(names)), names), type(self).__name__)
            renamed = dict(zip(self._names, names, strict=True))
            columns = tuple(replace(column, name=renamed[column.name]) for column in columns)
        return np.array(Vocabulary(columns).bit_names(), dtype=object)

    @property
    def _columns(self) -> tuple[Column, ...]:
        return self._plan.columns

    def _adopt(self, columns: tuple[Column, ...], *, named: bool) -> Self:
        self._forget()
        self._plan = Plan(columns)
        self.n_features_in_ = len(self._names)
        self._keep_names(self._names if named else ())
        return self

    def _describe(self) -> dict[str, Any]:
        description = super()._describe()
        for name in ("thresholds", "ordered"):
            if (setting := description["parameters"].pop(name)) is not None:
                description["parameters"][name] = as_saved(setting)
        return description

    def _learned(self) -> dict[str, Any]:
        return {"columns": describe_columns(self._columns), "named": bool(self._trained_names)}

    def _restore(self, learned: Mapping[str, Any]) -> Self:
        return self._adopt(restore_columns(learned["columns"]), named=learned["named"])

    def _patches(self, patch_shape: Any) -> Patches:
        raise InputError(
            "patch_shape needs images or signals, but a Booleanizer reads a table or a sparse "
            "matrix. Pass booleanizer=ImageBooleanizer(), or leave patch_shape out."
        )

    def _encode(self, table: Table, owner: str) -> AnyBits:
        self._check(table, owner)
        return self._plan.encode(table)

    def _encode_for(self, voter: Clauses, table: Table, owner: str) -> tuple[Clauses, AnyBits]:
        self._check(table, owner)
        plan, voter = self._plan.suited(voter, table)
        return voter, plan.encode(table)

    def _check(self, table: Table, owner: str) -> None:
        self._check_fitted()
        self._check_columns(table, owner)
        warn_if_unnamed(table, self._trained_names, owner)

    def _check_columns(self, table: Table, owner: str) -> None:
        _refuse_images(table, owner)
        check_feature_names(table, self._trained_names)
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
