"""The task that y sets, and the weights of rows and classes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.parameters import check_unchanged
from tsetlinkit._base.partitions import Additive
from tsetlinkit._booleanize.cells import Categories
from tsetlinkit._booleanize.inputs import Table
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import (
    Multilabel,
    Task,
    class_indices,
    classes_of,
    classification,
    is_matrix,
    label_names,
    read_indicators,
    read_labels,
)
from tsetlinkit._rules.scored import Weighting

_LARGE, _FEW_ROWS, _NEARLY_ALL = 10, 50, 0.75
_MOST_COUNT = 2.0**53
_TRIMMED = 0.01
"""The fraction of rows whose relative weights the search may cut to those of the next."""
_MOST_REPEATED_CELLS = 4_000_000


@dataclass(frozen=True)
class TargetReader:
    """How an estimator reads y and the weights of rows."""

    task: Task | None
    """None for a classifier that takes its classes from y."""
    allows_labels: bool = False
    """Whether y may be an indicator matrix."""
    classes: Any = None
    """As given to `partial_fit`."""
    continues: bool = False
    """Whether the task and the booleanizer are those of a trained model."""
    class_weight: Mapping[Any, float] | str | None = None
    keeps_all_rows: bool = False
    """In memory, rows without a weight then stay until they are bits, which spares a copy of X."""
    weight_type: str | None = None
    """If given, weights may count rows, and the choice of bits does not depend on the row order."""

    @property
    def is_regression(self) -> bool:
        return self.task is not None and self.task.is_regression

    def read(self, y: Any, n_rows: int) -> tuple[Task, NDArray[Any]]:
        """The task, and y as it encodes it."""
        known, name = self.task, name_of(y)
        if known and known.is_regression:
            return known.named(name), known.encode(y, n_rows)
        if self.is_multilabel(y):
            names = known.classes if known else None
            if self.classes is not None:
                names = label_names(self.classes, None, names)
            names, present = read_indicators(y, n_rows, names)
            return (known or Multilabel(names)).named(name), present
        labels = read_labels(y, n_rows)
        given = None if self.classes is None else classes_of(read_labels(self.classes))
        task = known or classification(classes_of(labels) if given is None else given)
        if given is not None:
            check_unchanged("classes", task.classes.tolist(), given.tolist())
        return task.named(name), class_indices(labels, task.classes)

    def is_multilabel(self, y: Any) -> bool:
        return self.task.is_multilabel if self.task else self.allows_labels and is_matrix(y)

    def class_factors(self, task: Task, y: NDArray[Any], weights: Floats) -> Floats:
        """The weight of each stratum of the task."""
        if self.class_weight is None:  # y need not hold classes
            return np.ones(task.n_outcomes)
        totals = np.bincount(y, weights).astype(np.float64)
        factors = class_factors(self.class_weight, task.classes, totals)
        if not (totals * factors).any():
            raise InputError(
                "class_weight leaves every row with zero weight. Raise it for a class."
            )
        return factors


@dataclass(frozen=True)
class TargetSummary:
    """What fixes the task, for rows that come in parts. Those of the parts add up."""

    labels: NDArray[Any]
    """In the order of first sight. In regression, all rows are one group with the label 1."""
    counts: NDArray[np.int64]
    totals: Floats
    """Of the weights."""
    name: str | None

    @classmethod
    def of(cls, y: Any, weights: Floats, name: str | None, *, is_regression: bool) -> Self:
        groups, labels = pd.factorize(np.ones(len(y)) if is_regression else y)
        labels = read_labels(labels.astype(y.dtype) if isinstance(y, np.ndarray) else labels)
        return cls(
            labels, np.bincount(groups), np.bincount(groups, weights).astype(np.float64), name
        )

    def __add__(self, other: "TargetSummary") -> "TargetSummary":
        # As objects unless they are alike, or NumPy would turn numbers into text.
        dtype = None if self.labels.dtype.kind == other.labels.dtype.kind else object
        every = read_labels(np.concatenate([self.labels, other.labels], dtype=dtype))
        groups, labels = pd.factorize(every)
        counts = np.bincount(groups, np.append(self.counts, other.counts)).astype(np.int64)
        totals = np.bincount(groups, np.append(self.totals, other.totals)).astype(np.float64)
        return TargetSummary(labels.astype(every.dtype), counts, totals, self.name)

    def read(self, reader: TargetReader) -> tuple[Task, NDArray[np.intp], Floats]:
        """The task, the stratum of each label, and the weight of each stratum."""
        task, y = reader.read(self.labels, len(self.labels))
        return task.named(self.name), task.strata(y), reader.class_factors(task, y, self.totals)


def check_filled(cells: pd.Series, role: str) -> None:
    """The cells are indexed by data row, from 0."""
    if cells.hasnans:
        rows = (cells.index[cells.isna()] + 1).tolist()
        raise InputError(
            f"{role} {cells.name!r} is missing in data rows {listed(rows)}. "
            "Fill it in or remove those rows."
        )


def read_weights(weights: Any, n: int, name: str = "sample_weight") -> NDArray[np.float64]:
    if weights is None:
        return np.ones(n)
    try:
        values = np.asarray(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if values.shape not in ((n,), ()):
        raise InputError(f"{name} has the shape {values.shape}. Give one for each of the {n} rows.")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{name} holds a negative, missing or infinite value. Use 0 or more.")
    if not values.any():
        raise InputError(f"Every {name} is zero. At least one weight must be above zero.")
    return np.broadcast_to(values, n)


def class_factors(
    class_weight: Mapping[Any, float] | str | None,
    classes: NDArray[Any],
    totals: NDArray[np.float64],
) -> NDArray[np.float64]:
    """The weight of each class. `totals` sums the sample weights that each has had so far."""
    if class_weight is None:
        return np.ones(len(classes) or 1)
    if isinstance(class_weight, str):
        return np.divide(totals.mean(), totals, out=np.zeros_like(totals), where=totals > 0)
    known = classes.tolist()
    unknown = [label for label in class_weight if label not in known]
    # A spare key is no slip when every class has its own: a fold may lack a rare class.
    if unknown and any(label not in class_weight for label in known):
        raise InputError(f"class_weight names {listed(unknown)}. The classes are {listed(known)}.")
    factors = [class_weight.get(label, 1) for label in known]
    return read_weights(factors, len(known), "class_weight")


def name_of(y: Any) -> str | None:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def warn_if_shuffled(X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> None:
    """No error, as a permutation test shuffles y on purpose."""
    given = {"X": X, "y": y, "sample_weight": sample_weight, "exposure": exposure}
    indexed = [
        (name, one.index)
        for name, one in given.items()
        if isinstance(one, pd.DataFrame | pd.Series)
    ]
    if shuffled := [name for name, index in indexed[1:] if _is_reordered(index, indexed[0][1])]:
        first = indexed[0][0]
        warn(
            f"{first} has the index of {' and '.join(shuffled)} in another order, but rows are "
            f"paired by position. To pair them by index, pass {shuffled[0]}.loc[{first}.index]."
        )


def _is_reordered(index: pd.Index, other: pd.Index) -> bool:
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def weighting_of(model: Model, class_weight: Any) -> Weighting | None:
    """What class weights did to the probabilities. None if they are those of the training rows."""
    if class_weight is None or model.task.is_regression:
        return None
    totals, is_balanced = None, isinstance(class_weight, str)
    if model.training:
        totals = model.training.class_totals
    elif model.support:
        totals = np.asarray(model.support.totals)[:, -1]
    shift = None
    if totals is not None or not is_balanced:
        factors = class_factors(class_weight, model.task.classes, np.asarray(totals))
        if np.allclose(factors, factors[0], atol=0):
            return None
        if len(factors) == 2 and factors.all():
            shift = float(np.log(factors[0] / factors[1]))
    how = "if the classes were equally common" if is_balanced else "under the class weights"
    return Weighting(how, shift)


class WeightType(NamedTuple):
    """What the weights of rows mean: counts of equal rows, or only their importance."""

    are_counts: bool
    heaviest: float = np.inf
    """Of relative weights, in the search: a few heavy rows would leave no evidence for any rule."""

    def parted(self, weights: Floats) -> tuple[Floats, Floats]:
        """The counts and the relative weights."""
        ones = np.ones(len(weights))
        return (weights, ones) if self.are_counts else (ones, weights)

    def repeated(self, table: Table, weights: Floats) -> Table:
        """The rows to choose bits on: each as often as it counts, or in proportion if too often."""
        if not self.are_counts or (weights == 1).all():
            return table
        fraction = min(1, max(_MOST_REPEATED_CELLS // table.shape[1], len(weights)) / weights.sum())
        times = np.maximum(np.ceil(weights * fraction), np.minimum(weights, 2)).astype(np.intp)
        return table.take(np.repeat(np.arange(len(weights)), times))


RELATIVE = WeightType(are_counts=False)


@dataclass(frozen=True)
class WeightSummary(Additive):
    """Of the rows that have a weight."""

    n_whole: int
    n_large: int
    n_distinct: int
    exponents: Counter[int]
    """How many weights have each power of two."""

    @classmethod
    def of(cls, table: Table, weights: Floats) -> Self:
        whole = (weights % 1 == 0) & (weights < _MOST_COUNT)
        n_large = int(np.count_nonzero(whole & (weights >= _LARGE)))
        exponents = Counter(pd.Series(np.frexp(weights)[1]).value_counts().to_dict())
        n_distinct = _n_distinct(table) if n_large else len(weights)
        return cls(int(whole.sum()), n_large, n_distinct, exponents)

    def weight_type(self, wanted: str) -> WeightType:
        n_rows = self.exponents.total()
        are_counts = wanted != "relative" and self.n_whole == n_rows
        if wanted == "rates":  # only weights of 1, as if there were none, count rows
            are_counts &= self.exponents.keys() == {1}
        if wanted == "counts" and not are_counts:
            raise InputError(
                'With weight_type="counts", each sample_weight must be a whole number. Round '
                'them, or use weight_type="relative".'
            )
        is_unclear = n_rows >= _FEW_ROWS and 2 * self.n_large > n_rows
        if (
            wanted == "auto"
            and are_counts
            and is_unclear
            and self.n_distinct > _NEARLY_ALL * n_rows
        ):
            are_counts = False
            warn(
                "The sample weights are large whole numbers on rows that nearly all differ, so "
                "they are read as relative, like those of a survey. If each is a number of equal "
                'rows, set weight_type="counts".'
            )
        if are_counts:
            return WeightType(True)
        exponents, counts = np.array(sorted(self.exponents.items())).T
        usual = exponents[np.searchsorted(np.cumsum(counts), (1 - _TRIMMED) * n_rows - 1)]
        return WeightType(False, 2.0 ** min(int(usual) + 1, 1023))


def _n_distinct(table: Table) -> int:
    if table.matrix is not None and not isinstance(table.matrix, np.ndarray):
        return table.shape[0]
    keys = np.zeros(table.shape[0], dtype=np.uint64)
    for cells in map(table.column, range(table.shape[1])):
        codes = cells.codes if isinstance(cells, Categories) else pd.factorize(cells.values)[0]
        keys = stream.derive(keys, codes + 1)
    return len(pd.unique(keys))
