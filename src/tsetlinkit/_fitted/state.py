"""Everything that an estimator knows after training."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import FINITE, NONE, Legal, check_array, list_of, real, whole
from tsetlinkit._booleanize.encoder import Encoder
from tsetlinkit._engines.base import get_engine
from tsetlinkit._model import missing_values as blanks
from tsetlinkit._model.automata import MAX_T, Machine
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.images import Patches
from tsetlinkit._model.measurements import Shrinkage, Stability, Support
from tsetlinkit._model.target import Target

_ROUNDING = 1e-6
_POSITIVE = real("above 0", lambda value: value > 0)
_RECORD = Legal(
    "a dict of numbers",
    lambda record: isinstance(record, dict) and all(map(FINITE.accepts, record.values())),
)
_SHARE = real("from 0 to 1", lambda share: 0 <= share <= 1)
_SHARES = Legal(
    f"a dict of up to {blanks.MOST_COLUMNS} shares from 0 to 1",
    lambda shares: (
        isinstance(shares, dict)
        and len(shares) <= blanks.MOST_COLUMNS
        and all(map(_SHARE.accepts, shares.values()))
    ),
)


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    """Training builds a new one and swaps it in, so an error or Ctrl-C leaves the old model."""

    booleanizer: Encoder
    target: Target
    seed: int
    literal_shares: NDArray[np.float64] | None = None
    """How often each literal was true in training: the baseline of explanations."""
    shrinkage: Shrinkage | None = None

    @property
    @abstractmethod
    def voter(self) -> Clauses: ...

    @property
    def rule_voter(self) -> Clauses:
        """The first of the voter's clauses: all but those by which rules hold in part."""
        return self.voter

    @property
    def logit_scale(self) -> float | None:
        """The scores times this are logits. None in regression."""
        if self.target.classes is None:
            return None
        calibration = getattr(self, "calibration", None)  # a rule model's scores are logits
        return calibration.scale() if calibration else 1.0

    @property
    def n_literals(self) -> int:
        """Of a whole row."""
        return 2 * self.booleanizer._n_bits

    def check(self) -> None:
        """For parts that came from outside: raise InputError unless they fit together."""
        whole(0, 2**64 - 1).check("The seed", self.seed)
        self.target.check(len(self.voter.bias))
        if (shares := self.literal_shares) is not None:
            shape = (self.n_literals,)
            check_array("literal_shares", shares, np.float64, shape, -_ROUNDING, 1 + _ROUNDING)
        if self.shrinkage is not None:
            self.shrinkage._check()

    @property
    def _n_totals(self) -> int:
        return 1 if self.target.classes is None else len(self.target.classes)

    def _checked_clause_bits(self, patches: Patches | None) -> int:
        if patches is None:
            return self.booleanizer._n_bits
        for name, value in vars(patches).items():
            whole(1).check(name, value)
        image = self.booleanizer._image_shape or (0, 0, 0)
        if (
            (patches.height, patches.width) != image[:2]
            or patches.n_image_bits != self.booleanizer._n_bits
            or min(patches.positions) < 1
        ):
            raise InputError("The patches do not fit the booleanizer's images.")
        return patches.n_bits


@dataclass(frozen=True, kw_only=True)
class FittedMachine(Fitted):
    machine: Machine
    calibration: Calibration
    class_totals: NDArray[np.float64]
    """The sample weight that each class has had, for class_weight="balanced"."""
    weight_unit: float | None = None
    """The weight of a row that is visited once an epoch: the mean of the first batch."""
    history: tuple[dict[str, float], ...] = field(default=(), repr=False)
    """A record per epoch. Their number is also the position in the random stream."""

    @cached_property
    def voter(self) -> Clauses:
        return get_engine().clauses(self.machine)

    def with_voter(self, voter: Clauses) -> Self:
        """Keep the voter that training has just built. Listing the clauses reads every state."""
        vars(self)["voter"] = voter
        return self

    def changed(self, **changes: Any) -> Self:
        """Like `replace`, for parts other than the machine, whose voter is kept."""
        changed = replace(self, **changes)
        return changed.with_voter(self.voter) if "voter" in vars(self) else changed

    def check(self) -> None:
        machine = self.machine
        n_bits = self._checked_clause_bits(patches := machine.matching.patches)
        if machine.states.ndim == 3 and machine.states.shape[2] != (1 + machine.negations) * n_bits:
            raise InputError(
                f"The clauses have {machine.states.shape[2]} literals, but "
                f"{'a patch has' if patches else 'the booleanizer gives'} {n_bits} bits. "
                "There must be two literals to a bit, or one with negations=False."
            )
        machine.check()
        super().check()
        (_POSITIVE | NONE).check("weight_unit", self.weight_unit)
        self.calibration.check()
        check_array("class_totals", self.class_totals, np.float64, (self._n_totals,), 0, np.inf)
        (whole(1, MAX_T) | NONE).check("vote_limit", self.target.vote_limit)
        for record in self.history:
            _RECORD.check("The record of an epoch", record)


@dataclass(frozen=True, kw_only=True)
class FittedRules(Fitted):
    clauses: Clauses
    """One for each rule."""
    support: Support | None
    """On the training rows. A mean of models has none: no site has counted the others' rules."""
    if_missing: tuple[blanks.Shares, ...] | None = None
    """For each rule. Without them, an empty cell meets no condition but `is missing`."""
    stability: Stability | None = None

    @cached_property
    def voter(self) -> Clauses:
        if not any(shares := self.if_missing or ()):
            return self.clauses
        return blanks.with_parts(self.clauses, shares, self.booleanizer._columns)

    @property
    def rule_voter(self) -> Clauses:
        return self.clauses

    def check(self) -> None:
        self.clauses.check(self.n_literals)
        n_rules = len(self.clauses.literals)
        if self.if_missing is not None:
            self._check_shares(self.if_missing)
        super().check()
        _POSITIVE.check("The scale", self.target.scale)
        if self.target.multilabel:
            raise InputError("A rule model gives one class a row.")
        if stability := self.stability:
            shape = n_rules, len(self.clauses.bias)
            check_array("standard_errors", stability.standard_errors, np.float64, shape, 0, 1e200)
            check_array("frequencies", stability.frequencies, np.float64, (n_rules,), 0, 1)
        if self.support is None:
            return
        check_array("support_rows", self.support.rows, np.int64, (n_rules + 1,), 0, np.inf)
        if self.support.rows[-1] < max(1, self.support.rows.max()):
            raise InputError("support_rows must end in the number of all rows.")
        totals, shape = np.asarray(self.support.totals), (self._n_totals, n_rules + 1)
        check_array("support_totals", totals, np.float64, shape, -1e200, 1e200)
        if (weights := self.support.weights) is not None:
            check_array("support_weights", weights, np.float64, (n_rules + 1,), 0, 1e308)
            if not 0 < weights.max() * (1 - _ROUNDING) <= weights[-1]:
                raise InputError("support_weights must end in the weight of all rows.")

    def _check_shares(self, if_missing: tuple[blanks.Shares, ...]) -> None:
        list_of(_SHARES).check("if_missing", if_missing)
        columns = self.booleanizer._columns
        with_bit = {column.name for column in columns if column.has_gaps}
        compared = blanks.compared_inputs(self.clauses.literals, columns)
        if len(if_missing) != len(compared) or not all(
            shares.keys() <= with_bit.intersection(names)
            for shares, names in zip(if_missing, compared, strict=True)
        ):
            raise InputError("if_missing must name, for each rule, columns that it compares.")
