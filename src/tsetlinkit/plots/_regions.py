"""Where a classifier predicts what."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError, suggestion
from tsetlinkit._base.parameters import NONE, whole
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._model.conditions import Condition
from tsetlinkit._model.task import class_indices, read_labels
from tsetlinkit._rules.rules import Rules
from tsetlinkit.plots._axes import as_text, axes_or_new, require_matplotlib

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_PER_AXIS = 200
_MARGIN = 0.08


def decision_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Sequence[str | int] | None = None,
    n_boxes: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The predictions of any fitted classifier over two numeric columns, with the rows of X.

    `columns` are names or positions; they may be left out if X has two. Other columns are held at
    their median or commonest value. For a TsetlinClassifier without patches, each clause that votes
    for a class there is outlined, heavier ones more strongly; `n_boxes` keeps so many a class.
    """
    require_matplotlib()
    (whole(0) | NONE).check("n_boxes", n_boxes)
    table = as_table(X)
    if table.has_images:
        raise InputError("Regions are drawn for a table. For images, use patches or pixel_votes.")
    names = [table.name(at) for at in range(table.shape[1])]
    frame = _as_frame(X)
    pair = _positions(columns, names, frame)
    points = frame.iloc[:, pair].to_numpy(dtype=float, na_value=np.nan)
    axes_values = [_axis_values(values) for values in points.T]
    grid = _grid(frame, pair, axes_values)
    rows = grid if table.names is not None else grid.to_numpy()
    classes = np.asarray(model.classes_)
    if (predicted := np.asarray(model.predict(rows))).ndim > 1:
        raise InputError(
            "A region has one class, but this model has several labels a row. Fit one."
        )
    regions = class_indices(predicted, classes)
    groups = np.full(len(frame), -1)
    if y is not None:
        groups = class_indices(read_labels(y, len(frame)), classes)

    ax = axes_or_new(ax)
    colours = _colours(len(classes))
    (left, right), (bottom, top) = map(_edges, axes_values)
    image = colours[regions].reshape(_POINTS_PER_AXIS, _POINTS_PER_AXIS, -1)
    extent = (left, right, bottom, top)
    ax.imshow(
        image, extent=extent, origin="lower", aspect="auto", alpha=0.22, interpolation="nearest"
    )
    has_boxes = isinstance(model, TsetlinClassifier)
    if has_boxes and n_boxes != 0 and not model._model.clauses.patches:
        own_names = [model.booleanizer_._names[at] for at in pair]
        by_class = dict(zip(classes.tolist(), colours, strict=True))
        _draw_boxes(ax, _in_favour(model.rules(rows), n_boxes), own_names, by_class, extent)
    dots: dict[str, Any] = {"s": 22, "edgecolors": "white", "linewidths": 0.5, "zorder": 3}
    ax.scatter(*points[groups < 0].T, color="0.3", **dots)
    handles = [ax.scatter(*points[groups == k].T, color=c, **dots) for k, c in enumerate(colours)]
    ax.legend(handles, map(as_text, classes))
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set(xlabel=as_text(names[pair[0]]), ylabel=as_text(names[pair[1]]))
    return ax


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X):
        raise InputError("Regions need a dense table. Pass X.toarray() or some of its rows.")
    frame = nw.from_native(X, pass_through=True)
    is_frame = isinstance(frame, nw.DataFrame)
    return pd.DataFrame(frame.to_dict(as_series=False) if is_frame else X).infer_objects()


def _positions(
    columns: Sequence[str | int] | None, names: list[str], frame: pd.DataFrame
) -> list[int]:
    chosen = range(len(names)) if columns is None else columns
    if isinstance(chosen, str) or len(chosen) != 2:
        raise InputError("Regions are drawn over two columns. Choose them with columns=[a, b].")
    positions = []
    for column in chosen:
        if column not in names and column not in range(len(names)):
            raise InputError(f"X has no column {column!r}. {suggestion(str(column), names)}")
        at = names.index(column) if isinstance(column, str) else int(column)
        values = frame.iloc[:, at]
        if values.dtype.kind not in "biuf" or values.isna().all() or at in positions:
            raise InputError(
                f"Cannot draw over {names[at]!r}. Choose two different numeric columns."
            )
        positions.append(at)
    return positions


def _axis_values(values: NDArray[np.float64]) -> NDArray[np.float64]:
    low, high = np.nanmin(values), np.nanmax(values)
    if set(values[~np.isnan(values)]) == {0, 1}:  # a bit has two values and nothing between them
        return np.repeat([0.0, 1.0], _POINTS_PER_AXIS // 2)
    margin = _MARGIN * (high - low or 1)
    return np.linspace(low - margin, high + margin, _POINTS_PER_AXIS)


def _edges(values: NDArray[np.float64]) -> tuple[float, float]:
    """Half a step beyond the first and last value, so that each is the centre of its cell."""
    half_step = np.diff(values).max() / 2
    return values[0] - half_step, values[-1] + half_step


def _grid(
    frame: pd.DataFrame, pair: list[int], axes_values: list[NDArray[np.float64]]
) -> pd.DataFrame:
    typical = [_typical_row(values) for _, values in frame.items()]
    n_points = _POINTS_PER_AXIS**2
    cells = [
        frame.iloc[[row] * n_points, at].reset_index(drop=True) for at, row in enumerate(typical)
    ]
    for at, values in zip(pair, np.meshgrid(*axes_values), strict=True):
        cells[at] = pd.Series(values.ravel(), name=cells[at].name)
    return pd.concat(cells, axis=1)


def _typical_row(values: pd.Series) -> int:
    present = values.reset_index(drop=True).dropna()
    if present.empty:
        return 0
    if values.dtype.kind in "iuf":
        return int(present.sort_values().index[len(present) // 2])
    return int((present == present.mode().iloc[0]).idxmax())


def _colours(n_classes: int) -> NDArray[np.float64]:
    from matplotlib import colormaps

    if n_classes <= 10:
        return colormaps["tab10"](np.arange(n_classes))[:, :3]
    return colormaps["turbo"](np.linspace(0, 1, n_classes))[:, :3]


def _in_favour(rules: Rules, n_boxes: int | None) -> Rules:
    return Rules(rule for rule in rules if rule.rows).top(n_boxes or len(rules) or 1)


def _draw_boxes(
    ax: "Axes", rules: Rules, names: list[str], colours: dict[Any, Any], extent: tuple[float, ...]
) -> None:
    from matplotlib.patches import Rectangle

    heaviest = max((rule.weight for rule in rules), default=1)
    for rule in rules:
        conditions = {condition.column: condition for condition in rule._conditions}
        left, right = _span(conditions.get(names[0]), *extent[:2])
        bottom, top = _span(conditions.get(names[1]), *extent[2:])
        strength = rule.weight / heaviest
        style = {"edgecolor": colours[rule.label], "linewidth": 0.4 + 1.4 * strength}
        box = Rectangle((left, bottom), right - left, top - bottom, fill=False, **style)
        box.set(alpha=0.15 + 0.75 * strength, gid=str(rule))
        ax.add_patch(box)


def _span(condition: Condition | None, start: float, end: float) -> tuple[float, float]:
    above, at_most = (condition.above, condition.at_most) if condition else (-math.inf, math.inf)
    if condition and condition.is_true is not None:
        above, at_most = (0.5, math.inf) if condition.is_true else (-math.inf, 0.5)
    return max(above, start), min(at_most, end)
