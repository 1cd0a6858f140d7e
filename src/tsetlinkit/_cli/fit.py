"""`tsetlin fit`"""

import logging
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tsetlinkit import distributed
from tsetlinkit._base import signatures
from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import DataWarning, InputError, OutlierWarning, SampleWarning, warn
from tsetlinkit._base.text import printable
from tsetlinkit._cli import outputs
from tsetlinkit._cli.arguments import MACHINE_FLAGS, wants_machine
from tsetlinkit._cli.columns import readings
from tsetlinkit._cli.findings import Findings
from tsetlinkit._cli.fit_estimator import check_flags, check_tuning, estimator, rule_model, tuned
from tsetlinkit._cli.fit_table import Examples, read_examples, scan_examples
from tsetlinkit._cli.inputs import wants_chunks
from tsetlinkit._cli.printing import print_aligned, with_flags
from tsetlinkit._evaluation.cross_validation import MODEL, Spread, Validation, score_text
from tsetlinkit._fitted.reading import weighting_of
from tsetlinkit._report.page import Subject, page
from tsetlinkit._scanned.rules import most_rows_without_limit
from tsetlinkit.distributed._cluster import connected

_ROWS_FOR_IMPORTANCE = 2000
_SIZES = (1, 2, 3, 5, 10, 20)
_NO_SETTINGS = {"command", "table", "target", "output", "report", "checkpoint", "scheduler"} | {
    "jobs",
    "quiet",
    "overridden",
}


def run(arguments: Namespace) -> None:
    check_flags(arguments)
    check_tuning(arguments)
    _check_outputs(arguments)
    with client_for(arguments) as client:
        is_chunked = wants_chunks(arguments)
        check_cluster(arguments, is_chunked=is_chunked)
        examples = (scan_examples if is_chunked else read_examples)(arguments)
        model = tuned(arguments, examples, estimator(arguments, examples))
        with _noting_warnings() as warned:
            fit(arguments, model, examples, client)
    model.set_params(verbose=False)
    if arguments.output is not None:  # at once, so that nothing after this can lose the model
        model.save(arguments.output)
    findings = Findings(arguments, examples, model, warned)
    _print_task(examples, len(findings.classes), arguments.weight)
    print_aligned(readings(model.booleanizer_._columns))
    _print_rules(findings)
    if findings.validation:
        _print_scores(findings.validation)
    elif arguments.folds:
        print("There are too few rows to hold any out for a score.\n")
    sys.stdout.flush()
    for doubt in findings.doubts:
        warn(doubt)
    if arguments.report is not None:
        write_report(findings)
        print(printable(f"Wrote {arguments.report}."))
    _print_saving(arguments, examples, model)
    remove_checkpoint(arguments)


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """They are still shown at once."""
    show, noted = warnings.showwarning, list[str]()

    def note(message: Warning | str, category: type[Warning], *rest: Any, **more: Any) -> None:
        if issubclass(category, OutlierWarning | SampleWarning):  # the printout says more
            return
        if issubclass(category, DataWarning) and str(message) not in noted:
            noted.append(str(message))
        show(message, category, *rest, **more)

    warnings.showwarning = note
    try:
        yield noted
    finally:
        warnings.showwarning = show


def _check_outputs(arguments: Namespace) -> None:
    paths = {"-o": arguments.output, "--report": arguments.report}
    paths |= {"--checkpoint": arguments.checkpoint}
    kinds = {"-o": signatures.MODEL, "--report": signatures.REPORT}
    flags: dict[Path, str] = {}
    for flag, path in paths.items():
        outputs.check_file(arguments, flag, path, kinds.get(flag))
        if path and (other := flags.setdefault(Path(path).resolve(), flag)) != flag:
            raise InputError(f"{other} and {flag} are both {path}. Give two different names.")


def _print_task(examples: Examples, n_classes: int, weight: str | None) -> None:
    name = examples.y.name
    if examples.reason:
        print(f"Task: {examples.task}, as the target holds {examples.reason}; --task overrides.")
    kind = f"{n_classes} classes" if n_classes else "a quantity"
    rows = f"{examples.n_rows} rows" + f", weighted by {weight}," * (weight is not None)
    print(printable(f"Predicting {name} ({kind}) from {rows} of"))


def _print_rules(findings: Findings) -> None:
    (rules, n_rules), n_counted = findings.rules, findings.n_counted
    title = "The whole model" if len(rules) == n_rules else f"The main rules, of {n_rules}"
    title += f", with rows counted in a sample of {n_counted}" * bool(n_counted)
    print(f"\n{title}:\n{rules}\n", flush=True)
    for line in findings.no_rule:
        print(printable(line) + "\n", flush=True)


def _print_scores(validation: Validation) -> None:
    how = validation.folds.description
    print(printable(f"Cross-validated on {how} (mean +/- standard deviation):"))
    rows = [
        (model, *(score_text(name, *score[:2]) for name, score in scores.items()))
        for model, scores in validation.scores.items()
    ]
    print_aligned([("", *validation.scores[MODEL]), *rows])
    print(*validation.notes, "", sep="\n")


def _print_saving(arguments: Namespace, examples: Examples, model: Any) -> None:
    rows = f"all {examples.n_rows} rows"
    if examples.scan and arguments.unlimited:
        most = most_rows_without_limit(model.booleanizer_._n_bits, model._fitted.target)
        if most < examples.n_rows:
            rows = f"a sample of at most {most} of the {examples.n_rows} rows"
            print(f"--unlimited holds its rows in memory, so it learnt from {rows}.")
    if arguments.output is None:
        print("The model was not saved. Add -o MODEL to keep it.")
    else:
        print(printable(f"Saved {arguments.output}, trained on {rows}."))


@contextmanager
def client_for(arguments: Namespace) -> Iterator[Any]:
    """None without --scheduler. Enter it first, so that a wrong address costs no reading."""
    if arguments.scheduler is None:
        yield None
        return
    logging.disable(logging.ERROR)  # Dask logs pages of tracebacks for what we say in a line
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # and more at exit, after Ctrl-C
    try:
        with connected(arguments.scheduler) as client:
            yield client
    finally:
        logging.disable(logging.NOTSET)


def check_cluster(arguments: Namespace, *, is_chunked: bool) -> None:
    """`distributed.fit` would refuse these too, but only after the table has been read."""
    if arguments.scheduler is None or wants_machine(arguments):
        return
    if is_chunked:
        raise InputError(
            "A rule model from a table in chunks is fitted on this computer alone. Leave "
            "--scheduler out, or give --no-chunked or --machine."
        )
    if arguments.checkpoint is not None:
        raise InputError(
            "On a cluster, only a machine keeps a checkpoint. Leave --scheduler or --checkpoint "
            "out, or give --machine."
        )


def fit(arguments: Namespace, model: Any, examples: Examples, client: Any) -> None:
    if client is None:
        model.fit(**examples.training, checkpoint=arguments.checkpoint)
    else:
        distributed.fit(model, **examples.training, client=client, checkpoint=arguments.checkpoint)


def remove_checkpoint(arguments: Namespace) -> None:
    """Without -o, it is all that is left of the training."""
    if arguments.checkpoint is not None and arguments.output is not None:
        Path(arguments.checkpoint).unlink(missing_ok=True)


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
