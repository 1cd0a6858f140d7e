"""`evaluate`, and its result as text, as plain values and as a page."""

import os
from collections.abc import Mapping
from copy import deepcopy
from html import escape
from typing import Any

import pandas as pd

from tsetlinkit._base import signatures
from tsetlinkit._base.atomic import is_replaceable, write_atomically
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import printable
from tsetlinkit._data.targets import read_weights, warn_if_shuffled
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._evaluation.rows import NamedRows
from tsetlinkit._evaluation.scoring import Scorer
from tsetlinkit._evaluation.segments import Segments
from tsetlinkit._report.evaluation_page import evaluation_page
from tsetlinkit._report.evaluation_text import evaluation_lines


class Evaluation:
    """How a model does on rows with known answers. Print it, `save` it, or take `to_dict()`."""

    def __init__(self, scorer: Scorer, given: dict[str, str | None]) -> None:
        self._found, self._model, self._rules = scorer.result(given), scorer.model, scorer.rules

    def to_dict(self) -> dict[str, Any]:
        """All that the page has, as values that strict JSON can hold. What is unknown is None."""
        return deepcopy(self._found)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the validation page. Without `overwrite`, it replaces only such a page."""
        if not (overwrite or is_replaceable(path, signatures.VALIDATION.pattern)):
            raise InputError(
                f"{path} exists and is not {signatures.VALIDATION.kind} from tsetlinkit, so it is "
                "left alone. Choose another name, or pass overwrite=True."
            )
        write_atomically(path, self._page().encode(errors="xmlcharrefreplace"))

    def __repr__(self) -> str:
        return "\n".join(map(printable, evaluation_lines(self._found, self._model.task)))

    def _repr_html_(self) -> str:
        """In a frame, so that the page and the notebook keep their own styles."""
        style = "width:100%;height:42rem;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self._page())}"></iframe>'

    def _page(self) -> str:
        return evaluation_page(self._found, self._model, self._rules)


def evaluate(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, exposure: Any = None, by: Any = None
) -> Evaluation:
    """Validate a model on rows with known answers: its scores, calibration, rules and drift.

    Parameters
    ----------
    model : a fitted rule model or machine
    X : table, records or scan
        If its columns have names, it may have more than the model reads.
    y, sample_weight : array or str
        The values, or the name of a column of X. With a scan, only names.
    exposure : array or str, optional
        Likewise. A model that was fitted with one needs it, and looks for that column in X.
    by : str, list of str, Series, frame or dict, optional
        The columns whose segments are also scored: names in X, or values under their names.
    """
    check_is_ours(model, "evaluated")
    task, rows = model._model.task, NamedRows(X, model)
    exposure = rows.exposure(exposure)
    columns, given = _by_name(by), {"y": y, "sample_weight": sample_weight, "exposure": exposure}
    roles = [*given.items(), *(("by", own) for own in columns.values())]
    rows.check(roles)
    for _, own in roles:
        warn_if_shuffled(X, own)
    sample = rows.sample_columns([own for own in columns.values() if isinstance(own, str)])
    scorer = Scorer(model, [Segments(name, sample.get(name, own)) for name, own in columns.items()])
    for table, (y, weights, units, *parts) in rows.chunks_with([own for _, own in roles]):
        n_rows = table.shape[0]
        if not (rows.is_scan and weights is not None and not weights.any()):
            scorer.add(table, task.encode(y, n_rows), read_weights(weights, n_rows), units, parts)
    if not scorer.n_rows:
        raise InputError("No row has both a weight and an exposure above 0. Give some that have.")
    names = {
        "weight": _name(sample_weight, "sample_weight"),
        "exposure": _name(exposure, "exposure"),
    }
    return Evaluation(scorer, names)


def _by_name(by: Any) -> dict[str, Any]:
    """For each column, its name in X or its values."""
    if by is None:
        return {}
    if isinstance(by, Mapping | pd.DataFrame):
        return {own if isinstance(own, str) else str(name): own for name, own in by.items()}
    if isinstance(by, list | tuple) and all(isinstance(name, str) for name in by):
        return {name: name for name in by}
    return {_name(by, "segment") or "": by}


def _name(column: Any, default: str) -> str | None:
    name = column if isinstance(column, str | None) else getattr(column, "name", None) or default
    return name and str(name)
