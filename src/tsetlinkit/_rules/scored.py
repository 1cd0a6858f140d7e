"""Rules whose real weights add up to a score: those of rule models and of regressors."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.parameters import whole
from tsetlinkit._base.text import printable
from tsetlinkit._model.conditions import Condition, Vocabulary
from tsetlinkit._model.target import Target
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.extraction import Support
from tsetlinkit._rules.rules import Rule, Rules

_MOST_DIGITS = 7
_YES = ("1", "1.0", "true", "yes")
_ALIGNED_WIDTH = 70


@dataclass(frozen=True)
class _Heading:
    target: Target
    intercepts: tuple[float, ...]
    decimals: int
    is_summary: bool = False


class ScoredRules(Rules):
    """Rules, the most influential first. With the intercept they add up to the model's score."""

    def __init__(self, rules: Iterable[Rule], heading: _Heading) -> None:
        super().__init__(rules)
        self._heading = heading
        classes = heading.target.classes
        self._labels: list[Any] = [] if classes is None else classes.tolist()

    @property
    def intercept(self) -> float | dict[Any, float]:
        """The score when no rule holds; with more than two classes, a dict by class."""
        intercepts = self._heading.intercepts
        return (
            intercepts[0]
            if len(intercepts) == 1
            else dict(zip(self._labels, intercepts, strict=True))
        )

    def top(self, k: int) -> Rules:
        """The k most influential. They are a summary, not the whole model."""
        whole(1).check("k", k)
        return ScoredRules(self[:k], replace(self._heading, is_summary=k < len(self)))

    def to_frame(self, *, intercept: bool = False) -> pd.DataFrame:
        """As for any rules, with `mean` in regression, and with more than two classes a column
        `weight_CLASS` for each. `intercept` adds a first row `always`."""
        rules = [self._always(), *self] if intercept else list(self)
        frame = Rules(rules).to_frame()
        if len(self._labels) > 2:
            for label in self._labels:
                frame[f"weight_{label}"] = [(rule.weights or {})[label] for rule in rules]
        return frame if self._labels else frame.drop(columns="class")

    def __str__(self) -> str:
        rules, decimals = [self._always(), *self], self._heading.decimals
        cells = [[f"{weight + 0.0:+.{decimals}f}" for weight in _weights(rule)] for rule in rules]
        header = [list(map(printable, self._labels))] if len(self._labels) > 2 else []
        widths = [max(map(len, column)) for column in zip(*header, *cells, strict=True)]
        leads = ["  " + "  ".join(map(str.rjust, row, widths)) for row in header + cells]
        texts = [printable(rule) for rule in rules]
        width = max((len(text) for text in texts if len(text) <= _ALIGNED_WIDTH), default=0)
        ends = [
            f"  {text:{width}}   {self._support(rule)}"
            for text, rule in zip(texts, rules, strict=True)
        ]
        note = " (only some are shown)" * self._heading.is_summary
        lines = map(str.__add__, leads, [""] * len(header) + ends)
        return "\n".join([printable(self._title() + note), *map(str.rstrip, lines)])

    def _like(self, rules: Iterable[Rule]) -> Rules:
        return ScoredRules(rules, self._heading)

    def _always(self) -> Rule:
        return _rule(self._labels, self._heading.intercepts, (), -1, None)

    def _title(self) -> str:
        target, name = self._heading.target, self._heading.target.name
        if len(self._labels) > 2:
            return (
                f"Scores for {name or 'the classes'}: add up the rules that hold; the highest wins"
            )
        if self._labels:
            event = f"{name} = {self._labels[1]}" if name else self._labels[1]
            return f"Log-odds of {event}: add up the rules that hold"
        title = f"Value of {name or 'y'}: add up the rules that hold"
        if target.vote_limit is None:
            return title
        return f"{title}, up to {target.offset + target.scale * target.vote_limit:.{_MOST_DIGITS}g}"

    def _support(self, rule: Rule) -> str:
        if rule.rows is None:
            return ""
        rows, name = f"{rule.rows} {'row' if rule.rows == 1 else 'rows'}", self._heading.target.name
        if rule.mean is not None:
            return (
                f"{rows}, mean {rule.mean:.{min(self._heading.decimals, _decimals(rule.mean, 4))}f}"
            )
        if rule.share is None:
            return rows
        is_yes = name and len(self._labels) == 2 and str(rule.label).casefold() in _YES
        return printable(f"{rows}, {rule.share:.0%} {name if is_yes else rule.label}")


def scored_rules(
    voter: Voter, vocabulary: Vocabulary, target: Target, support: Support | None
) -> ScoredRules:
    """Clauses that say the same are merged; those that never fire or that cancel are left out."""
    merged: dict[tuple[Condition, ...], tuple[int, NDArray[np.int64]]] = {}
    for clause, votes in enumerate(voter.matrix().toarray()):
        if conditions := vocabulary.conditions(voter.literals[clause].tolist()):
            first, so_far = merged.get(conditions, (clause, 0 * votes))
            merged[conditions] = first, so_far + votes
    exact = -math.log10(target.scale or 1)
    decimals = max(0, round(exact)) if abs(exact - round(exact)) < 1e-9 else _decimals(target.scale)
    labels = [] if target.classes is None else target.classes.tolist()

    def real(values: NDArray[Any]) -> tuple[float, ...]:
        return tuple(round(value, decimals) for value in values.tolist())

    def influence(rule: Rule) -> float:
        share = 0.5 if support is None else support.rows[rule._clause] / support.rows[-1]
        return -max(map(abs, _weights(rule))) * math.sqrt(share * (1 - share))

    rules = [
        _rule(labels, real(target.changes(votes)), conditions, clause, support)
        for conditions, (clause, votes) in merged.items()
        if votes.any()
    ]
    heading = _Heading(target, real(target.scores(voter.bias)), decimals)
    return ScoredRules(sorted(rules, key=influence), heading)


def _rule(
    labels: list[Any],
    weights: tuple[float, ...],
    conditions: tuple[Condition, ...],
    clause: int,
    support: Support | None,
) -> Rule:
    """Its label is the class that it favours most; with two classes, always the second."""
    at = weights.index(max(weights)) if len(weights) > 1 else len(labels) // 2
    rows, outcome = (None, None) if support is None else support.of(clause, at)
    if not labels:
        return Rule(None, weights[0], conditions, clause, rows, mean=outcome)
    by_class = dict(zip(labels, weights, strict=True)) if len(weights) > 1 else None
    return Rule(labels[at], max(weights), conditions, clause, rows, outcome, weights=by_class)


def _weights(rule: Rule) -> list[float]:
    return [rule.weight] if rule.weights is None else list(rule.weights.values())


def _decimals(value: float, n_digits: int = _MOST_DIGITS) -> int:
    return max(0, n_digits - 1 - math.floor(math.log10(abs(value) or 1)))
