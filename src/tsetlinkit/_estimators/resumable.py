"""The `fit` of every estimator, which can keep a checkpoint."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNUSED

from tsetlinkit._base.parameters import check_names
from tsetlinkit._data.targets import warn_if_shuffled
from tsetlinkit._files.checkpoint import checkpoint_at


class Resumable(BaseEstimator):
    __metadata_request__fit: ClassVar = {"checkpoint": UNUSED}  # a path is no data to route
    _lacks: ClassVar[Mapping[str, str]] = {}
    """For a parameter that other estimators have, why this one does not."""

    def __new__(cls, *_: Any, **parameters: Any) -> Self:
        check_names(cls, parameters, cls._lacks)
        return super().__new__(cls)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Train a new model, or with a machine's `warm_start` the present one.

        `checkpoint` names a file that progress is saved to. The same call after a crash goes on
        from there, and ends in the same model.
        """
        warn_if_shuffled(X, y, sample_weight)
        with checkpoint_at(checkpoint):
            return self._fit(X, y, sample_weight)

    @abstractmethod
    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self: ...
