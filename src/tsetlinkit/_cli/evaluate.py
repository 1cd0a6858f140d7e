"""`tsetlin evaluate`"""

import json
from argparse import Namespace
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import pandas as pd

from tsetlinkit._base import signatures
from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import printable
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._cli.outputs import check_file
from tsetlinkit._data.detection import all_zero
from tsetlinkit._evaluation.rows import sample_of
from tsetlinkit._evaluation.scoring import Scorer
from tsetlinkit._evaluation.segments import Segments
from tsetlinkit._report.evaluation import Evaluation

_JSON = signatures.Signature("an evaluation", rb'\{\n "tsetlinkit": "[^"]*",\n "target": ')


def run(arguments: Namespace) -> None:
    page, file = arguments.report, None if arguments.json == "-" else arguments.json
    check_file(arguments, "--report", page, signatures.VALIDATION)
    check_file(arguments, "--json", file, _JSON)
    if page and file and Path(page).resolve() == Path(file).resolve():
        raise InputError(f"--report and --json both name {page}. Choose another name for one.")
    found = _evaluation(arguments, open_table_model(arguments.model))
    text = json.dumps(found.to_dict(), indent=1)
    if page is not None:
        found.save(page, overwrite=True)  # as checked
    if file is not None:
        write_atomically(file, f"{text}\n".encode())
    print(text if arguments.json == "-" else found)
    if arguments.json != "-" and (written := [path for path in (page, file) if path]):
        print(printable(f"Wrote {' and '.join(written)}."))


def _evaluation(arguments: Namespace, model: Any) -> Evaluation:
    reader, task = ModelReader(arguments, model), model._model.task
    exposure = arguments.exposure or getattr(task, "exposure", None)
    by, chunked = list(dict.fromkeys(arguments.by)), reader.wants_chunks()
    try:
        sample, others = _others(reader, by, exposure, chunked=chunked)
    except InputError as error:
        if arguments.exposure or exposure is None or repr(exposure) not in str(error):
            raise
        raise InputError(
            f"{error} The model was fitted with the exposure {exposure!r}; if this table has "
            "another name for it, give --exposure COLUMN."
        ) from error
    segments = [Segments(name, sample[name]) for name in by]
    scorer = Scorer(model, segments, in_full=bool(arguments.report or arguments.json))
    rest, n_read = next(others), 0
    for X, y, weights in reader.labelled(task, arguments.weight, chunked=chunked):
        while len(rest.columns) and len(rest) < len(y):  # two readings need not be cut alike
            rest = pd.concat([rest, next(others)])
        rows = pd.RangeIndex(n_read, n_read + len(y))  # by which messages name them
        own = {name: cells.iloc[: len(y)].set_axis(rows) for name, cells in rest.items()}
        rest, n_read = rest.iloc[len(y) :], n_read + len(y)
        if task.is_regression:  # its loss may refuse some values
            y = task.encode(pd.Series(y, rows, name=arguments.target or task.name))
        scorer.add(as_table(X), y, weights, own.get(exposure), [own[name] for name in by])
    if not scorer.n_rows and exposure is not None:
        raise InputError(f"No row has both a weight and an exposure {exposure!r} above 0.")
    if not scorer.n_rows:
        raise all_zero(arguments.weight)
    table = "standard input" if arguments.table == "-" else Path(arguments.table).name
    given = {"model": Path(arguments.model).name, "table": table}
    return Evaluation(scorer, given | {"weight": arguments.weight, "exposure": exposure})


def _others(
    reader: ModelReader, by: list[str], exposure: str | None, *, chunked: bool
) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """A sample of the columns beside the model's, and all their rows."""
    types = {} if exposure is None else {exposure: "number"}
    if not (names := list(dict.fromkeys([*by, *types]))):
        return pd.DataFrame(), repeat(pd.DataFrame())
    if not chunked:
        return (frame := reader.read(types, names)), iter([frame])
    scan = reader.scan(types, names)
    return sample_of(scan) if by else pd.DataFrame(scan.names), scan.chunks()
