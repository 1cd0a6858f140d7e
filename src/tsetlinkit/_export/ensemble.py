"""A fitted estimator as the plain data that every exporter reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.images import ImageBooleanizer
from tsetlinkit._booleanize.words import has_one_i
from tsetlinkit._estimators.base import ClauseEstimator, check_is_ours
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column
from tsetlinkit._model.images import Image
from tsetlinkit._model.missing_values import on_filled_cells
from tsetlinkit._model.target import Target
from tsetlinkit._rules.simplification import lossless


@dataclass(frozen=True)
class Member:
    """One booleanizer and the clauses on its bits. Only a composite has several."""

    columns: tuple[Column, ...]
    """What the bits of a row mean, all of them. An image has a column for each value."""
    voter: Clauses
    """Every clause has a literal and a vote, and no vote is 0. Bits keep their numbers."""
    image: Image | None = None
    name: str = ""
    """In a composite."""
    scale: float = 1.0
    """What a composite divides its votes by."""
    has_names: bool = True
    """Training saw named columns, and not an array."""
    literal_shares: NDArray[np.float64] | None = None
    """How often each literal of a row was true in training, if that is known."""
    n_parts: int = 0
    """The last so many clauses are not rules, but parts of rules on rows with empty cells."""

    @property
    def n_bits(self) -> int:
        """Of a row. A clause sees `voter.matching.clause_bits(n_bits)`."""
        return sum(column.n_bits for column in self.columns)

    def for_filled_cells(self) -> "Member":
        """For an input that cannot be empty where training saw no gap."""
        voter = on_filled_cells(self.voter, self.columns)
        n_dropped = len(self.voter.literals) - len(voter.literals)
        return replace(self, voter=voter, n_parts=max(0, self.n_parts - n_dropped))

    def sum_range(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Per output, bounds on the sum, with or without the bias, after any of the clauses."""
        voter = self.voter
        most = voter.weights.astype(np.int64) * (voter.matching.tolerance or 1)
        low, high = (bound(voter.bias, 0).astype(np.int64) for bound in (np.minimum, np.maximum))
        np.add.at(low, voter.outputs.items, np.minimum(most, 0))
        np.add.at(high, voter.outputs.items, np.maximum(most, 0))
        return low, high


@dataclass(frozen=True)
class Form:
    """The scores of a plain model are `target.scores(sums)`; see `Target` for its predictions.

    A composite has a float64 score for each class: the members' sums over their scales, added in
    order, with a lone output s counted as (-s / 2, s / 2). The first of the highest wins.
    """

    estimator: str
    """The name of its class."""
    members: tuple[Member, ...]
    target: Target
    logit_scale: float | None
    """The scores times this are logits: of the logistic function if there is one score or the
    target is multilabel, and else of the softmax. None in regression."""
    is_composite: bool = False
    model: Any = None
    """The estimator of a plain model, only for what Python answers on a test bench's rows."""

    def only_member(self, language: str) -> Member:
        """For a target that takes no composite."""
        if self.is_composite:
            raise InputError(
                f"A CompositeClassifier cannot be exported to {language}. Export it to C, or "
                "export each of its estimators_ and add their votes, divided by scales_."
            )
        return self.members[0]


def form_of(model: Any) -> Form:
    if isinstance(model, CompositeClassifier):
        return _composite_form(model)
    check_is_ours(model, "exported")
    fitted = model._fitted
    return Form(
        model._saved_as, (_member_of(model),), fitted.target, fitted.logit_scale, model=model
    )


def _composite_form(model: CompositeClassifier) -> Form:
    members = []
    for name, member in model._members.items():
        if member._pipelines:
            raise InputError(
                f"The member {name!r} is a Pipeline, whose steps cannot be exported. Give the "
                "machine a booleanizer instead."
            )
        members.append(replace(_member_of(member.machine), name=name, scale=member.scale))
    target = model._first.machine._fitted.target
    return Form(model._saved_as, tuple(members), target, 1 / model._temperature, is_composite=True)


def _member_of(model: ClauseEstimator) -> Member:
    encoder, image = model._fitted.booleanizer, None
    if isinstance(encoder, ImageBooleanizer):
        image = encoder._image
    if not has_one_i(encoder._columns):
        raise InputError(
            "This model is of release 0.1.0 and tells an i with a dot from one without, which no "
            "export does. Fit it again."
        )
    voter, shares = model._fitted.voter, model._fitted.literal_shares
    voter, origins = lossless(voter, encoder._clause_columns(voter.matching.patches))
    return Member(
        encoder._columns,
        voter,
        image,
        has_names=bool(encoder._trained_names),
        literal_shares=shares,
        n_parts=int(np.count_nonzero(origins >= len(model._fitted.rule_voter.literals))),
    )


def cuts(thresholds: Sequence[float], precision: int) -> NDArray[np.float64]:
    """For a float64 x, `x > cut` is exactly `x > threshold` with both rounded to `precision`."""
    if precision >= 64:
        return np.array(thresholds, dtype=np.float64)
    with np.errstate(over="ignore"):
        narrow = np.array(thresholds, dtype=f"float{precision}")
        beyond = 2.0 ** np.finfo(narrow.dtype).maxexp  # rounding treats infinity as this number
        ends = np.array([narrow, np.nextafter(narrow, narrow.dtype.type(np.inf))], np.float64)
        middle = ends.clip(-beyond, beyond).mean(axis=0)
        found = np.where(
            middle.astype(narrow.dtype) > narrow, np.nextafter(middle, -np.inf), middle
        )
    return np.where(narrow == np.inf, np.finfo(np.float64).max, found)


def precision_of(column: Column) -> int:
    """At which a number column is compared. A sign is read before any rounding."""
    return 64 if column.asks_sign else column.precision
