"""The helpers that read categories and free text from UTF-8, and their tables."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from tsetlinkit._export import spellings
from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.inputs import InputRow, Slot
from tsetlinkit._export.c.syntax import Prefixes
from tsetlinkit._export.spellings import Folding, Sought, decomposed

_KINDS = (
    *(spellings.BREAK, spellings.SPACE, spellings.LETTER, spellings.MARK),
    *(spellings.NUMERAL, spellings.APOSTROPHE, spellings.SIGN),
)
"""In the order of characters.h.in. So are the two types of run that follow the first six."""
_SHIFTED, _SPELT = 6, 7
_FOLDINGS: dict[str, Folding] = {"MODEL_ANY_CASE": "any case", "MODEL_ANY_SPACING": "same case"}


def helpers(inputs: InputRow, names: Prefixes) -> str:
    if not inputs.roles & {"category", "text"}:
        return ""
    missing = [
        f"    {{{inputs.constant(slot, names)}, {syntax.string(word)}}},"
        for slot in inputs.constants
        if slot.role in ("category", "text")
        for word in inputs.columns[slot].missing_words
        if "\0" not in word
    ]
    return syntax.sections(
        names.fill("characters"),
        names.fill("missing", place_type=inputs.place_type, words="\n".join([*missing, ""]))
        if inputs.are_floats
        else "",
        _categories(inputs, names) if "category" in inputs.roles else "",
        _words(inputs, names) if "text" in inputs.roles else "",
    )


def _categories(inputs: InputRow, names: Prefixes) -> str:
    def line(slot: Slot, category: str, spelling: str, text: str) -> str:
        # A C string ends at a NUL, so the text would match its own beginning.
        literal = "NULL" if "\0" in text else syntax.string(text)
        fields = inputs.constant(slot, names), inputs.codes[slot][category], names.code(spelling)
        is_clear = literal == f'"{text}"'
        return f"    {{{', '.join(map(str, fields))}, {literal}}}," + (
            "" if is_clear else f" {syntax.comment(category)}"
        )

    lines = [
        line(slot, category, "MODEL_AS_IS", category)
        for slot, codes in inputs.codes.items()
        for category in codes
    ]
    others = [(slot, *one) for slot in inputs.codes for one in _respellings(slot, inputs)]
    if others:
        lines += ["    /* Failing those, other spellings of them. */", *(line(*o) for o in others)]
    any_case, same_case = (
        Sought((text for *_, spelling, text in others if spelling == name), folding)
        for name, folding in _FOLDINGS.items()
    )
    return names.fill(
        "categories",
        other=inputs.other_code,
        place_type=inputs.place_type,
        code_type=syntax.unsigned_type(inputs.other_code),
        categories="\n".join(lines) or "    {0, 0, 0, NULL},",
        any_case=_table(any_case),
        same_case=_table(same_case),
        longest=max(any_case.longest, same_case.longest, 1),
    )


def _respellings(slot: Slot, inputs: InputRow) -> Iterator[tuple[str, str, str]]:
    """A category, how a value is compared, and with what; in the order in which Python tries."""
    column = inputs.columns[slot]
    for one in spellings.alike(column):
        spelling = "MODEL_ANY_CASE" if one.any_case else "MODEL_ANY_SPACING"
        yield one.category, spelling, decomposed(one.texts[-1][:-1], _FOLDINGS[spelling])
    numbers, dates = spellings.short(column)
    for number, category in numbers.items():
        yield category, "MODEL_ANY_ZEROS", number
    for date, category in dates.items():
        yield from ((category, "MODEL_AS_IS", text) for text in spellings.midnights(date))


def _words(inputs: InputRow, names: Prefixes) -> str:
    lines, column, words = [], "", []
    for slot, place in inputs.places.items():
        if slot.role == "text":
            column = inputs.constant(slot, names) if slot in inputs.constants else column
            words.append(slot.word)
            texts = ", ".join(map(syntax.string, (slot.word, decomposed(slot.word, "words"))))
            spelled = "" if slot.word.isascii() else f" {syntax.comment(slot.word)}"
            lines.append(f"    {{{column}, {place}, {texts}}},{spelled}")
    sought = Sought(words, "words")
    return names.fill(
        "words",
        place_type=inputs.place_type,
        words="\n".join(lines),
        table=_table(sought),
        longest=max(sought.longest, 1),
    )


def _table(sought: Sought) -> str:
    """Runs of characters that are read alike, as `model_next` takes them."""
    runs: list[list[int]] = []  # the length, the type, and any symbols

    def add(length: int, run_type: int, *symbols: int) -> None:
        following = None
        if runs:
            last, *following = runs[-1]
            following[-1] += (last << 3) * (following[0] == _SHIFTED)
        if following == [run_type, *symbols]:
            runs[-1][0] += length
        else:
            runs.append([length, run_type, *symbols])

    end, symbol = 0, cache(_symbol)
    for character, reading in sought.readings():
        if ord(character) > end:
            add(ord(character) - end, 0)
        symbols, end = [symbol(*one) for one in reading], ord(character) + 1
        if len(symbols) > 1:
            add(1, _SPELT, len(symbols), *symbols)
        elif reading[0][1]:
            add(1, _SHIFTED, *symbols)
        else:
            add(1, *symbols)
    add(0x110000 - end, 0)
    return syntax.items(
        byte for length, kind, *rest in runs for byte in _packed([(length - 1) << 3 | kind, *rest])
    )


def _symbol(kind: str, character: str) -> int:
    own = unicodedata.combining(character) << 24 | ord(character) << 3 if character else 0
    return own | _KINDS.index(kind)


def _packed(numbers: Iterable[int]) -> Iterator[int]:
    for number in numbers:
        shifts = range(0, max(number.bit_length(), 1), 7)
        yield from (number >> shift & 127 | 128 * (shift != shifts[-1]) for shift in shifts)
