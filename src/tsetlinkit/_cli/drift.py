"""`tsetlin drift`"""

import json
from argparse import Namespace

from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._evaluation.drift import LIMIT, drift_of
from tsetlinkit._evaluation.rows import sample_of

DRIFTED = 3


def run(arguments: Namespace) -> int:
    model, limit, reference = open_table_model(arguments.model), arguments.fail_above, None
    if arguments.reference is not None:
        reference = _sample(ModelReader(arguments, model.booleanizer_, arguments.reference))
    reader = ModelReader(arguments, model)
    if reader.wants_chunks():
        tables = (table for table, _ in reader.chunks_with({}))
    else:
        tables = (as_table(X) for X in [reader.inputs()])
    found = drift_of(model, tables, reference, LIMIT if limit is None else limit)
    print(json.dumps(found.to_dict(), indent=1) if arguments.json else found)
    return DRIFTED if limit is not None and found.has_drifted else 0


def _sample(reader: ModelReader) -> Table:
    if not reader.wants_chunks():
        return as_table(reader.inputs())
    names = list(reader._types)
    return as_table(sample_of(reader.scan(reader._types, names))[names])
