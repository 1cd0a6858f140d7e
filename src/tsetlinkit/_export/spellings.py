"""Which other spellings stand for a category, said so that a target can test one value for them.

It restates `_booleanize.cells.matches`. A value that is a category itself comes first, then
`alike`, then `short`. The empty text is never respelt.
"""

import sys
import unicodedata
from collections import Counter
from functools import cache
from typing import NamedTuple

from tsetlinkit._base.text import folded, plain
from tsetlinkit._booleanize.cells import without_zeros
from tsetlinkit._model.columns import Column

TYPESET = {"'": "\u2018\u2019", '"': "\u201c\u201d", "-": "\u2013\u2014"}
"""What `plain` turns into each of these."""


class Alike(NamedTuple):
    """A value is the category if, with its blanks and typography made plain, it is in `texts`."""

    category: str
    texts: tuple[str, ...]
    any_case: bool
    """The value is case-folded first."""


def alike(column: Column) -> list[Alike]:
    known = [] if column.case_matters else column.named_categories
    n_folded, n_plain = Counter(map(folded, known)), Counter(map(plain, known))
    found = []
    for category in known:
        any_case = n_folded[folded(category)] == 1
        if any_case or n_plain[plain(category)] == 1:
            key = folded(category) if any_case else plain(category)
            # Only one final period is dropped.
            texts = (key + ".",) if key.endswith(".") else (key, key + ".")
            found.append(Alike(category, texts, any_case))
    return found


def short(column: Column) -> tuple[dict[str, str], dict[str, str]]:
    """The category of each whole number that may have zero decimals, and of each such date."""
    known = [] if column.case_matters else column.named_categories
    counts = Counter(map(without_zeros, known))
    lone = {key: category for category in known if counts[key := without_zeros(category)] == 1}
    numbers, dates = (
        {key: category for key, category in lone.items() if without_zeros(key + zeros) == key}
        for zeros in (".0", " 00:00:00")
    )
    return numbers, dates


def compatible(text: str) -> dict[str, str]:
    """Its characters that are not in form NFKC, such as a superscript, and what they become."""
    forms = {one: unicodedata.normalize("NFKC", one) for one in sorted(set(text))}
    return {one: form for one, form in forms.items() if form != one}


def composed(text: str) -> dict[str, str]:
    """Its accented letters in either case, by their decomposed forms, the longest first."""
    letters = {own for one in text for own in (one, one.upper()) if len(own) == 1}
    forms = {unicodedata.normalize("NFD", one): one for one in letters}
    return {
        form: forms[form] for form in sorted(forms, key=lambda f: (-len(f), f)) if len(form) > 1
    }


@cache
def case_folds() -> dict[str, str]:
    """Each character that case folding changes, and what it becomes."""
    characters = map(chr, range(sys.maxunicode + 1))
    folds = ((one, one.casefold()) for one in characters)
    return {one: unicodedata.normalize("NFC", fold) for one, fold in folds if fold != one}
