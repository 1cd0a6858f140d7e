"""`tsetlin shrink`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tsetlinkit._base import signatures
from tsetlinkit._base.text import printable
from tsetlinkit._cli import inputs, outputs
from tsetlinkit._cli.inputs import open_table_model, read_with_answers
from tsetlinkit._estimators.loading import load
from tsetlinkit._shrink.function import shrink


def run(arguments: Namespace) -> None:
    outputs.check_file(arguments, "-o", arguments.output, signatures.MODEL)
    X, y = (None, None) if arguments.table is None else _validation(arguments)
    small = shrink(load(arguments.model), X, y, max_bytes=arguments.max_bytes)
    small.save(arguments.output)
    for name, member in getattr(small, "_members", {}).items():
        print(f"{printable(name)}:\n{member.machine.shrinkage_}")
    if hasattr(small, "shrinkage_"):
        print(small.shrinkage_)
    before, after = (Path(path).stat().st_size for path in (arguments.model, arguments.output))
    print(f"Saved {printable(arguments.output)} for inference: {after:,} bytes, from {before:,}.")


def _validation(arguments: Namespace) -> tuple[Any, Any]:
    model = open_table_model(arguments.model)
    if arguments.no_target:
        return inputs.read_for_model(arguments, model.booleanizer_, ())[0], None
    X, truth, _ = read_with_answers(arguments, model)
    target = model._fitted.target
    return X, truth if target.classes is None or target.multilabel else target.classes[truth]
