"""What an estimator asks of whatever turns X into bits."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._booleanize.table import Table
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column
from tsetlinkit._model.images import Image, Patches


class Encoder(TransformerMixin, BaseEstimator, ABC):
    n_features_in_: int
    feature_names_in_: Any
    _saved_as: str
    """The class that a description is restored as."""

    @abstractmethod
    def fit(self, X: Any, y: object = None) -> Self: ...

    @property
    @abstractmethod
    def _columns(self) -> tuple[Column, ...]:
        """What each bit of a row means."""

    @abstractmethod
    def _encode(self, table: Table, owner: str) -> AnyBits:
        """`owner` is the class that messages name."""

    @abstractmethod
    def _patches(self, patch_shape: Any) -> Patches:
        """The window on the rows, or an InputError that says why there can be none."""

    @abstractmethod
    def _learned(self) -> dict[str, Any]:
        """What fitting found, as JSON can hold it."""

    @abstractmethod
    def _restore(self, learned: Mapping[str, Any]) -> Self: ...

    @property
    def _inputs(self) -> tuple[Column, ...] | Image:
        """As a `Model` has them."""
        return self._columns

    @property
    def _image_shape(self) -> tuple[int, int, int] | None:
        """(height, width, channels). A signal has the height 1, and a table no such shape."""
        return None

    def _clause_columns(self, patches: Patches | None) -> tuple[Column, ...]:
        """What each bit of a clause means."""
        return self._columns

    def _encode_for(self, voter: Clauses, table: Table, owner: str) -> tuple[Clauses, AnyBits]:
        """A voter and bits with the same sums as `voter` on `_encode`, and maybe less work."""
        return voter, self._encode(table, owner)

    @cached_property
    def _n_bits(self) -> int:
        return sum(column.n_bits for column in self._columns)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        """The names of the input columns; x0, x1, ... if they had none."""
        return tuple(dict.fromkeys(column.name for column in self._columns))

    def _describe(self) -> dict[str, Any]:
        """For a model file. See `restore_encoder`."""
        parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
        }
        learned = self._learned() if self.__sklearn_is_fitted__() else {}
        return {"encoder": self._saved_as, "parameters": parameters} | learned

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check takes as long as a prediction
            check_is_fitted(self)

    def _keep_names(self, names: tuple[str, ...]) -> None:
        """Those of the training frame, or none."""
        self._trained_names = names
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _without_names(self) -> Self:
        """A copy that takes arrays without a warning."""
        unnamed = copy(self)
        unnamed._forget()
        unnamed._keep_names(())
        return unnamed

    def _forget(self) -> None:
        for name in (*self._cached(), "feature_names_in_"):
            self.__dict__.pop(name, None)

    def _cached(self) -> list[str]:
        kind = type(self)
        return [n for n in vars(self) if isinstance(getattr(kind, n, None), cached_property)]

    def __getstate__(self) -> dict[str, Any]:
        cached = self._cached()
        return {name: value for name, value in super().__getstate__().items() if name not in cached}

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
