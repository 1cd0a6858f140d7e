"""The section of the page that lists rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tsetlinkit._base.text import counted
from tsetlinkit._model.conditions import Condition
from tsetlinkit._report.markup import Markup, joined, table, tag
from tsetlinkit._report.subject import Subject
from tsetlinkit._rules.rules import Rule, outcome_of, percent, shares_text, weight_text
from tsetlinkit._rules.scored import ScoredRules, by_weight, error_text

_WHOLE = "These rules are the whole model."
_PART = "The rules that are not shown count too."
_GAPS = ' On an empty cell no condition holds, not even one with !=, except "is missing".'
_NEUTRAL = (
    " On an empty cell a rule counts in part: by the share of the training rows that meet the"
    ' condition, as shown under "if missing". A rule that says "is missing" counts in full.'
)
_STABILITY = (
    ' After ± stands the standard error, over resamples of the rows; "found in" is the share of'
    " them that gave the rule."
)
_NO_RULE = " There is no rule, so every row gets the same prediction."
_NAMES_SHOWN = 10
_WEIGHTS_SHOWN = 5
_LIFT = " The lift is how many times as common the class is there as among all rows."


def rule_section(subject: Subject) -> Markup:
    rules = subject.rules
    weights = [rule.weights or {rule.label: rule.weight} for rule in rules]
    decimals = max((_decimals(weight) for row in weights for weight in row.values()), default=0)
    named = not _has_one_score(subject)
    columns: dict[str, list[Any]] = {
        "weight": [
            _weights(row, decimals, rule.standard_error, named=named)
            for row, rule in zip(weights, rules, strict=True)
        ],
        "when": list(map(_conditions, rules)),
        "holds for": [_support(rule, subject) for rule in rules],
        "in those rows": [outcome_of(rule, ",") for rule in rules],
    }
    notes = _GAPS * subject.has_gaps if rules else _NO_RULE * (not subject.n_rules)
    if any(rule.if_missing for rule in rules):
        columns["if missing"] = [tag("small", shares_text(rule.if_missing)) for rule in rules]
        notes = _NEUTRAL
    if any(rule.frequency is not None for rule in rules):
        columns["found in"] = [f"{rule.frequency:.0%}" for rule in rules]
        notes += _STABILITY
    notes += _LIFT * any(", lift " in text for text in columns["in those rows"])
    notes += f" {subject.weighting}" * bool(subject.weighting)
    rows = list(zip(*columns.values(), strict=True))
    if isinstance(rules, ScoredRules):
        start = rules.intercept if isinstance(rules.intercept, dict) else {None: rules.intercept}
        first = _weights(start, max(decimals, *map(_decimals, start.values())), None, named=named)
        rows.insert(0, (first, tag("em", "every row starts at this"), *[""] * (len(columns) - 2)))
    if subject.n_counted:
        notes += f" Rows are counted in a sample of {subject.n_counted:,}."
    whole = len(subject.rules) == subject.n_rules
    return tag(
        "section",
        tag("h2", "The rules" if whole else f"The main rules, of {subject.n_rules:,}"),
        tag("p", f"{_how_to_read(subject)} {_WHOLE if whole else _PART}{notes}"),
        table(list(columns), rows, "rules"),
        id="rules",
    )


def _how_to_read(subject: Subject) -> str:
    lead = "Add up the weights of the rules that hold for a row."
    if not subject.classes:
        limit = ", capped at the range seen in training" * subject.is_machine
        return f"{lead} The sum is the predicted {subject.target}{limit}."
    if _has_one_score(subject):
        given = f" {subject.weighting.condition}" if subject.weighting else ""
        return (
            f"{lead} The sum is the log-odds of {subject.target} = {subject.classes[1]}{given}: "
            "0 is an even chance, +2 is 88% and -2 is 12%."
        )
    return f"{lead} The class with the highest sum is the prediction."


def _has_one_score(subject: Subject) -> bool:
    return not subject.classes or (len(subject.classes) == 2 and not subject.is_machine)


def _decimals(weight: float) -> int:
    return len(np.format_float_positional(float(weight)).partition(".")[2])


def _weights(
    weights: Mapping[Any, float], decimals: int, error: float | None, *, named: bool
) -> Markup:
    """The standard error is that of the highest."""
    spread = "" if error is None else f" ± {error_text(error, decimals)}"
    is_long = len(weights) > 2 * _WEIGHTS_SHOWN
    pairs = sorted(((weight, label) for label, weight in weights.items()), key=lambda p: -p[0])
    spans = [
        tag(
            "span",
            f"{weight:+z,.{decimals}f}" + spread * (not at) + f" for {label}" * named,
            class_="down" if weight < 0 else "up",
        )
        for at, (weight, label) in enumerate(by_weight(weights) if is_long else pairs)
    ]
    if is_long and len(rest := spans[_WEIGHTS_SHOWN:]) > 1:
        spans[_WEIGHTS_SHOWN:] = [tag("details", tag("summary", f"{len(rest)} more"), *rest)]
    return joined(spans)


def _conditions(rule: Rule) -> Markup:
    parts = [part for one in rule._conditions for part in (tag("em", " AND "), _condition(one))]
    return joined(parts[1:]) if parts else tag("em", "always")


def _condition(condition: Condition) -> Markup:
    """A long set is folded, and opens on a click."""
    whole = tag("code", str(condition))
    if (n_more := len(condition.one_of or condition.not_in) - _NAMES_SHOWN) <= _NAMES_SHOWN:
        return whole
    one_of, not_in = condition.one_of[:_NAMES_SHOWN], condition.not_in[:_NAMES_SHOWN]
    start = str(replace(condition, one_of=one_of, not_in=not_in)).removesuffix("}")
    return tag("details", tag("summary", tag("code", f"{start}, and {n_more:,} more}}")), whole)


def _support(rule: Rule, subject: Subject) -> str:
    rows, share = rule.rows or 0, rule._part_of_weight
    if share is None:
        share = rows / (subject.n_counted or subject.n_rows)
    return f"{counted(rows, 'row', ',')}{weight_text(rule, ',')} ({percent(share)})"
