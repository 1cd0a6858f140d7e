"""Records as the columns of a table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.cells import Cells, from_array
from tsetlinkit._tables.records import Record, field_values, lacks_field

_LISTS = (list, tuple, set, Mapping, np.ndarray)


def records_in(X: Any) -> Sequence[Record] | None:
    """None unless X is one record, or a list of them."""
    if isinstance(X, Mapping) and not sparse.issparse(X):  # a DOK matrix is a dict
        if X and all(isinstance(one, _LISTS[:2]) or getattr(one, "ndim", 0) for one in X.values()):
            raise InputError(
                "X is a dict of columns. Pass a frame, pd.DataFrame(X), or a list with a dict for "
                "each row."
            )
        return [X]
    if not isinstance(X, list | tuple) or not X or not isinstance(X[0], Mapping):
        return None
    for at in (at for at, record in enumerate(X) if not isinstance(record, Mapping)):
        raise InputError(
            f"X is a list of records, but holds a {type(X[at]).__name__} at position {at}. Give a "
            "dict for each row."
        )
    return X


class Fields:
    """The cells of each named field. Only a field that is asked for is looked at."""

    def __init__(
        self, records: Sequence[Record], names: Sequence[str], needed: Collection[str]
    ) -> None:
        self.records, self._names, self._needed = records, names, needed
        self.absent: set[str] = set()
        """Of those asked for so far: the ones that some record lacks, as it may."""
        self._cells: dict[int, Cells] = {}

    def __getitem__(self, at: int) -> Cells:
        if at not in self._cells:
            self._cells[at] = self._read(self._names[at])
        return self._cells[at]

    def __iter__(self) -> Iterator[Cells]:
        return map(self.__getitem__, range(len(self._names)))

    def _read(self, name: str) -> Cells:
        values, lacking = field_values(self.records, name)
        if lacking is not None and name in self._needed:
            unknown = self.records[lacking].keys() - self._names
            raise lacks_field(self._place(lacking), name, unknown, "None (null in JSON)")
        if lacking is not None:
            self.absent.add(name)
        kinds = set(map(type, values))
        if any(issubclass(kind, _LISTS) for kind in kinds):
            at = next(at for at, value in enumerate(values) if isinstance(value, _LISTS))
            raise InputError(
                f"{self._place(at)} has a {type(values[at]).__name__} in the field {name!r}. Give "
                "it one number, text, Boolean or date."
            )
        # As in a frame, narrow floats are compared in their own precision.
        dtype = kinds.pop() if kinds in ({np.float32}, {np.float16}) else object
        try:
            return from_array(np.fromiter(values, dtype, len(values)), name)
        except OverflowError:
            raise InputError(f"The field {name!r} holds too large a number. Correct it.") from None

    def _place(self, at: int) -> str:
        return "The record" if len(self.records) == 1 else f"The record at position {at}"
