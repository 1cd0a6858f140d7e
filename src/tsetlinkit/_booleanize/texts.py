"""Text in a frame, read by the typer of files: as numbers, dates, times, Booleans or missing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._base.text import as_sentence
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers, from_pandas
from tsetlinkit._model.columns import Column
from tsetlinkit._tables.cells import FormCounts, Known, RawColumn, parsed
from tsetlinkit._tables.column_types import Typer, UnclearTypeError, converted

_HELD = {"number": "numbers", "boolean": "Booleans", "date": "dates", "duration": "times"}


def raw_column(cells: Categories) -> RawColumn:
    """With a row for each level."""
    rows = np.arange(len(cells.levels))
    return RawColumn(list(cells.levels), rows, cells.counts(), None, cells.stored_numbers)


def like_training(column: Column, cells: Cells) -> Cells:
    """The cells of an input column, as the kind that it had in training."""
    kind = column.value_type
    if kind == "text":
        return _without(column.missing_words, cells) if isinstance(cells, Categories) else cells
    if isinstance(cells, Datetimes):
        is_same = kind == "date"
    else:
        is_same = isinstance(cells, Numbers) and kind != "date"
        is_same = is_same and getattr(cells, "is_duration", False) == (kind == "duration")
    if is_same:
        return cells
    texts = cells if isinstance(cells, Categories) else cells.as_categories()
    if (key := (kind, column.notation)) not in texts.memo:
        texts.memo[key] = _levels_as(column, texts)
    is_stray, values = texts.memo[key]
    if is_stray.any() and len(strays := np.flatnonzero(is_stray & (texts.counts() > 0))):
        cure = "Correct these cells or leave them empty"
        if kind in ("date", "duration"):
            cure = f"Convert it, or write them as {'2024-12-31' if kind == 'date' else '12:30:00'}"
        raise InputError(
            f"Column {column.name!r} held {_HELD[kind]} in training but now holds "
            f"{'text: ' * (kind in ('number', 'boolean'))}"
            f"{listed((texts.levels[at] for at in strays), 3)}. {cure}."
        )
    # Without a missing value, integers keep all their digits.
    typed: Cells = (values[1] if texts.missing().any() else values[0])[texts.codes]
    return typed


def _levels_as(column: Column, texts: Categories) -> tuple[np.ndarray, tuple[Cells, Cells]]:
    """Which levels are of another kind; the values of all; and those with a last missing one.

    All levels settle the decimal mark and the order of a date, whichever rows are taken.
    """
    name, kind, raw = column.name, column.value_type, raw_column(texts)
    known = Known(kind, frozenset(column.missing_words))
    if kind == "boolean" and any(cell.form.kind == "text" for cell in parsed(raw, known)):
        known = known._replace(declared="number")
    forms = (cell.form for cell in parsed(raw, known))
    is_stray = np.array(
        [one.kind == "text" and not (one.unit and one.unit == column.unit) for one in forms],
        dtype=bool,
    )
    if is_stray.any():
        raw = replace(
            raw, values=np.where(is_stray, "", np.array(raw.values, object)).tolist(), parsed={}
        )
    raw.counts = np.maximum(raw.counts, 1)
    typer = Typer({name: FormCounts.of(raw, known)}, {name: known}, trained={name: column.notation})
    try:
        found = typer.type_of(name)
        trained = column.date_order if kind == "date" else column.decimal
        is_other = trained and trained not in found.notation
        # Else one stray cell would change what the others mean.
        if is_other and any(form.is_ambiguous for form in typer.summaries[name].counts):
            raise UnclearTypeError("", because="some are not written as they were then")
        array = converted(raw, known, found, {})
    except UnclearTypeError as error:
        raise InputError(
            f"Column {name!r} held {_HELD[kind]} in training. Now they are text, and "
            f"{error.because}. Convert it to {_HELD[kind]}."
        ) from None
    except InputError as error:
        raise InputError(as_sentence(str(error))) from None
    for note in typer.notes:
        warn(as_sentence(note), topic=f"notation of {name}")
    series = pd.Series(array)
    with_gap = series.convert_dtypes() if series.dtype == bool else series
    with_gap = with_gap.reindex(range(len(series) + 1))
    return is_stray, (from_pandas(series, name), from_pandas(with_gap, name))


def _without(words: tuple[str, ...], texts: Categories) -> Categories:
    if not words:
        return texts
    if words not in texts.memo:
        texts.memo[words] = np.array([*(level in words for level in texts.levels), True])
    return replace(texts, codes=np.where(texts.memo[words][texts.codes], -1, texts.codes))
