"""A column of categories, with other spellings turned into those of training."""

import unicodedata
from collections.abc import Sequence

from tsetlinkit._base.text import folded, plain
from tsetlinkit._export import spellings
from tsetlinkit._export.characters import BREAK, Sought
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._export.sql.syntax import failing, is_among, replaced, text
from tsetlinkit._model.columns import Column

_BLANKS = {"tab": "\t", "no-break space": "\xa0", "return": "\r", "newline": "\n"}
_LEFT, _RIGHT = tuple(spellings.TYPESET["'"])
"""Gone from a plain text, so they can mark its blanks."""


def category(query: Query, column: Column) -> Value:
    known, alike = column.named_categories, spellings.alike(column)
    if column.case_matters or not known:
        return query.add(column.name, _as_text(query, column))
    given = query.add(f"{column.name} as given", _as_text(query, column))
    cases = [f"WHEN {is_among(given.name, list(dict.fromkeys([*known, ''])))} THEN {given}"]
    reads = [_plain(query, column, given, alike)]
    if any(one.any_case for one in alike):
        reads.append(_folded(query, column, reads[0], alike))
    for one in alike:
        cases.append(
            f"WHEN {is_among(reads[one.any_case].name, one.texts)} THEN {text(one.category)}"
        )
    numbers, dates = spellings.short(column)
    for key, name in numbers.items():
        zeros = f"{given} LIKE '%0' AND rtrim({given}, '0') = {text(key + '.')}"
        cases.append(f"WHEN {given} = {text(key)} OR {zeros} THEN {text(name)}")
    for key, name in dates.items():
        midnights = key, f"{key} 00:00:00", f"{key}T00:00:00"
        cases.append(f"WHEN {is_among(given.name, midnights)} THEN {text(name)}")
    cases.append(f"WHEN {_is_unread(given, alike)} THEN NULL")
    return query.add(column.name, f"CASE {' '.join(cases)} ELSE {given} END", *reads)


def _is_unread(given: Value, alike: Sequence[spellings.Alike]) -> str:
    """Stops on what may be a category, in characters that are too many to replace one by one."""
    sought = Sought((folded(one.category) for one in alike), "any case")
    possible = "".join(
        one
        for one, reading in sought.readings()
        if reading[0][0] != BREAK and unicodedata.category(one) not in ("Cc", "Zl", "Zp")
    )
    replaced_too = " " + "".join([*_BLANKS.values(), *(one.category for one in alike)])
    read = "".join(
        one
        for one in possible
        if one in replaced_too or (unicodedata.is_normalized("NFKC", one) and not one.isspace())
    )
    condition = f"trim({given}, {text(read)}) <> '' AND trim({given}, {text(possible)}) = ''"
    return failing(condition, "a spelling that is not in Unicode form NFKC")


def _as_text(query: Query, column: Column) -> str:
    source, known = query.cell(column), column.named_categories
    written, keys = f"CAST({source} AS VARCHAR)", set(map(folded, known))
    if keys & {"true", "false"} and not keys & {"0", "1"}:  # SQLite stores a Boolean as a number
        truth = f"WHEN typeof({source}) IN ('integer', 'real', 'BOOLEAN') AND {written} IN"
        true, false = "('1', '1.0', 'true') THEN 'True'", "('0', '0.0', 'false') THEN 'False'"
        return f"CASE {truth} {true} {truth} {false} ELSE {written} END"
    return written


def _plain(query: Query, column: Column, given: Value, alike: Sequence[spellings.Alike]) -> Value:
    """As `spelling.plain`, but only with the replacements that could lead to a category."""
    wish, wanted = f"{column.name} trimmed", "".join(one.texts[0] for one in alike)
    # The engines share no function that makes a character from its code.
    blanks = [(query.add(name, text(blank)).name, "' '") for name, blank in _BLANKS.items()]
    value = query.add(wish, f"trim({replaced(given.name, blanks)})", given)
    pairs = {
        typeset: simple
        for simple, variants in spellings.TYPESET.items()
        for typeset in variants
        if simple in wanted or (simple == "'" and " " in wanted)
    }
    pairs |= spellings.compatible("".join(one.category for one in alike))
    pairs |= spellings.composed(wanted)
    if " " in wanted:
        pairs |= {" ": _LEFT + _RIGHT, _RIGHT + _LEFT: "", _LEFT + _RIGHT: " "}  # a run becomes one
    return query.replacing(wish, value, [(text(old), text(new)) for old, new in pairs.items()])


def _folded(query: Query, column: Column, value: Value, alike: Sequence[spellings.Alike]) -> Value:
    """SQLite's `lower` knows only ASCII, so other letters are replaced one by one."""
    wish, wanted = f"{column.name} folded", " ".join(one.texts[0] for one in alike)
    pairs = [
        (text(letter), text(fold))
        for letter, fold in spellings.case_folds().items()
        if not letter.isascii() and fold in wanted and plain(letter) == letter
    ]
    for letter in sorted(set(wanted)):  # some accented letters have no capital of their own
        if len(capital := letter.upper()) > 1 and unicodedata.combining(capital[-1]):
            forms = dict.fromkeys([capital, unicodedata.normalize("NFC", capital)])
            pairs[:0] = [(text(form), text(letter)) for form in forms]
    if "i" in wanted and "i\u0307" not in wanted:  # DuckDB would drop the dot of a Turkish capital
        pairs.append((text("\u0130"), text("i\u0307")))
    if len(pairs) <= 3:
        return query.add(wish, f"lower({replaced(value.name, pairs)})", value)
    value = query.replacing(wish, value, pairs)
    return query.add(wish, f"lower({value})", value)
