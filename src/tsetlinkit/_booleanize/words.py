"""Free text as the words that it contains."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._booleanize.cells import Categories, Cells
from tsetlinkit._booleanize.tallies import commonest
from tsetlinkit._model.columns import BLANK, DIGIT, Column

_FEWEST_ROWS = 3
_FEWEST_TEXTS = 20
_TOO_MANY_CATEGORIES = 1000
_WORDS_PER_CELL = 3

# Chinese characters stand without spaces, so each counts as a word.
HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_LETTER = rf"[^\W_{HAN}]"
_DIGITS = re.compile(r"\d+")
# Only blanks part these, so that a path or an ID with dashes is one piece.
_PIECE = re.compile(rf"[{HAN}]|[^\W\d_][^\s{HAN}]*")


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


def seldom_repeat(n_distinct: float, n_cells: int) -> bool:
    return n_distinct >= _FEWEST_TEXTS and n_distinct > min(n_cells / 2, _TOO_MANY_CATEGORIES)


def n_pieces(text: str) -> int:
    return len(_PIECE.findall(text))


def are_wordy(pieces: Sequence[int]) -> bool:
    """From `n_pieces` of some distinct texts."""
    return sum(pieces) >= _WORDS_PER_CELL * len(pieces)


def word_counts(cells: Categories) -> dict[str, int]:
    """How many cells hold each word."""
    positions, holds = _index(cells)
    return dict(zip(positions, (cells.counts() @ holds[:-1])[:-1].tolist(), strict=True))


def word_columns(
    name: str, counts: Mapping[str, int], limit: int, *, has_gaps: bool
) -> list[Column]:
    """A column for each of the commonest words, commonest first, and one for empty cells."""
    chosen = list(commonest(counts, limit, _FEWEST_ROWS))
    if chosen and has_gaps:
        chosen.insert(1, BLANK)
    return [Column(name, "word", part=word) for word in chosen]


def as_text(cells: Cells) -> Categories:
    return (cells if isinstance(cells, Categories) else cells.as_categories()).without_blanks()


def word_places(
    words: Sequence[str], cells: Categories, *, one_i: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The row, and the position in `words`, of each word that a cell contains."""
    positions, holds = _index(cells, one_i=one_i)
    wanted = [positions.get(word, len(positions)) for word in words]
    found = holds[cells.codes][:, wanted].tocoo()
    return found.row, found.col


def _index(cells: Categories, *, one_i: bool = True) -> tuple[dict[str, int], Any]:
    """A sparse matrix of levels by words, with an empty last row for gaps and column for others."""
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
