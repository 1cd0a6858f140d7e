"""Columns of text: categories in the spelling of training, and free text as its words.

Words stand between blanks, so that `LIKE '% free %'` asks for a whole word. Databases share no
regular expressions. A recursive query walks over the text instead: it copies runs of ASCII letters,
digits and blanks, and looks every other character up.
"""

import string
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from tsetlinkit._base.text import folded, plain
from tsetlinkit._export import spellings
from tsetlinkit._export.spellings import BREAK, Sought, decomposed, midnights, other_orders
from tsetlinkit._export.sql.dialects import Dialect
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._model.columns import DIGIT, Column

_BLANKS = {"tab": "\t", "no-break space": "\xa0", "return": "\r", "newline": "\n"}
_LEFT, _RIGHT = tuple(spellings.TYPESET["'"])
"""Gone from a plain text, so they can mark its blanks."""
_COPIED = string.ascii_letters + string.digits + " "
_BREAK, _OTHER_LETTER = " - ", spellings.LETTER
"""Neither is blank, so a text of such characters is not missing."""
_Runs = list[tuple[int, str]]
"""Up to but not including each code point, an expression."""


def category(query: Query, column: Column) -> Value:
    sql, known, alike = query.dialect, column.named_categories, spellings.alike(column)
    if column.case_matters or not known:
        return query.add(column.name, _as_text(query, column))
    given = query.add(f"{column.name} as given", _as_text(query, column))
    cases = [f"WHEN {sql.is_among(given.name, list(dict.fromkeys([*known, ''])))} THEN {given}"]
    reads = [_plain(query, column, given, alike)]
    if any(one.any_case for one in alike):
        reads.append(_folded(query, column, reads[0], alike))
    for one in alike:
        is_alike = sql.is_among(reads[one.any_case].name, one.texts)
        cases.append(f"WHEN {is_alike} THEN {sql.text(one.category)}")
    numbers, dates = spellings.short(column)
    for key, name in numbers.items():
        zeros = f"{given} LIKE '%0' AND rtrim({given}, '0') = {sql.text(key + '.')}"
        cases.append(f"WHEN {given} = {sql.text(key)} OR {zeros} THEN {sql.text(name)}")
    for key, name in dates.items():
        cases.append(f"WHEN {sql.is_among(given.name, midnights(key))} THEN {sql.text(name)}")
    cases.append(f"WHEN {_is_unread(sql, given, alike)} THEN NULL")
    return query.add(column.name, f"CASE {' '.join(cases)} ELSE {given} END", *reads)


def _is_unread(sql: Dialect, given: Value, alike: Sequence[spellings.Alike]) -> str:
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
    unread, foreign = (f"trim({given}, {sql.text(some)})" for some in (read, possible))
    condition = f"{unread} <> '' AND {foreign} = ''"
    return sql.failing(condition, "a spelling that is not in Unicode form NFKC")


def _as_text(query: Query, column: Column) -> str:
    source, known = query.cell(column), column.named_categories
    written, keys = query.dialect.as_text(source), set(map(folded, known))
    if keys & {"true", "false"} and not keys & {"0", "1"}:
        truth = f"WHEN {query.dialect.may_be_boolean(source)} AND {written} IN"
        true, false = "('1', '1.0', 'true') THEN 'True'", "('0', '0.0', 'false') THEN 'False'"
        return f"CASE {truth} {true} {truth} {false} ELSE {written} END"
    return written


def _plain(query: Query, column: Column, given: Value, alike: Sequence[spellings.Alike]) -> Value:
    """As `spelling.plain`, but only with the replacements that could lead to a category."""
    wish, wanted = f"{column.name} trimmed", "".join(one.texts[0] for one in alike)
    spaced = given.name
    for name, blank in _BLANKS.items():  # no shared function makes a character from its code
        spaced = f"replace({spaced}, {query.add(name, query.dialect.text(blank))}, ' ')"
    value = query.add(wish, f"trim({spaced})", given)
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
    return query.replacing(wish, value, list(pairs.items()))


def _folded(query: Query, column: Column, value: Value, alike: Sequence[spellings.Alike]) -> Value:
    """SQLite's `lower` knows only ASCII, so other letters are replaced one by one."""
    wish, wanted = f"{column.name} folded", " ".join(one.texts[0] for one in alike)
    pairs = [
        (letter, fold)
        for letter, fold in spellings.case_folds().items()
        if not letter.isascii() and fold in wanted and plain(letter) == letter
    ]
    for letter in sorted(set(wanted)):  # some accented letters have no capital of their own
        if len(capital := letter.upper()) > 1 and unicodedata.combining(capital[-1]):
            forms = dict.fromkeys([capital, unicodedata.normalize("NFC", capital)])
            pairs[:0] = [(form, letter) for form in forms]
    if "i" in wanted and "i\u0307" not in wanted:  # DuckDB would drop the dot of a Turkish capital
        pairs.append(("\u0130", "i\u0307"))
    if len(pairs) <= 3:
        return query.add(wish, f"lower({query.replaced(value.name, pairs)})", value)
    value = query.replacing(wish, value, pairs)
    return query.add(wish, f"lower({value})", value)


def words(query: Query, columns: Sequence[Column]) -> Value:
    """Of one input column. NULL if the text is blank."""
    sql, name = query.dialect, columns[0].name
    cell = sql.as_text(query.cell(columns[0]))
    has_nul = sql.failing(sql.has_nul(cell), "a NUL character")
    checked = f"CASE WHEN {has_nul} THEN NULL ELSE {cell} END"
    given = query.add(f"{name} as given", checked)
    piece = _piece(sql, tuple(column.part for column in columns))

    def body(before: str, walk: str) -> str:
        tail = "substr(rest, 2)"
        after = f"ltrim({tail}, '{_COPIED}')"
        return (
            f"  SELECT {query.row}, '', ' ' || coalesce({given}, '') || ' ' FROM {before}\n"
            "  UNION ALL\n"
            f"  SELECT n, done\n    || {piece}\n"
            f"    || lower(substr(rest, 2, length({tail}) - length({after}))),\n"
            f"    {after}\n  FROM {walk} WHERE rest <> ''"
        )

    walked = query.add_recursive(f"{name} walked", given, body)
    # An apostrophe belongs to a word only between two of its letters.
    inner = query.replaced(walked.name, [(old, " ") for old in ("''", " '", "' ")])
    keys = " ".join(decomposed(column.part, "words") for column in columns)
    pairs = {order: marks for _, marks, orders in other_orders(keys) for order in orders}
    pairs |= {"i" + spellings.DOT_ABOVE: "i"} if "i" in keys else {}
    found = query.add(
        f"{name} words" if pairs else name,
        f"CASE WHEN trim({walked}) <> '' THEN {inner} END",
        walked,
    )
    return query.replacing(name, found, list(pairs.items()))


def digit_runs(query: Query, columns: Sequence[Column], found: Value) -> Value:
    """The result of `words` with each run of digits as `<###>`."""
    own = {one for column in columns for one in column.part if one.isdecimal()}
    digits = sorted({*string.digits, *own})
    pairs = [*((digit, DIGIT) for digit in digits), (DIGIT, f"<{DIGIT}>"), ("><", "")]
    wish = f"{columns[0].name} digits"
    return query.replacing(wish, found, pairs)


@cache
def _piece(sql: Dialect, words: tuple[str, ...]) -> str:
    """What the first character of `rest` adds to `done`."""
    runs: _Runs = []
    marks: _Runs = []
    odd: dict[str, str] = defaultdict(str)
    for character, reading in Sought(words, "words").readings():
        if character in _COPIED[:-1]:
            continue
        code = ord(character)
        if code > 128 and code > runs[-1][0]:  # characters that Python does not know
            _extend(runs, code - 1, sql.text(_BREAK))
            _extend(marks, code - 1, "0")
        piece = "".join(_spelt(*one) for one in reading)
        _extend(marks, code, str(int(reading[0][0] == spellings.MARK)))
        if piece in (" ", _BREAK, _OTHER_LETTER, DIGIT) or character.isascii():
            _extend(runs, code, sql.text(piece))
        else:
            odd[piece] += character
            _extend(runs, code, runs[-1][1])  # it is looked up first
    first, code_point = "substr(rest, 1, 1)", sql.first_code_point("rest")

    def cases(runs: _Runs) -> str:
        return " ".join(f"WHEN {code_point} < {end} THEN {piece}" for end, piece in runs)

    lookups = " ".join(
        f"WHEN {sql.position(text=sql.text(members), part=first)} > 0 THEN {sql.text(piece)}"
        for piece, members in odd.items()
    )
    n_ascii = next(at for at, (end, _) in enumerate(runs) if end > 128)
    # A mark is part of a word only after a letter.
    stray = f"{sql.last_character('done')} IN (' ', '''') AND CASE {cases(marks)} ELSE 0 END = 1"
    return (
        f"CASE {cases([*runs[:n_ascii], (128, runs[n_ascii][1])])}\n"
        f"      WHEN {stray} THEN '{_BREAK}'\n"
        f"      {lookups}\n"
        f"      {cases(runs[n_ascii:])} ELSE '{_BREAK}' END"
    )


def _spelt(kind: str, character: str) -> str:
    if character:
        return f" {character} " if kind == spellings.SIGN else character
    return {spellings.BREAK: _BREAK, spellings.MARK: _OTHER_LETTER}.get(kind, kind)


def _extend(runs: _Runs, code: int, expression: str) -> None:
    if runs and runs[-1][1] == expression:
        runs.pop()
    runs.append((code + 1, expression))
