"""Free text as its words between blanks, so that `LIKE '% free %'` asks for a whole word.

The engines share no regular expressions. A recursive query walks over the text instead: it copies
runs of ASCII letters, digits and blanks, and looks every other character up.
"""

import re
import string
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from tsetlinkit._booleanize.words import HAN, is_sign, word_folded
from tsetlinkit._export.sql.query import Query, Value
from tsetlinkit._export.sql.syntax import replaced, text
from tsetlinkit._model.columns import DIGIT, Column

_CHINESE = re.compile(f"[{HAN}]")
_COPIED = string.ascii_letters + string.digits + " "
_BREAK, _OTHER_LETTER = " - ", "?"
"""Neither is blank, so a text of such characters is not missing."""

_Runs = list[tuple[int, str]]
"""Up to but not including each code point, an expression."""


def words(query: Query, columns: Sequence[Column]) -> Value:
    """Of one input column. NULL if the text is blank."""
    name = columns[0].name
    given = query.add(f"{name} as given", f"CAST({query.source(name)} AS VARCHAR)")
    piece = _piece(_alphabet(columns))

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
    return query.add(name, f"CASE WHEN trim({walked}) <> '' THEN {inner} END", walked)


def digit_runs(query: Query, columns: Sequence[Column], found: Value) -> Value:
    """The result of `words` with each run of digits as `<###>`."""
    digits = [*string.digits, *sorted(filter(str.isdecimal, _alphabet(columns)))]
    pairs = [*((digit, DIGIT) for digit in digits), (DIGIT, f"<{DIGIT}>"), ("><", "")]
    wish = f"{columns[0].name} digits"
    return query.replacing(wish, found, [(text(old), text(new)) for old, new in pairs])


def _alphabet(columns: Sequence[Column]) -> frozenset[str]:
    letters = (one for column in columns for one in column.part)
    return frozenset(one for one in letters if not one.isascii())


@cache
def _piece(alphabet: frozenset[str]) -> str:
    """What the first character of `rest` adds to `done`."""
    runs: _Runs = []
    marks: _Runs = []
    odd: dict[str, str] = defaultdict(str)
    for code in range(1, sys.maxunicode + 1):
        character = chr(code)
        kind = unicodedata.category(character)
        if kind in ("Cn", "Cs") or character in _COPIED[:-1]:
            continue
        fold = word_folded(character)
        piece = " " if character.isspace() else _spelt(fold, alphabet)
        _extend(marks, code, str(int(_is_mark(fold[0]))))
        if piece in (" ", _BREAK, _OTHER_LETTER, DIGIT) or character.isascii():
            _extend(runs, code, text(piece))
        else:
            odd[piece] += character
    lookups = " ".join(
        f"WHEN instr({text(characters)}, substr(rest, 1, 1)) > 0 THEN {text(piece)}"
        for piece, characters in odd.items()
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


def _spelt(fold: str, alphabet: frozenset[str]) -> str:
    """A folded character, with only as much detail as the model's words can tell apart."""
    pieces: list[str] = []
    for one in fold:
        continues = _is_mark(one) and not (pieces and pieces[-1][-1] in " '")
        if one == "'" or (one.isascii() and one.isalnum()):
            pieces.append(one)
        elif _stands_alone(one):
            pieces.append(f" {one} " if one in alphabet or one == "$" else _BREAK)
        elif one.isalnum() or continues:
            pieces.append(one if one in alphabet else DIGIT if one.isdecimal() else _OTHER_LETTER)
        else:
            pieces.append(_BREAK)
    alike = set(pieces) in ({_BREAK}, {_OTHER_LETTER})
    return pieces[0] if alike else "".join(pieces)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _stands_alone(character: str) -> bool:
    return is_sign(character) or bool(_CHINESE.match(character))


def _extend(runs: _Runs, code: int, expression: str) -> None:
    if runs and runs[-1][1] == expression:
        runs.pop()
    runs.append((code + 1, expression))


def _cases(runs: _Runs) -> str:
    return " ".join(f"WHEN unicode(rest) < {end} THEN {expression}" for end, expression in runs)
