"""Merging categories that differ only by letter case or by how they were typed."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from tsetlinkit._base.text import folded, plain
from tsetlinkit._tables.cells import MOST_CATEGORIES, shown

# With more distinct values than this, and few repeats, a column is prose and not categories.
_MANY_CATEGORIES = 100
# A spelling with this fraction of the commonest one's rows is no slip of the hand.
_COMMON = 0.1
_WORD = re.compile(r"[^\W\d_]{3}|^no$")
_LETTERS_AND_DIGITS = re.compile(r"\w*\d\w*")


@dataclass
class Spellings:
    """Merges column after column, and keeps an example of each outcome for one note."""

    merged: dict[str, list[str]] = field(default_factory=dict)
    kept_apart: dict[str, list[str]] = field(default_factory=dict)

    def commonest(self, name: str, counts: Mapping[str, int], n_rows: int) -> dict[str, str]:
        """For each value that has other spellings, the commonest of them."""
        if len(counts) > min(max(_MANY_CATEGORIES, n_rows / 2), MOST_CATEGORIES):
            return {}
        # Ties do not go by the order of the rows, but to the shortest and then to "Yes" over "YES".
        by_count = sorted(
            counts, key=lambda text: (-counts[text], len(text), text[1:].isupper(), text)
        )
        groups = _groups(by_count, folded)
        by_case = [group for group in groups if len(set(map(plain, group))) > 1]
        # One word in two cases shows that the whole column was typed carelessly.
        if all(map(_are_codes, by_case)):
            for first, *others in by_case:
                rival = next(other for other in others if plain(other) != plain(first))
                if counts[rival] >= _COMMON * counts[first]:
                    self.kept_apart[name] = [first, rival]
                    groups = _groups(by_count, plain)
                    break
        if groups:
            self.merged[name] = groups[0][:2]
        return {value: group[0] for group in groups for value in group}

    def notes(self, *, of_file: bool) -> list[str]:
        sentences = []
        if self.merged:
            name, which, (first, second) = _example(self.merged)
            verbatim = f'types={{{json.dumps(name, ensure_ascii=False)}: "verbatim"}}'
            sentences.append(
                f"values in {which} that differ only by case or typography were merged, such as "
                f"{second} into {first}. To keep them apart, give "
                f"{verbatim if of_file else 'the column a categorical type'} or rename one."
            )
        if self.kept_apart and of_file:
            _, which, (first, second) = _example(self.kept_apart)
            sentences.append(
                f"{'C' if sentences else 'c'}odes in {which} differ only by case, such as {first} "
                f"and {second}. They stay different; if they are one, spell them alike."
            )
        return [" ".join(sentences)] if sentences else []


def _groups(values: Iterable[str], key: Callable[[str], str]) -> list[list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[key(value)].append(value)
    return [group for group in groups.values() if len(group) > 1]


def _are_codes(spellings: list[str]) -> bool:
    """Such as mW and MW, x7Kq and X7kq, or AaBb and aaBB."""
    key = folded(spellings[0])
    usual = (key, key.upper(), key.title(), key.capitalize())
    irregular = sum(plain(spelling) not in usual for spelling in spellings)
    return not _WORD.search(key) or bool(_LETTERS_AND_DIGITS.fullmatch(key)) or irregular > 1


def _example(found: dict[str, list[str]]) -> tuple[str, str, list[str]]:
    name, pair = next(iter(found.items()))
    more = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
    return name, f"column {name!r}{more}", list(map(shown, pair))
