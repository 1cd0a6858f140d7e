"""`tsetlin compare`"""

import json
from argparse import Namespace

from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._cli.printing import tell
from tsetlinkit._evaluation.comparison import check_comparable, compared


def run(arguments: Namespace) -> None:
    old, new = open_table_model(arguments.old), open_table_model(arguments.new)
    check_comparable(old, new)
    task = new._model.task
    first, second = (ModelReader(arguments, one) for one in (old, new))
    second._source = first._source  # a pipe can be read only once
    target = arguments.target or task.name or old._model.task.name
    if not arguments.target and not (target and second.has(target)):
        tell("note", "The table has no answers, so there are no scores. --target names them.")
        target = None
    exposure = second.exposure_name(task) if target else None
    [rows] = second.labelled(task.named(target) if target else None, arguments.weight, exposure)
    weights = rows.weights if arguments.weight else None
    comparison = compared((old, first.inputs()), (new, rows.X), rows.y, weights, rows.exposure)
    print(json.dumps(comparison.to_dict(), indent=2) if arguments.json else comparison)
