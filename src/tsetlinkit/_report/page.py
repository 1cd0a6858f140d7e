"""The page from top to bottom: the main facts, the warnings, the rules and the scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np

from tsetlinkit._base.text import counted
from tsetlinkit._base.version import __version__
from tsetlinkit._evaluation.cross_validation import MODEL, MeanScore, Validation
from tsetlinkit._evaluation.examples import readings
from tsetlinkit._evaluation.findings import Findings
from tsetlinkit._model.columns import by_input
from tsetlinkit._model.conditions import Condition
from tsetlinkit._model.metrics import MEANINGS, score_text
from tsetlinkit._model.model import Model
from tsetlinkit._report.effects import effect_section
from tsetlinkit._report.figures import figures
from tsetlinkit._report.markup import Markup, joined, table, tag
from tsetlinkit._rules.graded import HOW_TO_READ, Graded, fill_text, fill_value
from tsetlinkit._rules.rules import Rule, outcome_of, percent, weight_text
from tsetlinkit._rules.scored import (
    ScoredRules,
    Weighting,
    by_weight,
    error_text,
    missing_text,
    rise_text,
)
from tsetlinkit._rules.slopes import HOW_LINES_COUNT

# The policy makes a browser refuse scripts and the network, whatever the page holds.
_META = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)

_WHOLE = "These rules are the whole model."
_PART = "The rules that are not shown count too."
_IF_MISSING = ' On an empty cell no condition holds, not even one with !=, except "is missing".'
_IN_PART = (
    " On an empty cell a rule counts in part: by the share of the training rows that meet the"
    ' condition, as shown under "if missing". A rule that says "is missing" counts in full.'
)
_FILLED = (
    " An empty cell is missing, and in any other test counts as the value that is given under"
    ' "How the columns were read".'
)
_FUZZY = " Each test that fails takes a part of its rule's weight, until none is left."
_STABILITY = (
    ' After ± stands the standard error, over resamples of the rows; "found in" is the share of'
    " them that gave the rule."
)
_NO_RULE = " There is no rule, so every row gets the same prediction."
_NAMES_SHOWN = 10
_WEIGHTS_SHOWN = 5
_LIFT = " The lift is how many times as common the class is there as among all rows."


def page(
    findings: Findings,
    *,
    source: str,
    settings: Sequence[tuple[str, str]],
    warnings: Sequence[str],
    by_size: Mapping[int, MeanScore],
) -> str:
    """`source` names the table. `settings` are the flags that shaped the model or its score."""
    task = findings.model.task
    title = f"Predicting {task.name}"
    style = Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    what = "a quantity" if task.is_regression else f"one of {len(task.classes)} classes"
    is_machine = findings.model.is_machine or findings.model.is_unlimited
    model = "A Tsetlin machine" if is_machine else "A rule model"
    lead = f"{model} that predicts {what}, learnt from {source}."
    main = tag(
        "main",
        _tiles(findings),
        _warnings([*findings.no_rule, *warnings, *findings.diagnostics]),
        effect_section(findings.model, findings.effects),
        rule_section(findings),
        _scores(findings.validation),
        tag("div", *figures(findings, by_size), class_="figures"),
        _section("settings", "Settings", table(["setting", "value"], settings, "columns")),
        _section("columns", "How the columns were read", _columns(findings.model)),
    )
    footer = tag("footer", f"Made by tsetlinkit {__version__}. Rules show association, not cause.")
    body = tag("body", tag("header", tag("h1", title), tag("p", lead)), main, footer)
    head = tag("head", _META, tag("title", title), tag("style", style))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _section(name: str, title: str, *content: Markup) -> Markup:
    return tag("section", tag("h2", title), *content, id=name)


def _columns(model: Model) -> Markup:
    rows = readings(model.columns)
    fills = {
        name: ", ".join(fill_text(fill_value(part)) for part in parts if part.fill is not None)
        for name, parts in by_input(model.columns).items()
    }
    if not any(fills.values()):
        return table(["column", "read as"], rows, "columns")
    return table(
        ["column", "read as", "if empty"], [(*row, fills[row[0]]) for row in rows], "columns"
    )


def _tiles(findings: Findings) -> Markup:
    n_rules, n_rows = len(findings.all_rules), findings.examples.n_rows
    facts = {"rule" + "s" * (n_rules != 1): f"{n_rules:,}", "rows": f"{n_rows:,}"}
    if findings.validation:
        scores = list(findings.validation.scores[MODEL].items())[:2]
        facts = {f"held-out {name}": score_text(name, s.mean) for name, s in scores} | facts
    tiles = (tag("div", tag("b", value), name) for name, value in facts.items())
    return tag("div", *tiles, class_="tiles")


def _warnings(warnings: list[str]) -> Markup:
    items = tag("ul", *(tag("li", warning) for warning in warnings))
    return _section("warnings", "Warnings", items) if warnings else Markup()


def _scores(validation: Validation | None) -> Markup:
    if validation is None:
        content = [tag("p", "The model was not cross-validated, so its accuracy is unknown.")]
    else:
        metrics = list(validation.scores[MODEL])
        rows = [
            (model, *(_score(name, scores[name]) for name in metrics))
            for model, scores in validation.scores.items()
        ]
        how = f"Mean and standard deviation on held-out rows, over {validation.folds.description}."
        how = " ".join([how, *validation.notes])
        meanings = " ".join(MEANINGS[name] for name in metrics if name in MEANINGS)
        content = [table(["model", *metrics], rows, "scores"), tag("p", f"{how} {meanings}")]
    return _section("scores", "Scores", *content)


def _score(name: str, score: MeanScore) -> Markup:
    mean, _, deviation = score_text(name, *score[:2]).partition(" +/- ")
    return joined([tag("span", mean), " ", tag("small", f"± {deviation}" * bool(deviation))])


def rule_section(findings: Findings) -> Markup:
    rules, n_rules, model = findings.rules, len(findings.all_rules), findings.model
    weighting = findings.estimator._weighting()
    has_missing = any(column.had_missing for column in model.columns)
    n_rows = findings.n_counted or findings.examples.n_rows
    weights = [rule.weights or {rule.label: rule.weight} for rule in rules]
    digits = [max(map(_decimals, row.values())) for row in weights]
    decimals = max((n for n, rule in zip(digits, rules, strict=True) if not rule.line), default=0)
    named = not _has_one_score(model)
    columns: dict[str, list[Any]] = {
        "weight": [
            _weights(row, n if rule.line else decimals, rule.standard_error, named=named)
            for row, n, rule in zip(weights, digits, rules, strict=True)
        ],
        "when": list(map(_conditions, rules)),
        "holds for": [_support(rule, n_rows) for rule in rules],
        "in those rows": [(rise_text if rule.line else outcome_of)(rule, ",") for rule in rules],
    }
    notes = _IF_MISSING * has_missing if rules else _NO_RULE * (not n_rules)
    if any(rule.if_missing for rule in rules):
        columns["if missing"] = [
            tag("small", missing_text(rule, rule.if_missing)) for rule in rules
        ]
        notes = _IN_PART
    if any(column.fill is not None for column in model.columns):
        notes = _FILLED
    if findings.model.is_unlimited and rules:
        notes = f"{_FUZZY} {' '.join(HOW_TO_READ)}{notes}"
    notes = f" {HOW_LINES_COUNT}" * any(rule.line for rule in rules) + notes
    if any(rule.frequency is not None for rule in rules):
        columns["found in"] = [f"{rule.frequency:.0%}" for rule in rules]
        notes += _STABILITY
    notes += _LIFT * any(", lift " in text for text in columns["in those rows"])
    notes += f" {weighting}" * bool(weighting)
    rows = list(zip(*columns.values(), strict=True))
    if isinstance(rules, ScoredRules):
        start = rules.intercept if isinstance(rules.intercept, dict) else {None: rules.intercept}
        first = _weights(start, max(decimals, *map(_decimals, start.values())), None, named=named)
        rows.insert(0, (first, tag("em", "every row starts at this"), *[""] * (len(columns) - 2)))
    if findings.n_counted:
        notes += f" Rows are counted in a sample of {findings.n_counted:,}."
    whole = len(rules) == n_rules
    title = "The rules" if whole else f"The main rules, of {n_rules:,}"
    lead = tag("p", f"{_how_to_read(model, weighting)} {_WHOLE if whole else _PART}{notes}")
    return _section("rules", title, lead, table(list(columns), rows, "rules"))


def _how_to_read(model: Model, weighting: Weighting | None) -> str:
    task, lead = model.task, "Add up the weights of the rules that hold for a row."
    if task.is_regression:
        limit = ", capped at the range seen in training" * model.is_machine
        return f"{lead} The sum is the predicted {task.name}{limit}."
    if _has_one_score(model):
        given = f" {weighting.condition}" if weighting else ""
        return (
            f"{lead} The sum is the log-odds of {task.name} = {task.classes[1]}{given}: "
            "0 is an even chance, +2 is 88% and -2 is 12%."
        )
    return f"{lead} The class with the highest sum is the prediction."


def _has_one_score(model: Model) -> bool:
    """A machine shows a sum for each of two classes."""
    return model.task.is_regression or (model.task.n_outputs == 1 and not model.is_machine)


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
    lead = [tag("em", rule._failure_text())] if rule.may_fail else []
    if lead and isinstance(rule._conditions[0], Graded):
        pairs = zip(["", *parts[2::2]], parts[1::2], strict=True)
        return joined(
            [*lead, *(tag("div", tag("span", word), one, class_="graded") for word, one in pairs)]
        )
    return joined([*lead, *parts[1:]]) if parts else tag("em", "always")


def _condition(condition: Condition) -> Markup:
    """A long set is folded, and opens on a click."""
    whole = tag("code", str(condition))
    if (n_more := len(condition.one_of or condition.not_in) - _NAMES_SHOWN) <= _NAMES_SHOWN:
        return whole
    one_of, not_in = condition.one_of[:_NAMES_SHOWN], condition.not_in[:_NAMES_SHOWN]
    start = str(replace(condition, one_of=one_of, not_in=not_in)).removesuffix("}")
    return tag("details", tag("summary", tag("code", f"{start}, and {n_more:,} more}}")), whole)


def _support(rule: Rule, n_rows: int) -> str:
    rows, fraction = rule.rows or 0, rule._part_of_weight
    if fraction is None:
        fraction = rows / n_rows
    return f"{counted(rows, 'row', ',')}{weight_text(rule, ',')} ({percent(fraction)})"
