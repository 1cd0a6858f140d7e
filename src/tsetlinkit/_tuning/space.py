"""The settings that may be tried, as points whose axes are all logarithmic.

T and s are multiples of the family's defaults for that many clauses. Those already follow the
weights, the patches and the rarity of the bits, so one range suits every kind of machine.
"""

from collections.abc import Collection, Mapping
from typing import Any

from tsetlinkit._base.limits import MAX_CLAUSES
from tsetlinkit._model.automata import MAX_T
from tsetlinkit._tuning.fold import Fold, Settings

NAMES = "n_clauses", "T", "s", "max_literals"

Point = Mapping[str, float]

_MOST_AUTOMATA = 1 << 28
"""In all folds together, unless the estimator's own settings have more."""
_LONGEST_BUDGET = 64
_NO_BUDGET = 128.0
_STRICT_RANGES = {"T": (1 / 16, 8.0), "s": (1 / 4, 8.0), "max_literals": (2.0, 256.0)}
_FUZZY_RANGES = {"T": (1 / 4, 8.0), "s": (1 / 8, 8.0), "max_literals": (1 / 4, 8.0)}


class SearchSpace:
    def __init__(self, folds: list[Fold], fixed: Collection[str]) -> None:
        self._fold = fold = folds[0]
        self._is_fuzzy = fold.start.require_training().machine.matching.tolerance is not None
        self._free = [name for name in NAMES if name not in fixed]
        self.own = {name: getattr(fold.estimator, name) for name in NAMES}
        usual, own = type(fold.estimator)().n_clauses, int(self.own["n_clauses"])
        affordable = (
            own
            * _MOST_AUTOMATA
            // sum(one.start.require_training().machine.states.size for one in folds)
        )
        most = min(max(8 * usual, 4 * own), max(own, affordable), MAX_CLAUSES)
        defaults = {"n_clauses": min(usual, most), "T": None, "s": None, "max_literals": None}
        self.defaults = self.own | {name: defaults[name] for name in self._free}

        ranges = {"n_clauses": (max(2, min(usual, most) / 8), max(2, most))}
        ranges |= _FUZZY_RANGES if self._is_fuzzy else _STRICT_RANGES
        least_s = 1 / self._units(own)["s"]  # so that the range does not reach below s = 1
        ranges["s"] = max(ranges["s"][0], least_s), ranges["s"][1]
        self.ranges = {
            name: (min(at, ranges[name][0]), max(at, ranges[name][1]))
            for name, at in self.point_of(self.own).items()
        }

    def point_of(self, settings: Settings) -> Point:
        values = self._fold.in_effect(settings)
        units = self._units(values["n_clauses"])
        return {name: (values[name] or _NO_BUDGET) / units[name] for name in self._free}

    def settings_at(self, point: Point) -> Settings:
        """Rounded to two digits: a finer difference is lost in the noise."""
        settings = dict(self.own)
        if "n_clauses" in point:  # even, as half vote for a class and half against
            settings["n_clauses"] = 2 * _whole(_rounded(point["n_clauses"]) / 2, MAX_CLAUSES // 2)
        units = self._units(settings["n_clauses"])
        values = {name: _rounded(at * units[name]) for name, at in point.items()}
        if "T" in values:
            settings["T"] = _whole(values["T"], MAX_T)
        if "s" in values:
            # A fuzzy clause would never forget with an s far above the number of bits.
            most = (
                self._fold.start.require_training().machine.n_bits
                if self._is_fuzzy
                else values["s"]
            )
            settings["s"] = float(max(1, min(values["s"], most)))
        if "max_literals" in values:
            is_lifted = not self._is_fuzzy and values["max_literals"] > _LONGEST_BUDGET
            settings["max_literals"] = None if is_lifted else _whole(values["max_literals"], 2**31)
        return settings

    def _units(self, n_clauses: int) -> dict[str, Any]:
        defaults = self._fold.in_effect(dict.fromkeys(NAMES) | {"n_clauses": n_clauses})
        return defaults | {"n_clauses": 1, "max_literals": defaults["max_literals"] or 1}


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _whole(value: float, most: int) -> int:
    return min(max(1, round(value)), most)
