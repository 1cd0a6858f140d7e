"""`tsetlin fit --report`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tsetlinkit._assessment.scores import Spread
from tsetlinkit._assessment.validation import MODEL
from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._cli.arguments import MACHINE_FLAGS, wants_machine
from tsetlinkit._cli.columns import readings
from tsetlinkit._cli.estimator import rule_model
from tsetlinkit._cli.findings import Findings
from tsetlinkit._cli.settings import with_flags
from tsetlinkit._fitted.reading import weighting_of
from tsetlinkit._report.page import page
from tsetlinkit._report.subject import Subject

_ROWS_FOR_IMPORTANCE = 2000
_SIZES = (1, 2, 3, 5, 10, 20)
_NO_SETTINGS = {"command", "table", "target", "output", "report", "checkpoint", "scheduler"}
_NO_SETTINGS |= {"jobs", "quiet", "overridden"}


def write_report(findings: Findings) -> None:
    arguments, examples, model = findings.arguments, findings.examples, findings.model
    rules, n_rules = findings.rules
    rows = examples.drawn(_ROWS_FOR_IMPORTANCE, arguments.seed)
    subject = Subject(
        source="standard input" if arguments.table == "-" else Path(arguments.table).name,
        target=examples.y.name,
        classes=findings.classes,
        n_rows=examples.n_rows,
        readings=readings(model.booleanizer_._columns),
        settings=_settings(arguments, model),
        has_gaps=any(column.had_gaps for column in model.booleanizer_._columns),
        is_machine=wants_machine(arguments),
        rules=rules,
        n_rules=n_rules,
        weighting=weighting_of(model._fitted, getattr(model, "class_weight", None)),
        importance=model.importance(examples.X.iloc[rows]),
        validation=findings.validation,
        by_size=_by_size(findings),
        warnings=[*findings.no_rule, *map(with_flags, findings.warned), *findings.doubts],
        n_counted=findings.n_counted,
    )
    write_atomically(arguments.report, page(subject).encode(errors="xmlcharrefreplace"))


def _settings(arguments: Namespace, model: Any) -> list[tuple[str, str]]:
    """With the model's own values for the limits that were left to a default or to --tune."""
    flags, values = {name: flag for flag, name in MACHINE_FLAGS.items()}, dict(vars(arguments))
    values |= {name: getattr(model, name, None) for name in ("max_rules", "max_conditions", *flags)}
    return [
        (flags.get(name, f"--{name.replace('_', '-')}"), _value_text(value))
        for name, value in values.items()
        if name not in _NO_SETTINGS and value not in (None, []) and value is not False
    ]


def _value_text(value: Any, separator: str = "; ") -> str:
    if isinstance(value, tuple):
        return f"{value[0]} = {_value_text(value[1], ', ')}"
    if isinstance(value, list):
        return separator.join(_value_text(item, ", ") for item in value)
    return "yes" if value is True else str(value)


def _by_size(findings: Findings) -> dict[int, Spread]:
    arguments, trials, validation = findings.arguments, findings.trials, findings.validation
    if not validation:
        return {}
    model, measure = rule_model(arguments, findings.examples), validation.measure
    if wants_machine(arguments) or arguments.unlimited:
        return trials.by_size(model, list(_SIZES), measure)
    smaller = trials.by_size(model, [size for size in _SIZES if size < model.max_rules], measure)
    return smaller | {model.max_rules: validation.scores[MODEL][measure]}
