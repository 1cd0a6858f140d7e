"""Free text as its words between blanks, so that `LIKE '% free %'` asks for a whole word.

The engines share no regular expressions. A recursive query walks over the text instead: it copies
runs of ASCII letters, digits and blanks, and looks every other character up.
"""

import string
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from tsetlinkit._export import characters
from tsetlinkit._export.characters import Sought, decomposed, other_orders
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._export.sql.syntax import failing, replaced, text
from tsetlinkit._model.columns import DIGIT, Column

_COPIED = string.ascii_letters + string.digits + " "
_BREAK, _OTHER_LETTER = " - ", characters.LETTER
"""Neither is blank, so a text of such characters is not missing."""

_Runs = list[tuple[int, str]]
"""Up to but not including each code point, an expression."""


def words(query: Query, columns: Sequence[Column]) -> Value:
    """Of one input column. NULL if the text is blank."""
    name, cell = columns[0].name, f"CAST({query.cell(columns[0])} AS VARCHAR)"
    # SQLite's substr stops at a NUL, and no function that both engines have gets past it.
    has_nul = failing(f"{cell} <> substr({cell}, 1)", "a NUL character")
    checked = f"CASE WHEN {has_nul} THEN NULL ELSE {cell} END"
    given = query.add(f"{name} as given", checked)
    piece = _piece(tuple(column.part for column in columns))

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
    inner = replaced(walked.name, [(text(old), "' '") for old in ("''", " '", "' ")])
    keys = " ".join(decomposed(column.part, "words") for column in columns)
    pairs = {order: marks for _, marks, orders in other_orders(keys) for order in orders}
    pairs |= {"i" + characters.DOT_ABOVE: "i"} if "i" in keys else {}
    found = query.add(
        f"{name} words" if pairs else name,
        f"CASE WHEN trim({walked}) <> '' THEN {inner} END",
        walked,
    )
    return query.replacing(name, found, [(text(old), text(new)) for old, new in pairs.items()])


def digit_runs(query: Query, columns: Sequence[Column], found: Value) -> Value:
    """The result of `words` with each run of digits as `<###>`."""
    own = {one for column in columns for one in column.part if one.isdecimal()}
    digits = sorted({*string.digits, *own})
    pairs = [*((digit, DIGIT) for digit in digits), (DIGIT, f"<{DIGIT}>"), ("><", "")]
    wish = f"{columns[0].name} digits"
    return query.replacing(wish, found, [(text(old), text(new)) for old, new in pairs])


@cache
def _piece(words: tuple[str, ...]) -> str:
    """What the first character of `rest` adds to `done`."""
    runs: _Runs = []
    marks: _Runs = []
    odd: dict[str, str] = defaultdict(str)
    for character, reading in Sought(words, "words").readings():
        if character in _COPIED[:-1]:
            continue
        code = ord(character)
        if code > 128 and code > runs[-1][0]:  # characters that Python does not know
            _extend(runs, code - 1, text(_BREAK))
            _extend(marks, code - 1, "0")
        piece = "".join(_spelt(*one) for one in reading)
        _extend(marks, code, str(int(reading[0][0] == characters.MARK)))
        if piece in (" ", _BREAK, _OTHER_LETTER, DIGIT) or character.isascii():
            _extend(runs, code, text(piece))
        else:
            odd[piece] += character
            _extend(runs, code, runs[-1][1])  # it is looked up first
    lookups = " ".join(
        f"WHEN instr({text(members)}, substr(rest, 1, 1)) > 0 THEN {text(piece)}"
        for piece, members in odd.items()
    )
    n_ascii = next(at for at, (end, _) in enumerate(runs) if end > 128)
    # A mark is part of a word only after a letter.
    stray = f"substr(done, -1) IN (' ', '''') AND CASE {_cases(marks)} ELSE 0 END = 1"
    return (
        f"CASE {_cases([*runs[:n_ascii], (128, runs[n_ascii][1])])}\n"
        f"      WHEN {stray} THEN '{_BREAK}'\n"
        f"      {lookups}\n"
        f"      {_cases(runs[n_ascii:])} ELSE '{_BREAK}' END"
    )


def _spelt(kind: str, character: str) -> str:
    if character:
        return f" {character} " if kind == characters.SIGN else character
    return {characters.BREAK: _BREAK, characters.MARK: _OTHER_LETTER}.get(kind, kind)


def _extend(runs: _Runs, code: int, expression: str) -> None:
    if runs and runs[-1][1] == expression:
        runs.pop()
    runs.append((code + 1, expression))


def _cases(runs: _Runs) -> str:
    return " ".join(f"WHEN unicode(rest) < {end} THEN {expression}" for end, expression in runs)
