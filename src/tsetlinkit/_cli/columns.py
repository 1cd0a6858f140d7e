"""How each column of a table was read."""

from collections.abc import Sequence

from tsetlinkit._base.errors import listed
from tsetlinkit._base.text import counted
from tsetlinkit._model.columns import BLANK, DIGIT, Column, by_input

_LEVELS = 6


def readings(columns: Sequence[Column]) -> list[tuple[str, str]]:
    return [(name, _reading(parts)) for name, parts in by_input(columns).items()]


def _reading(parts: Sequence[Column]) -> str:
    column = parts[0]
    categories = column.named_categories
    if column.kind == "word":
        every = [part.part for part in parts if part.part != BLANK]
        words = [word for word in every if not word.startswith(DIGIT)]
        text = f"free text, {counted(len(every), 'word')}"
        text += f" such as {', '.join(map(repr, words[:3]))}" * bool(words)
    elif column.is_date:
        text = f"date{f' in {column.zone}' * bool(column.zone)}, "
        text += counted(len(column.thresholds), "threshold")
        text += f"; also its {', '.join(part.part for part in parts[1:])}" * (len(parts) > 1)
    elif column.kind == "number":
        text = "time" if column.is_duration else "number" + f" in {column.unit}" * bool(column.unit)
        text += f", {counted(len(column.thresholds), 'threshold')}"
    elif column.kind != "category":
        text = "true or false" if column.kind == "boolean" else "0 or 1"
    elif column.ordered:
        shown = [*map(repr, categories)]
        shown = shown if len(shown) <= _LEVELS else [*shown[: _LEVELS - 2], "...", shown[-1]]
        text = f"ordered categories {' < '.join(shown)}"
    elif not categories:
        return "no value occurs twice, so its values are not used"
    else:
        which = "the commonest categories" if column.has_other_categories else "categories"
        text = f"{which} {listed(categories, 4)}"
    return text + "; some missing" * any(part.had_gaps or part.part == BLANK for part in parts)
