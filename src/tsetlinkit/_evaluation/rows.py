"""Whatever was passed to `evaluate` or `drift`, as chunks of rows with their other columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import pandas as pd

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.inputs import Table, as_table, chunk_table
from tsetlinkit._booleanize.unseen import gathered_unseen_values
from tsetlinkit._data.sampling import overview_of
from tsetlinkit._data.scans import scan_like_training
from tsetlinkit._tables.read import Scan


class NamedRows:
    """X. If its columns have names, it may have more than the model reads, in any order."""

    def __init__(self, X: Any, booleanizer: Encoder) -> None:
        self._X, self._booleanizer, self.is_scan = X, booleanizer, isinstance(X, Scan)
        labels = X.names if self.is_scan else ()
        if isinstance(X, pd.DataFrame):
            labels = X.columns
        elif isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
            labels = frame.columns
        self.labels = {str(label): label for label in labels}

    def check_has(self, name: str, role: str) -> None:
        if name not in self.labels:
            hint = suggestion(name, self.labels) if self.labels else "Pass its values instead."
            raise InputError(f"X has no column {name!r} for {role}. {hint}")

    def chunks(self, others: Sequence[str] = ()) -> Iterator[tuple[Table, dict[str, Any]]]:
        """The model's columns, and these others by name."""
        X = self._X
        if not self.is_scan:
            yield as_table(self._inputs(X, others)), self._columns(X, others)
            return
        with gathered_unseen_values() as unseen:
            for frame in scan_like_training(X, self._booleanizer, others).chunks():
                yield chunk_table(self._inputs(frame, others), unseen), self._columns(frame, others)

    def sample(self) -> Table:
        """Of the model's columns: all rows, unless they are in a file."""
        if not self.is_scan:
            return as_table(self._inputs(self._X, ()))
        return as_table(sample_of(scan_like_training(self._X, self._booleanizer)))

    def sample_columns(self, names: Sequence[str]) -> dict[str, Any]:
        if not self.is_scan or not names:
            return self._columns(self._X, names)
        scan = scan_like_training(self._X, self._booleanizer, names)
        return self._columns(sample_of(scan), names)

    def _inputs(self, X: Any, others: Sequence[str]) -> Any:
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
        if isinstance(X, pd.DataFrame):
            return {name: X[self.labels[name]] for name in names}
        return {name: nw.from_native(X).get_column(name).to_native() for name in names}


def sample_of(scan: Scan) -> pd.DataFrame:
    return overview_of(scan.chunks(), n_values=0).rows
