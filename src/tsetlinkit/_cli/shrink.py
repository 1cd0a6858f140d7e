"""`tsetlin shrink`"""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tsetlinkit._base import signatures
from tsetlinkit._base.text import printable
from tsetlinkit._cli import outputs
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._deploy.shrink import shrink
from tsetlinkit._estimators.loading import load


def run(arguments: Namespace) -> None:
    outputs.check_file(arguments, "-o", arguments.output, signatures.MODEL)
    X, y, exposure = (None,) * 3 if arguments.table is None else _validation(arguments)
    small = shrink(load(arguments.model), X, y, exposure=exposure, max_bytes=arguments.max_bytes)
    small.save(arguments.output)
    for name, member in getattr(small, "_members", {}).items():
        print(f"{printable(name)}:\n{member.machine.shrinkage_}")
    if hasattr(small, "shrinkage_"):
        print(small.shrinkage_)
    before, after = (Path(path).stat().st_size for path in (arguments.model, arguments.output))
    print(f"Saved {printable(arguments.output)} for inference: {after:,} bytes, from {before:,}.")


def _validation(arguments: Namespace) -> tuple[Any, Any, Any]:
    model = open_table_model(arguments.model)
    reader, task = ModelReader(arguments, model), model._model.task
    if arguments.no_target:
        return reader.inputs(), None, None
    [rows] = reader.labelled(task, exposure=task.exposure)
    return rows.X, task.decode(rows.y), rows.exposure
