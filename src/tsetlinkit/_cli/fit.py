"""`tsetlin fit`"""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tsetlinkit._assessment.scores import score_text
from tsetlinkit._assessment.validation import MODEL, Validation
from tsetlinkit._base import signatures
from tsetlinkit._base.errors import DataWarning, InputError, OutlierWarning, SampleWarning, warn
from tsetlinkit._base.text import printable
from tsetlinkit._cli import fitting, outputs
from tsetlinkit._cli.chunking import wants_chunks
from tsetlinkit._cli.columns import readings
from tsetlinkit._cli.estimator import check_flags, estimator
from tsetlinkit._cli.examples import Examples, read_examples
from tsetlinkit._cli.findings import Findings
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._cli.report import write_report
from tsetlinkit._cli.scanned_examples import scan_examples
from tsetlinkit._cli.tuning import check_tuning, tuned
from tsetlinkit._scanned.rules import most_rows_without_limit


def run(arguments: Namespace) -> None:
    check_flags(arguments)
    check_tuning(arguments)
    _check_outputs(arguments)
    with fitting.client_for(arguments) as client:
        is_chunked = wants_chunks(arguments)
        fitting.check_cluster(arguments, is_chunked=is_chunked)
        examples = (scan_examples if is_chunked else read_examples)(arguments)
        model = tuned(arguments, examples, estimator(arguments, examples))
        with _noting_warnings() as warned:
            fitting.fit(arguments, model, examples, client)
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
    fitting.remove_checkpoint(arguments)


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
