"""A fitted model's answers for a scan, a chunk at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.inputs import Table, chunk_table
from tsetlinkit._booleanize.unseen import gathered_surprises
from tsetlinkit._model.metrics import RegressionMetrics
from tsetlinkit._model.task import read_quantities
from tsetlinkit._scanned.labelled import LabelledScan
from tsetlinkit._scanned.like_training import like_training
from tsetlinkit._tables.read import Scan


def class_sums_of(model: Any, scan: Scan) -> NDArray[np.int64]:
    chunks = like_training(scan, model.booleanizer_).chunks()
    with gathered_surprises() as surprises:
        return np.concatenate([model._sums(chunk_table(X, surprises)) for X in chunks])


def accuracy_of(model: Any, source: LabelledScan) -> float:
    if model._model.task.is_multilabel:
        raise InputError(
            "This model predicts several labels a row, and a scan has one target column. "
            "Compare predict(scan) with the labels, or read the table with read_table."
        )
    right = total = 0.0
    for X, y, weights in _tables(model, source):
        right += model.score(X, y, weights) * weights.sum()
        total += weights.sum()
    return float(right / total)


def r2_of(model: Any, source: LabelledScan) -> float:
    metrics = RegressionMetrics()
    for X, y, weights in _tables(model, source):
        metrics.add(read_quantities(y, len(y)), model.predict(X), weights)
    values = metrics.values()
    # As in scikit-learn, a constant target scores 1 if it is met, and else 0.
    return float(not values["RMSE"]) if np.isnan(values["R2"]) else values["R2"]


def _tables(
    model: Any, source: LabelledScan
) -> Iterator[tuple[Table, pd.Series, NDArray[np.float64]]]:
    with gathered_surprises() as surprises:
        for X, y, weights in source.read_for(model.booleanizer_).chunks():
            yield chunk_table(X, surprises), y, np.ones(len(y)) if weights is None else weights
