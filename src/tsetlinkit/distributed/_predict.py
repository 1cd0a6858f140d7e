"""Prediction over the partitions of a Dask frame or array."""

import uuid
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from tsetlinkit._base.errors import DataWarning, InputError, diverted, users_line, warn_at
from tsetlinkit._base.parameters import one_of
from tsetlinkit._deploy.shrink import shrink
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit.distributed._cluster import dask_module

_TOPIC = "tsetlinkit"
_given: set[str] = set()
"""The calls that have warned. Each partition may, but the user hears of the first."""


_METHODS = one_of("predict", "predict_proba", "decision_function", "class_sums")


@dataclass(frozen=True)
class Relay:
    """Gives a warning from a lazy task to the user who asked for that task."""

    call: str
    line: tuple[str, int]
    topic: str | None
    """On which the current client listens, if there is one."""

    @classmethod
    def here(cls) -> Self:
        try:
            client = dask_module("distributed").get_client()
        except ValueError:
            return cls(uuid.uuid4().hex, users_line(), None)
        client.subscribe_topic(topic := f"{_TOPIC}-{client.id}", lambda event: _give(*event[1]))
        return cls(uuid.uuid4().hex, users_line(), topic)

    def send(self, warning: Warning) -> None:
        dask, message = dask_module("distributed"), str(warning)
        try:
            worker = dask.get_worker()
        except ValueError:  # one of Dask's local schedulers
            _give(self.call, message, *self.line)
            return
        if self.topic:
            worker.log_event(self.topic, [self.call, message, *self.line])
        else:  # Dask hands this to every client
            dask.warn(message, DataWarning)


def _give(call: str, message: str, *line: Any) -> None:
    if call not in _given:
        _given.add(call)
        warn_at(message, *line)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """Lazily, what that method of a fitted model gives for a Dask frame or array.

    An array gives an array. A frame gives a series named `prediction` with the same index, or a
    frame with a column for each class.
    """
    _METHODS.check("method", method)
    if not isinstance(model, CompositeClassifier):
        check_is_ours(model, "used to predict")
    check_is_fitted(model)
    if not hasattr(model, method):
        raise InputError(f"A {type(model).__name__} has no {method}. Use method='predict'.")
    dask = dask_module("dask")
    if not dask.is_dask_collection(X):
        raise InputError(
            f"X is a {type(X).__name__}, not a Dask frame or array. Call model.{method}(X)."
        )
    empty = _empty_answer(model, method)
    is_machine = isinstance(model, CompositeClassifier) or model._model.is_machine
    # Without its automata, a machine is far smaller. A copy is safe from a later fit.
    sent = dask.delayed(shrink(model) if is_machine else copy(model), traverse=False)
    relay = Relay.here()
    if hasattr(X, "map_blocks"):
        X = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        layout = {"drop_axis": range(1, X.ndim), "chunks": (X.chunks[0], *empty.shape[1:])}
        return X.map_blocks(
            _answer,
            sent,
            method,
            relay,
            new_axis=range(1, empty.ndim) or None,
            meta=empty,
            **layout,
        )
    return X.map_partitions(_labelled_answer, sent, method, relay, meta=_labelled(model, empty, []))


def _empty_answer(model: Any, method: str) -> Any:
    """The type and the width of an answer, which Dask must know before there is one."""
    classes = getattr(model, "classes_", np.empty(0))
    multilabel = not isinstance(model, CompositeClassifier) and model._model.task.is_multilabel
    if method == "class_sums":
        return np.empty((0, len(model._model.clauses.bias)), np.int64)
    if is_regressor(model):
        return np.empty(0)
    if method == "predict":
        return np.empty((0, len(classes)), np.int64) if multilabel else classes[:0]
    is_lead = method == "decision_function" and len(classes) == 2 and not multilabel
    return np.empty(0 if is_lead else (0, len(classes)))


def _answer(rows: Any, model: Any, method: str, relay: Relay) -> Any:
    if not rows.shape[0]:
        return _empty_answer(model, method)
    with diverted(relay.send):
        return getattr(model, method)(rows)


def _labelled_answer(rows: pd.DataFrame, model: Any, method: str, relay: Relay) -> Any:
    return _labelled(model, _answer(rows, model, method, relay), rows.index)


def _labelled(model: Any, answer: Any, index: Any) -> Any:
    if answer.ndim == 1:
        dtype = "string" if answer.dtype.kind in "OU" else answer.dtype
        return pd.Series(answer, index, dtype, name="prediction")
    return pd.DataFrame(answer, index, model.classes_ if answer.shape[1] > 1 else ["prediction"])
