"""Any trained model, as rules and explanations need it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import Column, by_input, first_bits
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.measurements import Support
from tsetlinkit._model.missing_values import Part, parts, votes_of
from tsetlinkit._model.target import Target
from tsetlinkit._rules.extraction import class_shares, extract_rules
from tsetlinkit._rules.rules import Rules
from tsetlinkit._rules.scored import Remarks, scored_rules
from tsetlinkit._rules.simplification import CaseSpace


@dataclass(frozen=True)
class Model:
    columns: Sequence[Column]
    """What the bits of a row mean."""
    clause_columns: Sequence[Column]
    """What the bits of a clause mean, under the names that rules show."""
    voter: Clauses
    target: Target
    engine: Engine
    rule_form: Literal["by class", "votes", "scores"]
    """A rule votes for one class, votes on all at once, or adds a real number to each score."""
    rule_voter: Clauses
    """The first of the voter's clauses: all but those by which rules hold in part."""
    remarks: Remarks

    def rules(self, support: Support | None) -> Rules:
        return self._rules(self.rule_voter, support, None, None)

    def rules_on(self, row: AnyBits, holding: list[int], support: Support | None) -> Rules:
        """Those of the `holding` clauses, and those that hold on the row in part."""
        voter = self.rule_voter
        candidates = list(parts(voter.literals, self.remarks.if_missing or (), self.columns))
        if not candidates:
            return self._rules(voter, support, holding, None)
        fires = self.engine.clause_outputs(
            RaggedArray.joined([c.literals for c in candidates]), row
        )[0]
        found = {part.rule: part for part in compress(candidates, fires.tolist())}
        votes, weights = voter.matrix().toarray(), voter.weights.copy()
        for at, part in found.items():
            weights[voter.outputs.span(at)] = votes_of(part, votes)[voter.outputs[at]]
        return self._rules(replace(voter, weights=weights), support, [*holding, *found], found)

    def _rules(
        self,
        voter: Clauses,
        support: Support | None,
        only: Sequence[int] | None,
        in_part: Mapping[int, Part] | None,
    ) -> Rules:
        if self.rule_form == "by class":
            labels = np.asarray(self.target.classes).tolist()
            classes = class_shares(support, self.target) if support else None
            return extract_rules(voter, self.vocabulary, labels, support, only, classes)
        return scored_rules(
            voter,
            self.vocabulary,
            self.target,
            support,
            only,
            as_votes=self.rule_form == "votes",
            remarks=self.remarks,
            parts=in_part,
        )

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.clause_columns)

    @cached_property
    def inputs(self) -> list[str]:
        return list(by_input(self.columns))

    @cached_property
    def literal_inputs(self) -> NDArray[np.intp]:
        """For each literal of a row, the position of its input column."""
        positions = {name: at for at, name in enumerate(self.inputs)}
        inputs = [positions[column.name] for column in self.columns]
        return np.tile(np.repeat(inputs, np.diff(self.first_bits)), 2)

    @cached_property
    def space(self) -> CaseSpace:
        return CaseSpace(self.columns)

    @cached_property
    def first_bits(self) -> list[int]:
        return first_bits(self.columns)

    def class_position(self, label: Any) -> int:
        if self.target.classes is None:
            raise InputError("A regressor has no classes. Leave the label out.")
        labels = self.target.classes.tolist()
        if not isinstance(label, Hashable) or label not in labels:
            raise InputError(f"{label!r} is not a class. Choose from {listed(labels, 12)}.")
        return labels.index(label)

    def sums(self, bits: AnyBits) -> NDArray[np.int64]:
        return self.engine.class_sums(self.voter, bits)

    def case_shares(self, at: int, literal_shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """The share of each of a column's cases (see `CaseSpace`), and last of an empty cell."""
        column, first = self.columns[at], self.first_bits[at]
        n = column.n_value_bits
        true = literal_shares[first : first + n]
        # A value's bit and its negation are both false on an empty cell; `is missing` is not.
        filled = literal_shares[first + self.first_bits[-1]] + (true[0] if n else 0)
        if column.kind == "category":
            return np.array([*true, filled - true.sum(), 1 - filled])
        return np.array([*-np.diff([filled, *true, 0]), 1 - filled])
