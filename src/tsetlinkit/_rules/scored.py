"""Rules that add to every score at once: those of rule models, regressors and shared clauses."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.parameters import whole
from tsetlinkit._base.text import counted, printable
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.conditions import Condition, Vocabulary
from tsetlinkit._model.measurements import Stability, Support
from tsetlinkit._model.missing_values import Part, Shares
from tsetlinkit._model.target import Target
from tsetlinkit._rules.extraction import Statements, class_shares
from tsetlinkit._rules.rules import Rule, Rules, outcome_of, percent, shares_text, weight_text

_MOST_DIGITS = 7
_MOST_WEIGHT_COLUMNS, _WEIGHTS_WIDTH = 10, 94
_ALIGNED_WIDTH = 70
_WRAPPED_FROM = 110
_BREAKS = re.compile(r"(?<=,) | (?=AND )")
_BLANKS = (
    "On an empty cell a rule counts in part: by the share of training rows that meet the condition."
)


@dataclass(frozen=True)
class Weighting:
    """What class weights do to the scores: these are of rows with other shares of the classes."""

    condition: str
    """Such as "if the classes were equally common"."""
    shift: float | None
    """Of two classes: what turns the score into the log-odds among the training rows."""

    def __str__(self) -> str:
        cure = "" if self.shift is None else f" For that, add {self.shift:+z.2f} to the log-odds."
        return f"With class weights, a probability is not the rate among real rows.{cure}"


@dataclass(frozen=True)
class Remarks:
    """What a rule model knows of each clause, beside its votes."""

    if_missing: Sequence[Shares] | None = None
    stability: Stability | None = None
    weighting: Weighting | None = None


@dataclass(frozen=True)
class _Heading:
    target: Target
    intercepts: tuple[float, ...]
    decimals: int
    are_votes: bool
    """The weights are a machine's votes, one for every class, even of two."""
    wraps: bool = False
    """Long rules go on over several lines."""
    is_summary: bool = False
    is_of_one_row: bool = False
    weighting: Weighting | None = None


class ScoredRules(Rules):
    """Rules, the most influential first. With the intercept they add up to the model's score."""

    def __init__(self, rules: Iterable[Rule], heading: _Heading) -> None:
        super().__init__(rules)
        self._heading = heading
        classes = heading.target.classes
        self._labels: list[Any] = [] if classes is None else classes.tolist()
        self._by_class = len(self._labels) == len(heading.intercepts)

    @property
    def intercept(self) -> float | dict[Any, float]:
        """The score when no rule holds; where each class has a score, a dict by class."""
        intercepts = self._heading.intercepts
        return dict(zip(self._labels, intercepts, strict=True)) if self._by_class else intercepts[0]

    def top(self, k: int) -> Rules:
        """The k most influential. They are a summary, not the whole model."""
        whole(1).check("k", k)
        return self[:k]

    def to_frame(self, *, intercept: bool = False) -> pd.DataFrame:
        """As for any rules, with `mean` in regression, and where each class has a score a column
        `weight_CLASS` for each. `intercept` adds a first row `always`."""
        rules = [self._always(), *self] if intercept else list(self)
        frame = Rules(rules).to_frame()
        if self._by_class:
            for label in self._labels:
                frame[f"weight_{label}"] = [(rule.weights or {})[label] for rule in rules]
        return frame if self._labels else frame.drop(columns="class")

    def __str__(self) -> str:
        heading, rules = self._heading, [self._always(), *self]
        is_wide = self._by_class and len(self._labels) > _MOST_WEIGHT_COLUMNS
        lines = self._listed(rules) if is_wide else self._in_columns(rules)
        if any(map(self._error, rules)):
            of = " of the highest weight" * self._by_class
            lines.append(f"After +/- stands the standard error{of}, over resamples of the rows.")
        if not heading.is_of_one_row:
            lines += [_BLANKS] * any(rule.if_missing for rule in self)
            lines += [str(heading.weighting)] * bool(heading.weighting)
        note = " (only some are shown)" * heading.is_summary
        return "\n".join([printable(self._title() + note), *map(str.rstrip, lines)])

    def _listed(self, rules: Sequence[Rule]) -> list[str]:
        """Each rule, and below it its weights, which are too many for columns."""
        lines = []
        for rule, cells in zip(rules, self._weight_cells(rules), strict=True):
            first, *more = self._wrapped(printable(rule))
            lines += [f"  {first}   {printable(self._remarks(rule))}", *(f"    {m}" for m in more)]
            texts = dict(zip(_weights(rule), map(str.strip, cells), strict=True))
            items = [
                f"{texts[weight]}{self._error(rule) * (not at)} {printable(names)};"
                for at, (weight, names) in enumerate(by_weight(rule.weights or {}))
            ]
            filled = _filled(items, _WEIGHTS_WIDTH, _WEIGHTS_WIDTH)
            lines += [f"      {line}" for line in [*filled[:-1], filled[-1].removesuffix(";")]]
        return lines

    def _in_columns(self, rules: Sequence[Rule]) -> list[str]:
        header = [list(map(printable, self._labels))] if self._by_class else []
        cells = header + self._weight_cells(rules)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        leads = ["  " + "  ".join(map(str.rjust, row, widths)) for row in cells]
        lines, leads = leads[: len(header)], leads[len(header) :]
        errors = list(map(self._error, rules))
        error_width = max(map(len, errors))
        texts = [self._wrapped(printable(rule)) for rule in rules]
        width = max((len(text) for text, *_ in texts if len(text) <= _ALIGNED_WIDTH), default=0)
        for lead, error, (text, *more), rule in zip(leads, errors, texts, rules, strict=True):
            start = lead + error.ljust(error_width)
            lines.append(f"{start}  {text:{width}}   {printable(self._remarks(rule))}")
            lines += [f"{'':{len(start)}}    {line}" for line in more]
        return lines

    def _weight_cells(self, rules: Sequence[Rule]) -> list[list[str]]:
        """An intercept or a part can have more digits than the others. The points line up."""
        least = self._heading.decimals
        decimals = [
            max(least, *map(_exact_decimals, _weights(rule)))
            if rule.part is not None or not rule._conditions
            else least
            for rule in rules
        ]
        ends = [n and n + 1 for n in decimals]
        return [
            [f"{weight + 0.0:+.{n}f}" + " " * (max(ends) - end) for weight in _weights(rule)]
            for rule, n, end in zip(rules, decimals, ends, strict=True)
        ]

    def _error(self, rule: Rule) -> str:
        if rule.standard_error is None:
            return ""
        return f" +/- {error_text(rule.standard_error, self._heading.decimals)}"

    def _wrapped(self, text: str) -> list[str]:
        if not self._heading.wraps or len(text) < _WRAPPED_FROM:
            return [text]
        return _filled(_BREAKS.split(text), _ALIGNED_WIDTH, _WRAPPED_FROM)

    def _remarks(self, rule: Rule) -> str:
        if rule.part is not None:
            return f"{percent(rule.part)} of its weight, with {' and '.join(rule._noted)} missing"
        remarks = [self._support(rule)]
        if rule.frequency is not None:
            remarks.append(f"found in {rule.frequency:.0%}")
        if rule._noted and not self._heading.is_of_one_row:
            noted = {name: rule.if_missing[name] for name in rule._noted}
            remarks.append(f"if missing: {shares_text(noted)}")
        return "; ".join(filter(None, remarks))

    def _caption(self) -> str:
        weighting = self._heading.weighting
        return f"{self._title()}. {super()._caption()}." + f" {weighting}" * bool(weighting)

    def _part(self, rules: Sequence[Rule]) -> Rules:
        is_summary = self._heading.is_summary or len(rules) < len(self)
        return ScoredRules(rules, replace(self._heading, is_summary=is_summary))

    def _always(self) -> Rule:
        return _rule(self._labels, self._heading.intercepts, (), -1, None)

    def _title(self) -> str:
        heading, target = self._heading, self._heading.target
        name, given = target.name, f" {heading.weighting.condition}" if heading.weighting else ""
        if heading.are_votes:
            outcome = "a row has each label with 0 or more"
            what, end = "Votes", f"; {outcome if target.multilabel else 'the highest sum wins'}"
        elif self._by_class:
            what, end = f"Scores for {name or 'the classes'}{given}", "; the highest wins"
        elif self._labels:
            event = f"{name} = {self._labels[1]}" if name else self._labels[1]
            what, end = f"Log-odds of {event}{given}", ""
        else:
            what, end = f"Value of {name or 'y'}", ""
            if target.vote_limit is not None:
                end = f", up to {target.offset + target.scale * target.vote_limit:.{_MOST_DIGITS}g}"
        if not (self or heading.is_summary or heading.is_of_one_row):
            return f"{what}: the same for every row, as the model has no rules"
        return f"{what}: add up the rules that hold{end}"

    def _support(self, rule: Rule) -> str:
        if rule.rows is None:
            return ""
        rows = counted(rule.rows, "row") + weight_text(rule)
        most = max(self._heading.decimals, _exact_decimals(self._heading.intercepts[0]))
        return ", ".join(filter(None, [rows, outcome_of(rule, most_decimals=most)]))


def _filled(pieces: Sequence[str], first_width: int, width: int) -> list[str]:
    """Lines that break only between the pieces."""
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < (width if lines[1:] else first_width):
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


def by_weight(weights: Mapping[Any, float]) -> list[tuple[float, str]]:
    """Each weight with its classes, highest first. If many share one, it comes last."""
    ordered = sorted(weights, key=lambda label: -weights[label])
    groups = [(weight, list(labels)) for weight, labels in groupby(ordered, weights.__getitem__)]
    usual, others = max(reversed(groups), key=lambda group: len(group[1]))
    named = [(weight, ", ".join(map(str, labels))) for weight, labels in groups]
    if 3 * len(others) < len(weights):
        return named
    rest = f"the other {len(others)} classes" if groups[1:] else "every class"
    return [*(pair for pair in named if pair[0] != usual), (usual, rest)]


def scored_rules(
    voter: Clauses,
    vocabulary: Vocabulary,
    target: Target,
    support: Support | None,
    only: Sequence[int] | None = None,
    *,
    as_votes: bool = False,
    remarks: Remarks | None = None,
    parts: Mapping[int, Part] | None = None,
) -> ScoredRules:
    """A rule for each thing that `only` these clauses say, in units of the score or `as_votes`.

    The voter's votes for the clauses in `parts` are those of the part.
    """
    said, remarks, parts = Statements.of(voter, vocabulary, only), remarks or Remarks(), parts or {}
    decimals = shown = _decimals_of_multiples(target.scale)
    labels = [] if target.classes is None else target.classes.tolist()
    classes = class_shares(support, target) if support else None
    with_gaps = {column.name for column in vocabulary.columns if column.had_gaps}

    def real(values: NDArray[Any], decimals: int = decimals) -> tuple[float, ...]:
        return tuple(round(value, decimals) for value in values.tolist())

    def remarked(rule: Rule) -> Rule:
        found: dict[str, Any] = {"_classes": classes} if classes else {}
        if remarks.if_missing is not None:
            shares = dict(remarks.if_missing[rule._clause])
            found |= {"if_missing": shares, "_noted": tuple(filter(with_gaps.__contains__, shares))}
        if part := parts.get(rule._clause):
            found |= {"part": part.share, "_noted": part.empty}
        elif stability := remarks.stability:
            errors = stability.standard_errors[rule._clause]
            found["standard_error"] = float(errors[np.argmax(_weights(rule))])
            found["frequency"] = float(stability.frequencies[rule._clause])
        return replace(rule, **found) if found else rule

    def influence(rule: Rule) -> float:
        share = 0.5 if support is None else support.masses[rule._clause] / support.masses[-1]
        return -max(map(abs, _weights(rule))) * math.sqrt(max(0, share * (1 - share)))

    votes, on_patch = said.votes.toarray(), voter.matching.patches is not None
    weights = votes if as_votes else target.changes(votes)
    rules = [
        _rule(labels, real(weights[at]), said.conditions[at], said.clauses[at], support, on_patch)
        for at in np.flatnonzero(votes.any(axis=1)).tolist()
    ]
    rules = list(map(remarked, rules))
    intercepts = real(said.bias if as_votes else target.scores(said.bias))
    if not labels and target.vote_limit is None:  # the intercept is finer than the weights
        finest = max(decimals, _exact_decimals(float(f"{target.offset:.14g}")))
        intercepts = real(target.scores(said.bias), finest)
        if remarks.if_missing is not None:  # and so may the votes be, for the sake of parts
            whole_rules = (rule for rule in rules if rule.part is None)
            shown = max((_exact_decimals(rule.weight) for rule in whole_rules), default=0)
    wraps = remarks.if_missing is not None
    heading = _Heading(target, intercepts, shown, as_votes, wraps)
    heading = replace(heading, is_of_one_row=only is not None, weighting=remarks.weighting)
    return ScoredRules(sorted(rules, key=influence), heading)


def _rule(
    labels: list[Any],
    weights: tuple[float, ...],
    conditions: tuple[Condition, ...],
    clause: int,
    support: Support | None,
    on_patch: bool = False,
) -> Rule:
    """Its label is the class that it favours most; of two that share a score, the second."""
    by_class = dict(zip(labels, weights, strict=True)) if len(weights) == len(labels) else None
    at = weights.index(max(weights)) if by_class else len(labels) // 2
    rows, outcome = (None, None) if support is None else support.of(clause, at)
    label, share, mean = (labels[at], outcome, None) if labels else (None, None, outcome)
    more = {} if support is None else support.weighing(clause)
    more["_on_patch"] = on_patch
    return Rule(label, max(weights), conditions, clause, rows, share, mean, by_class, **more)


def error_text(error: float, decimals: int) -> str:
    """With the decimals of the weights, or up to two more if it would have no digit."""
    return f"{error:.{min(max(decimals, _decimals(error, 1)), decimals + 2)}f}"


def _weights(rule: Rule) -> list[float]:
    return [rule.weight] if rule.weights is None else list(rule.weights.values())


def _decimals_of_multiples(step: float) -> int:
    """As few as show them exactly: two for steps of 0.02."""
    most = _decimals(step)
    return next((n for n in range(most) if math.isclose(round(step, n), step)), most)


def _exact_decimals(value: float) -> int:
    return max(0, -int(Decimal(repr(value)).normalize().as_tuple().exponent))


def _decimals(value: float, n_digits: int = _MOST_DIGITS) -> int:
    return max(0, n_digits - 1 - math.floor(math.log10(abs(value) or 1)))
