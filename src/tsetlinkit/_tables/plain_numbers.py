"""The fast way through a column of numbers as programs write them.

The cells are sorted into groups that each have one `Form`. The typer then sees only the first cell
of each group, and still decides everything.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._tables.cells import MISSING_IN_NUMBERS, MISSING_IN_TEXT, RawColumn, first_rows
from tsetlinkit._tables.numbers import parse_number

_GAPS = {
    word.encode(): -1 - index
    for index, word in enumerate(sorted(MISSING_IN_TEXT | MISSING_IN_NUMBERS | {"NA", "None"}))
}
_HAS_ARROW = find_spec("pyarrow") is not None
_PROBE_BYTES = 1024
_MOST_EXACT_DIGITS = 15


def plain_numbers(content: bytes, place_of_row: Callable[[int], str]) -> RawColumn | None:
    """From cells that each end with a line break. None unless all are such numbers or gaps.

    The one mark that the cells use is taken as the decimal mark.
    """
    if not _is_worth_trying(content):
        return None
    characters = np.frombuffer(content, np.uint8)
    starts, ends = _bounds(characters)
    floats, keys = np.full(len(ends), np.nan), np.zeros(len(ends), np.int64)
    # No word for a gap ends with a digit.
    odd = np.flatnonzero(characters[ends - 1] - ord("0") > 9)
    spans = zip(starts[odd].tolist(), ends[odd].tolist(), strict=True)
    keys[odd] = [_GAPS.get(content[start:end], 0) for start, end in spans]
    is_gap = keys < 0
    if is_gap.all():
        return None
    if is_gap.any():
        kept = characters[np.repeat(~is_gap, ends + 1 - starts)]
        parsed = _parse(kept.tobytes(), *_bounds(kept))
    else:
        parsed = _parse(content, starts, ends)
    if parsed is None:
        return None
    floats[~is_gap], keys[~is_gap] = parsed
    forms = pd.factorize(keys)[0]
    examples = [content[starts[row] : ends[row]] for row in first_rows(forms).tolist()]
    if not all(example in _GAPS or parse_number(example.decode()) for example in examples):
        return None
    values = [example.decode() for example in examples]
    return RawColumn(values, forms, np.bincount(forms), place_of_row, floats=floats)


def _is_worth_trying(content: bytes) -> bool:
    """Not for words, and not for flags, whose few distinct values are quicker to examine."""
    cells = content[:_PROBE_BYTES].split(b"\n")[:-1]
    distinct = set(cells) - _GAPS.keys()
    is_flags = len(cells) > _PROBE_BYTES / 4 and len(distinct) <= 10
    return not is_flags and not b"".join(distinct).translate(None, b"0123456789+-.,eE")


def _bounds(characters: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    ends = np.flatnonzero(characters == ord("\n"))
    return np.concatenate([[0], ends[:-1] + 1]), ends


def _parse(
    content: bytes, starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.int64]] | None:
    """The value of each cell, and a number that stands for its form."""
    has_comma = b"," in content
    if content.translate(None, b"0123456789+-\n" + (b"," if has_comma else b".eE")):
        return None
    content = content.replace(b",", b".")
    try:
        floats = to_floats(content, ends)
    except ValueError:
        return None

    characters = np.frombuffer(content, np.uint8)
    first = characters[starts]
    starts = starts + (is_signed := (first == ord("-")) | (first == ord("+")))
    whole_ends = marks = np.flatnonzero(characters == ord("."))
    if len(marks) < len(ends):
        whole_ends = ends.copy()
        whole_ends[np.searchsorted(ends, marks)] = marks
    has_exponent = np.zeros(len(ends), bool)
    has_exponent[np.searchsorted(ends, np.flatnonzero(characters > ord("9")))] = True
    n_whole, n_decimals = whole_ends - starts, ends - whole_ends - 1
    zero_first = characters[starts] == ord("0")
    # Such integers may be codes, which are text.
    odd = (n_whole > _MOST_EXACT_DIGITS) | (zero_first & (n_whole > 1))
    if (odd & (n_decimals < 0) & ~has_exponent).any():
        return None
    tenths = characters.take(whole_ends + 1, mode="clip")
    keys = np.zeros(len(ends), np.int32)
    of_whole = n_whole == 0, n_whole == 1, n_whole > 3, zero_first, is_signed
    padded = (tenths == ord("0")) & (n_decimals > 1)
    is_ten = (tenths == ord("1")) & (n_decimals == 2) & (characters[ends - 1] == ord("0"))
    of_decimals = n_decimals < 0, n_decimals == 0, n_decimals == 1, n_decimals == 3, padded, is_ten
    for trait in (*of_whole, *of_decimals, has_exponent, floats == 0):
        keys = 2 * keys + trait
    return floats, keys.astype(np.int64)


def to_floats(content: bytes, ends: NDArray[np.intp]) -> NDArray[np.float64]:
    """Arrow rounds as Python does, several times as fast. What it refuses, Python judges."""
    if _HAS_ARROW:
        with suppress(ValueError, ImportError):
            arrow = import_module("pyarrow")
            offsets = np.concatenate([[0], ends - np.arange(len(ends))]).astype(np.int64)
            buffers = map(arrow.py_buffer, (offsets, content.replace(b"\n", b"")))
            texts = arrow.LargeStringArray.from_buffers(len(ends), *buffers)
            return np.asarray(texts.cast(arrow.float64()))
    return np.fromiter(map(float, content.split(b"\n")), np.float64, len(ends))
