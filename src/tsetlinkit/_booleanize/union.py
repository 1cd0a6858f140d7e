"""Bits that can say whatever those of several booleanizers say, and clauses put into them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.cells import matches
from tsetlinkit._booleanize.dates import CALENDAR, PARTS
from tsetlinkit._booleanize.given import common_order
from tsetlinkit._booleanize.ranges import united_range
from tsetlinkit._model.columns import BLANK, MOMENT, Column, bit_sources, by_input, first_bits

Columns = tuple[Column, ...]


def united(tables: Sequence[Columns]) -> Columns:
    """Of tables with the same input columns. Every category column must end in None."""
    inputs = [by_input(columns) for columns in tables]
    return tuple(part for name in inputs[0] for part in _input([own[name] for own in inputs]))


def translated(
    clauses: Iterable[Sequence[int]], own: Columns, union: Columns
) -> list[tuple[int, ...]]:
    """Clauses on the united bits that fire on the same rows."""
    sources, firsts = bit_sources(own), first_bits(union)
    places = {(column.name, column.part): at for at, column in enumerate(union)}
    gaps = {c.name: firsts[at] + c.n_value_bits for at, c in enumerate(union) if c.has_gaps}
    gaps |= {c.name: firsts[at] for at, c in enumerate(union) if c.part == BLANK}

    @cache
    def literals(literal: int) -> list[int]:
        negated, bit = divmod(literal, len(sources))
        column, position = own[sources[bit][0]], sources[bit][1]
        if position == column.n_value_bits:
            return [gaps[column.name] + negated * firsts[-1]]
        wide, first = union[at := places[column.name, column.part]], firsts[at]
        if column.kind != "category":
            cut = column.thresholds[position] if column.thresholds else 0.0
            return [first + (wide.thresholds or (0.0,)).index(cut) + negated * firsts[-1]]
        true = [bit for bit, at in enumerate(_bits_set(column, wide)) if at == position]
        if not negated and len(true) == 1:
            return [first + true[0]]
        denied = true if negated else set(range(len(wide.categories))) - set(true)
        return [first + bit + firsts[-1] for bit in denied]

    return [tuple(sorted({new for old in clause for new in literals(old)})) for clause in clauses]


def _bits_set(column: Column, wide: Column) -> list[int]:
    """For each of the united categories, the bit that it sets in one of the columns."""
    positions = {category: at for at, category in enumerate(column.categories)}
    new = [name for name in wide.categories if name is not None and name not in positions]
    known = [name for name in column.categories if name is not None]
    respelt = {} if column.case_matters else matches(new, known)
    names = (name and respelt.get(name, name) for name in wide.categories)
    return [positions.get(name, positions[None]) for name in names]


def _input(versions: list[Columns]) -> list[Column]:
    has_gaps, name = any(parts[0].has_gaps for parts in versions), versions[0][0].name
    # A column that was empty, or all IDs, has no bit but `is missing`, so it suits any other.
    telling = [parts for parts in versions if any(part.n_value_bits for part in parts)]
    if not telling:
        was_empty = all(parts[0].was_empty for parts in versions)
        return [replace(versions[0][0], has_gaps=has_gaps, was_empty=was_empty)]
    _agree(name, "is read as", [_reading(parts[0]) for parts in telling])
    _agree(name, "has the time zone", [parts[0].zone or "none" for parts in telling])
    _agree(name, "has the unit", [parts[0].unit for parts in telling if parts[0].unit])
    alike: dict[str, list[Column]] = {}
    for parts in telling:
        for part in parts:
            alike.setdefault(part.part, []).append(part)
    if has_gaps and telling[0][0].kind == "word" and not any(p[0].has_gaps for p in telling):
        alike.setdefault(BLANK, [Column(name, "word", part=BLANK)])  # for a site that saw no text
        has_gaps = False
    if has_gaps and BLANK in alike:
        raise InputError(
            f"An empty {name!r} lacks every word in one model, but not in another that 0.1.0 "
            "saved. Fit that one again."
        )
    order = [p for p in (MOMENT, *PARTS) if p in alike] if telling[0][0].is_date else list(alike)
    return [replace(_part(alike[p]), has_gaps=has_gaps and p == order[0]) for p in order]


def _part(versions: list[Column]) -> Column:
    first, kinds = versions[0], {column.kind for column in versions}
    if kinds == {"category"}:
        names = {name for column in versions for name in column.categories if name is not None}
        order = common_order([tuple(one.named_categories) for one in versions if one.ordered])
        ordered = set(order) == names
        by_name = sorted(names, key=CALENDAR[first.part].index if first.part else None)
        return replace(
            first,
            categories=(*(order if ordered else by_name), None),
            ordered=ordered,
            has_other_categories=any(column.has_other_categories for column in versions),
            case_matters=any(column.case_matters for column in versions),
            missing_words=tuple(sorted({w for one in versions for w in one.missing_words} - names)),
        )
    if "number" not in kinds:
        return first if len(kinds) == 1 else replace(first, kind="flag")
    precisions = [column.precision for column in versions if not column.asks_sign]
    _agree(first.name, "holds", [f"float{precision}" for precision in precisions])
    thresholds = tuple(sorted({cut for column in versions for cut in column.thresholds or (0.0,)}))
    seen, precision = united_range([column.range for column in versions]), max(precisions or [64])
    return replace(first, kind="number", thresholds=thresholds, precision=precision, range=seen)


def _reading(column: Column) -> str:
    if column.is_date or column.is_duration:
        return "dates" if column.is_date else "times"
    others = {"category": "categories", "word": "free text", "nonzero": "sparse"}
    return others.get(column.kind, "numbers")


def _agree(name: str, verb: str, values: list[str]) -> None:
    if others := [value for value in values if value != values[0]]:
        raise InputError(
            f"Column {name!r} {verb} {values[0]} in one model and {others[0]} in another, so their "
            "rules cannot be joined. Give it one type at every site, or fit all models with one "
            "fitted booleanizer."
        )
