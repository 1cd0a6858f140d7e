"""`tsetlin compare`"""

import json
from argparse import Namespace

from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._cli.printing import tell
from tsetlinkit._data.detection import encode_columns, weights_of
from tsetlinkit._evaluation.comparison import check_comparable, compared


def run(arguments: Namespace) -> None:
    old, new = open_table_model(arguments.old), open_table_model(arguments.new)
    check_comparable(old, new)
    task = new._model.task
    first, second = (ModelReader(arguments, one) for one in (old, new))
    second._source = first._source  # a pipe can be read only once
    target = arguments.target or task.name or old._model.task.name
    names = [name.casefold() for name in second.scan({}).names]
    if not arguments.target and (target or "").casefold() not in names:
        tell("note", "The table has no answers, so there are no scores. --target names them.")
        target = None
    exposure = target and (arguments.exposure or getattr(task, "exposure", None))
    types = {name: "number" for name in (arguments.weight, exposure) if name}
    if target:
        types[target] = "number" if task.is_regression else "text"
    X, others = second._whole_with(types)
    comparison = compared(
        (old, first.inputs()),
        (new, X),
        encode_columns(task, others[[target]]) if target else None,
        weights_of(others[arguments.weight]) if arguments.weight else None,
        others[exposure] if exposure else None,
    )
    print(json.dumps(comparison.to_dict(), indent=2) if arguments.json else comparison)
