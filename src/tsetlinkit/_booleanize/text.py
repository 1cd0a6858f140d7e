"""Free text as the words that it contains."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import HAN
from tsetlinkit._booleanize.categories import category_column
from tsetlinkit._booleanize.cells import Categories, Cells
from tsetlinkit._booleanize.column_kind import (
    ColumnCounts,
    ColumnKind,
    Columns,
    InputColumn,
    WantedBits,
    by_part,
    n_kept,
)
from tsetlinkit._booleanize.summaries import TextCounts, commonest
from tsetlinkit._booleanize.unseen import UnseenValues
from tsetlinkit._model.columns import BLANK, DIGIT, Column
from tsetlinkit._tables.column_types import Spellings

_FEWEST_ROWS = 3
_LETTER = rf"[^\W_{HAN}]"
_DIGITS = re.compile(r"\d+")


class TextKind(ColumnKind):
    """A column for each of the commonest words, commonest first, and one for empty cells."""

    holds = "free text"

    def typed(self, source: InputColumn, cells: Cells) -> Cells:
        return super().typed(source, cells).as_categories().without_blanks()

    def count(self, source: InputColumn, cells: Cells, *, exactly: bool) -> list[Any]:
        texts = cells.as_categories()
        positions, holds = _index(texts)
        counts = dict(zip(positions, (texts.counts() @ holds[:-1])[:-1].tolist(), strict=True))
        return [TextCounts.of(counts, None if exactly else n_kept(source.limits.max_words))]

    def columns(
        self, source: InputColumn, counts: ColumnCounts, spellings: Spellings
    ) -> list[Column]:
        name, limits = source.name, source.limits
        limits.given.check_kind(name, "categories")
        if not (words := commonest(counts.values[0].counts, limits.max_words, _FEWEST_ROWS)):
            return [category_column(name, {}, limits, has_missing=counts.has_missing, partial=True)]
        if counts.has_missing:
            words.insert(1, BLANK)
        return [Column(name, "word", part=word) for word in words]

    def set_bits(
        self,
        bits: NDArray[np.bool_],
        parts: Sequence[WantedBits],
        cells: Cells,
        unseen: UnseenValues,
    ) -> NDArray[np.bool_]:
        texts = cells.as_categories().without_blanks()
        if wanted := [part for part in parts if len(part.positions)]:
            words, places = [part.column.part for part in wanted], [part.first for part in wanted]
            positions, holds = _index(texts, one_i=has_one_i(part.column for part in parts))
            found = holds[texts.codes][:, [positions.get(word, len(positions)) for word in words]]
            found = found.tocoo()
            bits[np.array(places)[found.col], found.row] = True
            if BLANK in words:
                bits[places[words.index(BLANK)]] = texts.missing()
        return texts.missing() & parts[0].column.can_be_unknown

    def united(self, versions: Sequence[Columns], *, has_missing: bool) -> list[Column]:
        name, words = versions[0][0].name, by_part(versions)
        if has_missing and not any(parts[0].has_missing for parts in versions):
            # For a partition that saw no text.
            words.setdefault(BLANK, [Column(name, "word", part=BLANK)])
            has_missing = False
        if has_missing and BLANK in words:
            raise InputError(
                f"An empty {name!r} lacks every word in one model, but not in another that 0.1.0 "
                "saved. Fit that one again."
            )
        firsts = (own[0] for own in words.values())
        return [replace(one, has_missing=has_missing and not at) for at, one in enumerate(firsts)]


def words_of(texts: Sequence[str], *, one_i: bool = True) -> Iterator[set[str]]:
    """The words of each text, and a run of DIGIT for each length of number in it."""
    texts = [word_folded(text, one_i=one_i) for text in texts]
    characters: set[str] = set().union(*(text for text in texts if not text.isascii()))
    # `\w` leaves out combining marks, which are the vowels of many scripts.
    marks = "".join(sorted(c for c in characters if unicodedata.category(c).startswith("M")))
    signs = "".join(sorted(filter(is_sign, characters)))
    rest = f"'{_LETTER}+" + f"|[{marks}]+{_LETTER}*" * bool(marks)
    word = re.compile(f"{_LETTER}+(?:{rest})*|[${signs}{HAN}]")
    for text in texts:
        yield {*word.findall(text), *(DIGIT * len(run) for run in _DIGITS.findall(text))}


def is_sign(character: str) -> bool:
    """A currency sign, an emoji or another pictograph. Each is a word by itself."""
    return unicodedata.category(character) in ("Sc", "So")


def single_word(text: str) -> str | None:
    """The text as its bit spells it, if it is exactly one word."""
    return word_folded(text) if word_folded(text) in next(words_of([text])) else None


def word_folded(text: str, *, one_i: bool = True) -> str:
    """With `one_i`, a dot on an i makes no difference, as Turkish pairs its cases otherwise."""
    if text.isascii():
        return text.lower()
    once = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    if one_i:
        once = once.replace("\u0131", "i").replace("i\u0307", "i")
    return unicodedata.normalize("NFC", once)


def has_one_i(columns: Iterable[Column]) -> bool:
    """False if the words were folded without `one_i`, as 0.1.0 did, and that shows."""
    return not any("\u0131" in column.part or "i\u0307" in column.part for column in columns)


def _index(cells: Categories, *, one_i: bool = True) -> tuple[dict[str, int], Any]:
    """Levels by words, sparse. The last row, for empty cells, and the last column are empty."""
    if (key := f"words, {one_i=}") not in cells.memo:
        positions: dict[str, int] = defaultdict(count().__next__)
        found, ends = array("q"), [0]
        for words in words_of(cells.levels, one_i=one_i):
            found.extend(map(positions.__getitem__, words))
            ends.append(len(found))
        parts = np.ones(len(found), dtype=bool), np.array(found), [*ends, len(found)]
        holds = sparse.csr_array(parts, shape=(len(ends), len(positions) + 1))
        cells.memo[key] = dict(positions), holds
    index: tuple[dict[str, int], Any] = cells.memo[key]
    return index
