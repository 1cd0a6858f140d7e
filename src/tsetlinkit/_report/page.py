"""The page, from top to bottom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from tsetlinkit._base.text import counted
from tsetlinkit._base.version import __version__
from tsetlinkit._evaluation.cross_validation import MODEL, Spread, Validation, score_text
from tsetlinkit._model.conditions import Condition
from tsetlinkit._report import figures
from tsetlinkit._report.markup import Markup, joined, table, tag
from tsetlinkit._rules.rules import Rule, Rules, outcome_of, percent, shares_text, weight_text
from tsetlinkit._rules.scored import ScoredRules, Weighting, by_weight, error_text

# The policy makes a browser refuse scripts and the network, whatever the page holds.
_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)
_MEANINGS = {
    "ROC AUC": "ROC AUC is 0.5 for guessing and 1 for a perfect ranking.",
    "average precision": (
        "Average precision is the rare class's share among the rows that rank as high as one of its"
        " own; guessing gives its share of all rows."
    ),
    "balanced accuracy": "Balanced accuracy is the mean over the classes of the share found.",
    "log-loss": "Log-loss judges the probabilities; lower is better.",
    "R2": "R2 is the share of the variance that is explained.",
    "RMSE": "RMSE and MAE are typical errors, in the target's units.",
}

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


@dataclass(frozen=True)
class Subject:
    source: str
    """The table's name, without its folder."""
    target: str
    classes: Sequence[Any]
    """Empty for a quantity."""
    n_rows: int
    readings: Sequence[tuple[str, str]]
    """Each column, and how it was read."""
    has_gaps: bool
    is_machine: bool
    rules: Rules
    """With their support. Of a large model, the main ones."""
    n_rules: int
    importance: pd.Series
    validation: Validation | None
    by_size: Mapping[int, Spread]
    warnings: Sequence[str]
    n_counted: int | None = None
    """The size of the sample on which the rules' support was counted, if not on all rows."""
    weighting: Weighting | None = None
    settings: Sequence[tuple[str, str]] = ()
    """Each flag that shaped the model or its score, and its value."""


def page(subject: Subject) -> str:
    title = f"Predicting {subject.target}"
    style = Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    task = f"one of {len(subject.classes)} classes" if subject.classes else "a quantity"
    model = "A Tsetlin machine" if subject.is_machine else "A rule model"
    lead = f"{model} that predicts {task}, learnt from {subject.source}."
    columns = table(["column", "read as"], subject.readings, "columns")
    settings = table(["setting", "value"], subject.settings, "columns")
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", lead)),
        tag(
            "main",
            _tiles(subject),
            _warnings(subject),
            rule_section(subject),
            _scores(subject.validation),
            tag("div", *_figures(subject), class_="figures"),
            tag("section", tag("h2", "Settings"), settings, id="settings"),
            tag("section", tag("h2", "How the columns were read"), columns, id="columns"),
        ),
        tag("footer", f"Made by tsetlinkit {__version__}. Rules show association, not cause."),
    )
    head = tag("head", _META, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _tiles(subject: Subject) -> Markup:
    facts = {
        "rule" + "s" * (subject.n_rules != 1): f"{subject.n_rules:,}",
        "rows": f"{subject.n_rows:,}",
    }
    if subject.validation:
        scores = list(subject.validation.scores[MODEL].items())[:2]
        facts = {f"held-out {name}": score_text(name, s.mean) for name, s in scores} | facts
    tiles = (tag("div", tag("b", value), name) for name, value in facts.items())
    return tag("div", *tiles, class_="tiles")


def _warnings(subject: Subject) -> Markup:
    if not subject.warnings:
        return Markup()
    items = tag("ul", *(tag("li", warning) for warning in subject.warnings))
    return tag("section", tag("h2", "Warnings"), items, id="warnings")


def _scores(validation: Validation | None) -> Markup:
    if validation is None:
        content = [tag("p", "The model was not cross-validated, so its accuracy is unknown.")]
    else:
        measures = list(validation.scores[MODEL])
        rows = [
            (model, *(_score(name, scores[name]) for name in measures))
            for model, scores in validation.scores.items()
        ]
        how = f"Mean and standard deviation on held-out rows, over {validation.folds.description}."
        how = " ".join([how, *validation.notes])
        meanings = " ".join(_MEANINGS[name] for name in measures if name in _MEANINGS)
        content = [table(["model", *measures], rows, "scores"), tag("p", f"{how} {meanings}")]
    return tag("section", tag("h2", "Scores"), *content, id="scores")


def _score(name: str, score: Spread) -> Markup:
    mean, _, deviation = score_text(name, *score[:2]).partition(" +/- ")
    return joined([tag("span", mean), " ", tag("small", f"± {deviation}" * bool(deviation))])


def _figures(subject: Subject) -> list[Markup]:
    found = [figures.importance(subject.importance)]
    if (validation := subject.validation) is None:
        return found
    partial = subject.is_machine or len(subject.rules) < subject.n_rules
    return [
        *found,
        figures.confusion_matrix(validation, subject.classes)
        if subject.classes
        else figures.residuals(validation),
        figures.calibration(validation, subject.target, subject.classes),
        figures.by_size(subject.by_size, validation, with_model=partial),
    ]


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
