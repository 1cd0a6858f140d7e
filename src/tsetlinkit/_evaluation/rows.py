"""Whatever was passed to `evaluate`, `compare` or `drift`, as chunks of rows and other columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.inputs import Table, as_table, chunk_table
from tsetlinkit._booleanize.records import records_in
from tsetlinkit._booleanize.unseen import gathered_unseen_values
from tsetlinkit._data.sampling import overview_of
from tsetlinkit._data.scans import scan_like_training
from tsetlinkit._tables.read import Scan
from tsetlinkit._tables.records import field_names, field_values


class NamedRows:
    """X. If its columns have names, it may have more than the model reads, in any order."""

    def __init__(self, X: Any, estimator: Any) -> None:
        self._X, self._estimator, self._booleanizer = X, estimator, estimator.booleanizer_
        self.is_scan, self._records = isinstance(X, Scan), records_in(X)
        labels = X.names if self.is_scan else field_names(self._records or ())
        if isinstance(X, pd.DataFrame):
            labels = X.columns
        elif isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
            labels = frame.columns
        self.labels = {str(label): label for label in labels}

    def exposure(self, given: Any) -> Any:
        """That given; or else the name of the model's, if it was fitted with one."""
        name = self._estimator._model.task.exposure
        if given is None and name not in (None, *self.labels):
            raise InputError(
                f"The model was fitted with the exposure {name!r}, which X lacks. Pass exposure=, "
                "or exposure=1 if y is for one unit each."
            )
        return name if given is None else given

    def check(self, roles: Iterable[tuple[str, Any]]) -> None:
        """Each is an argument, and its values or the name of a column."""
        for role, own in roles:
            if not isinstance(own, str):
                is_one_number = role == "exposure" and np.isscalar(own)
                if self.is_scan and own is not None and not is_one_number:
                    raise InputError(f"With a scan, {role} is the name of one of its columns.")
            elif own not in self.labels:
                hint = suggestion(own, self.labels) if self.labels else "Pass its values instead."
                raise InputError(f"X has no column {own!r} for {role}. {hint}")

    def chunks_with(self, given: Sequence[Any]) -> Iterator[tuple[Table, list[Any]]]:
        """The model's columns, and the values of each that is `given`, perhaps by its name."""
        names = list(dict.fromkeys(own for own in given if isinstance(own, str)))
        for table, named in self.chunks(names):
            yield table, [named[own] if isinstance(own, str) else own for own in given]

    def chunks(self, others: Sequence[str] = ()) -> Iterator[tuple[Table, dict[str, Any]]]:
        """The model's columns, and these others by name."""
        X = self._X
        if not self.is_scan:
            yield self._estimator._table(self._inputs(X, others)), self._columns(X, others)
            return
        with gathered_unseen_values() as unseen:
            for frame in scan_like_training(X, self._booleanizer, others).chunks():
                yield chunk_table(self._inputs(frame, others), unseen), self._columns(frame, others)

    def sample(self) -> Table:
        """Of the model's columns: all rows, unless they are in a file."""
        if not self.is_scan:
            return next(self.chunks())[0]
        return as_table(sample_of(scan_like_training(self._X, self._booleanizer)))

    def sample_columns(self, names: Sequence[str]) -> dict[str, Any]:
        if not self.is_scan or not names:
            return self._columns(self._X, names)
        scan = scan_like_training(self._X, self._booleanizer, names)
        return self._columns(sample_of(scan), names)

    def _inputs(self, X: Any, others: Sequence[str]) -> Any:
        if self._records:  # the estimator matches their fields
            return X
        wanted = self._booleanizer._trained_names or [n for n in self.labels if n not in others]
        if list(wanted) == list(self.labels) and not self.is_scan:
            return X
        if not self.labels.keys() >= set(wanted):  # the booleanizer says which it lacks
            wanted = [name for name in wanted if name in self.labels]
        if not wanted:
            return X
        if isinstance(X, pd.DataFrame):
            return X[[self.labels[name] for name in wanted]]
        return nw.from_native(X).select([nw.nth(list(self.labels).index(n)) for n in wanted])

    def _columns(self, X: Any, names: Sequence[str]) -> dict[str, Any]:
        if records := self._records:
            return {name: pd.Series(field_values(records, name)[0], name=name) for name in names}
        if isinstance(X, pd.DataFrame):
            return {name: X[self.labels[name]] for name in names}
        return {name: nw.from_native(X).get_column(name).to_native() for name in names}


def sample_of(scan: Scan) -> pd.DataFrame:
    return overview_of(scan.chunks(), n_values=0).rows
