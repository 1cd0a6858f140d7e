"""Regular expressions, in RE2's syntax, for the spellings of a category and for words.

ONNX cannot rewrite a string, so each pattern spells out all that would fold to its text.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from tsetlinkit._booleanize.words import HAN, is_sign
from tsetlinkit._export import spellings
from tsetlinkit._model.columns import BLANK, DIGIT

_APOSTROPHES = "'\u2019"


def _escaped(characters: Iterable[str]) -> str:
    """Nothing of a user's text can act as syntax."""
    return "".join(
        one if one.isascii() and one.isalnum() else f"\\x{{{ord(one):x}}}" for one in characters
    )


_BLANK = f"[{_escaped(filter(str.isspace, map(chr, range(0x3001))))}]"
BLANK_TEXT = f"{_BLANK}*"


def alike(spelling: spellings.Alike) -> str:
    variants = {simple: set(typeset) for simple, typeset in spellings.TYPESET.items()}
    for one, simple in spellings.compatible(spelling.category).items():
        variants.setdefault(simple.casefold() if spelling.any_case else simple, set()).add(one)
    options = [
        f"{_BLANK}+".join(_spelt(word, variants, spelling.any_case) for word in text.split(" "))
        for text in spelling.texts
        if not text.endswith(" ")
    ]
    return f"{_BLANK}*(?:{'|'.join(options)}){_BLANK}*"


def with_zero_decimals(number: str) -> str:
    return _escaped(number) + r"(?:\.0+)?"


def with_midnight(date: str) -> str:
    return _escaped(date) + "(?:[ T]00:00:00)?"


def containing(word: str) -> str:
    """Matches the texts among whose `words_of` the word is."""
    if word == BLANK:
        return BLANK_TEXT
    if word.startswith(DIGIT):
        return rf"(?s)(?:.*\P{{Nd}})?\p{{Nd}}{{{len(word)}}}(?:\P{{Nd}}.*)?"
    if is_sign(word[0]) or (len(word) == 1 and _is_chinese(word)):
        return f"(?s).*{_escaped(word)}.*"
    apostrophe = _escaped(_APOSTROPHES)
    joiner = rf"[{apostrophe}\pM]"
    # An apostrophe joins two letters, and a mark continues a word but cannot begin one.
    gap = rf"(?:[^\pL\pN\pM{apostrophe}]|[{HAN}]|[{apostrophe}]{joiner})"
    spelt = _spelt(word, {"'": set(_APOSTROPHES), "i": {"\u0130", "\u0131"}}, any_case=True)
    return f"(?s)(?:.*{gap})?{joiner}*{spelt}(?:[{apostrophe}]?(?:{gap}.*)?)"


def _is_chinese(character: str) -> bool:
    return any(HAN[at] <= character <= HAN[at + 2] for at in range(0, len(HAN), 3))


def _spelt(text: str, variants: dict[str, set[str]], any_case: bool) -> str:
    """One character may stand for up to three, as the sharp s does for two."""

    def sources(part: str) -> set[str]:
        folding = _unfolded().get(part, set()) if any_case else set()
        return ({part} if len(part) == 1 else set()) | folding | variants.get(part, set())

    def options(first: int, end: int) -> str:
        """All ways to write a stretch of the text."""
        if first == end:
            return ""
        ways = [
            f"[{_escaped(sorted(found))}]{options(stop, end)}"
            for stop in range(first + 1, min(first + 3, end) + 1)
            if (found := sources(text[first:stop]))
        ]
        return ways[0] if len(ways) == 1 else f"(?:{'|'.join(ways)})"

    pieces, first = [], 0
    for end in range(1, len(text) + 1):
        spans = (text[at : at + n] for n in (2, 3) for at in range(max(end - n + 1, 0), end))
        straddled = any(len(span) > 1 and sources(span) for span in spans)
        # The ways multiply within a stretch, so a long run of one letter is cut short.
        if end == len(text) or not straddled or end - first >= 8:
            pieces.append(options(first, end))
            first = end
    return "".join(pieces)


@cache
def _unfolded() -> dict[str, set[str]]:
    """For each result of case folding, the characters that give it."""
    found = defaultdict(set)
    for character, fold in spellings.case_folds().items():
        found[fold].add(character)
    return dict(found)
