"""What each port must carry for the user's rows. The outputs come from the Python engine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.table import row_chunks
from tsetlinkit._export.verilog.design import Design

Lines = NDArray[np.bool_]
"""(rows, the lines of a port from the lowest)"""


def vectors_of(design: Design, model: Any, rows: Any) -> dict[str, Lines]:
    bits, target = model._bits(rows), design.target
    chunks = [design.inputs.values(bits.take(at)) for at in row_chunks(len(bits), bits.n_bits)]
    inputs = {port: np.vstack([chunk[port] for chunk in chunks]) for port in chunks[0]}
    sums = model._engine().class_sums(model._fitted.voter, bits)
    if target.classes is None:
        decisions = sums if target.vote_limit is None else sums.clip(0, target.vote_limit)
    elif target.multilabel:
        decisions = target.predictions(sums)
    else:
        decisions = target.class_indices(sums)[:, None]
    outputs = zip(design.outputs.items(), (sums, decisions), strict=True)
    return inputs | {port: _lines(values, fields[0].width) for (port, fields), values in outputs}


def _lines(fields: NDArray[Any], width: int) -> Lines:
    return (fields[:, :, None] >> np.arange(width) & 1).astype(bool).reshape(len(fields), -1)
