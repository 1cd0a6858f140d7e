"""What kind of cells a column holds, told without naming any. Profiles of parts add up.

An order of categories belongs to the type, so it is named.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize import dates, words
from tsetlinkit._booleanize.cells import Categories, Cells, Datetimes, Numbers, order_of
from tsetlinkit._booleanize.given import Order, common_order

Reading = Literal["empty", "numbers", "dates", "words", "categories"]

_SKETCH = 512
_TRAITS = np.dtype([("hash", "u8"), ("pieces", "u1"), ("date", "?"), ("text", "?"), ("blank", "?")])
_MOST_PIECES = 255


@dataclass(frozen=True)
class Profile:
    n_filled: int
    has_gaps: bool
    facts: Counter[str] = field(default_factory=Counter)
    """In how many parts each holds. A part without a filled cell has no say."""
    zones: frozenset[str] = frozenset()
    sketch: NDArray[np.void] = field(default_factory=lambda: np.zeros(0, _TRAITS))
    """Of the distinct texts with the lowest hashes, which are a fair sample of all."""
    orders: frozenset[Order] = frozenset()

    @classmethod
    def of(cls, name: str, cells: Cells) -> Self:
        n_filled = int(np.count_nonzero(~(missing := cells.missing())))
        orders = frozenset([order_of(cells)]) - {()}
        if not n_filled:
            return cls(0, has_gaps=True, orders=orders)
        zones, sketch = set(), np.zeros(0, _TRAITS)
        if isinstance(cells, Numbers):
            facts = {"numbers": True, "not dates": True, "not Booleans": not cells.boolean}
        elif isinstance(cells, Datetimes):
            facts, zones = {"moments": True}, {cells.zone}
        else:
            cells, has_blanks = cells.trimmed(), words.as_text(cells).missing() & ~missing
            are_dates = not cells.declared and dates.looks_like_dates(cells)
            if are_dates := are_dates and not dates.strays(cells, name):
                zones = {dates.as_datetimes(cells, name).zone}
            facts = {
                "text": True,
                "declared": cells.declared,
                "blanks": bool(has_blanks.any()),
                "not dates": not are_dates and any(map(str.strip, cells.levels)),
                "not numbers": bool(cells.words()),
                "not Booleans": True,
            }
            sketch = _sketch(cells)
        holding = Counter(fact for fact, holds in facts.items() if holds)
        return cls(n_filled, bool(missing.any()), holding, frozenset(zones), sketch, orders)

    def __add__(self, other: "Profile") -> "Profile":
        both = np.concatenate([self.sketch, other.sketch])
        return Profile(
            self.n_filled + other.n_filled,
            self.has_gaps or other.has_gaps,
            self.facts + other.facts,
            self.zones | other.zones,
            both[np.unique(both["hash"], return_index=True)[1][:_SKETCH]],
            self.orders | other.orders,
        )

    @property
    def n_texts(self) -> float:
        """Distinct ones. Exact up to the size of the sketch, and then good to about 5%."""
        if len(self.sketch) < _SKETCH:
            return len(self.sketch)
        return (_SKETCH - 1) * 2.0**64 / float(self.sketch["hash"][-1])

    def reading(self, name: str, *, one_type: bool, with_words: bool) -> Reading:
        """As the column would be read if its parts were joined."""
        facts = self.facts
        if not self.n_filled:
            return "empty"
        if self.zones and not facts["not dates"] and not facts["declared"]:
            return "dates"
        if facts["moments"]:
            raise InputError(f"Column {name!r} mixes dates with other values. Convert it to dates.")
        if not facts["text"] or (one_type and not facts["not numbers"]):
            return "numbers"
        is_free_text = words.seldom_repeat(self.n_texts, self.n_filled) and words.are_wordy(
            self.sketch["pieces"].tolist()
        )
        return "words" if with_words and is_free_text and not facts["declared"] else "categories"

    def order(self, name: str) -> Order:
        """That of the column's type, if it has one."""
        if self.orders and not common_order(self.orders):
            raise InputError(
                f"The partitions differ in the order of the categories of {name!r}. Give all one "
                "categorical type, or pass the order as Booleanizer(ordered=...)."
            )
        return common_order(self.orders)

    def zone(self, name: str) -> str:
        """As for one table, differing zones become UTC."""
        if len(self.zones) > 1 and "" in self.zones:
            raise InputError(
                f"Column {name!r} has a time zone in some partitions only. Give all one, or none."
            )
        return min(self.zones) if len(self.zones) == 1 else "UTC"


def digests_of(cells: Categories) -> NDArray[np.uint64]:
    """Of each level."""
    return np.asarray(pd.util.hash_array(np.array(cells.levels, dtype=object), categorize=False))


def _sketch(cells: Categories) -> NDArray[np.void]:
    hashes = digests_of(cells)
    lowest = np.argsort(hashes, kind="stable")[:_SKETCH]
    sample = Categories(np.arange(len(lowest)), tuple(cells.levels[at] for at in lowest))
    not_numbers = set(sample.words())
    traits = [
        (
            hashes[at],
            min(words.n_pieces(text), _MOST_PIECES),
            dates.iso_date(text.strip()) is not None,
            text in not_numbers,
            not text.strip(),
        )
        for at, text in zip(lowest, sample.levels, strict=True)
    ]
    return np.array(traits, dtype=_TRAITS)
