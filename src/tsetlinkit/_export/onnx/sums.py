"""The integer sums of a voter. Clauses come in blocks, which bounds the memory for a row."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.form import Member
from tsetlinkit._export.onnx.graph import Graph, whole
from tsetlinkit._export.onnx.images import patch_outputs, planes
from tsetlinkit._export.onnx.inputs import Inputs
from tsetlinkit._export.onnx.table import Bits, table_bits

_LITERALS_PER_BLOCK = 1 << 14


def sums(graph: Graph, inputs: Inputs, member: Member) -> str:
    """(rows, outputs) of doubles, in which they are exact, and multiply faster than integers."""
    voter = member.voter
    if np.abs(member.sum_range()).max() > 2**52:
        raise InputError("The votes of this model are too large for ONNX. Export it to C.")
    n_rows = graph("Shape", inputs.first, end=1)
    shape = graph("Concat", whole(1), n_rows, axis=0)
    total = graph("Expand", voter.bias.astype(np.float64)[:, None], shape)
    votes = voter.matrix()
    for clauses, outputs in _blocks(graph, inputs, member) if len(voter.literals) else ():
        weights = graph.compact(votes[clauses].toarray().T, np.float64)
        # Not MatMul, which ONNX Runtime 1.20 fuses into an operator that takes no doubles.
        total = graph("Gemm", weights, graph.cast(outputs, np.float64), total)
    return graph("Transpose", graph.checked(total))


def _blocks(graph: Graph, inputs: Inputs, member: Member) -> Iterator[tuple[NDArray[np.intp], str]]:
    """Clauses and their outputs, (clauses, rows)."""
    voter, image = member.voter, member.image
    pixel_bits = planes(graph, inputs.array, image) if image and inputs.array else None
    if pixel_bits and voter.matching.patches:
        yield from patch_outputs(graph, pixel_bits, voter, voter.matching.patches)
        return
    negated, bits = np.divmod(voter.literals.items, member.n_bits)
    wanted, places = np.unique(bits, return_inverse=True)
    if pixel_bits:
        true = graph("Gather", graph("Transpose", graph("Flatten", pixel_bits)), wanted)
        found = Bits(true, graph("Not", true))
    else:
        found = table_bits(graph, inputs, member.columns, wanted)
    # Last comes a line that never fails, with which shorter clauses are filled up.
    first = graph("Gather", found.true, whole(0))
    literals = graph("Concat", *found, graph("Or", first, np.bool_(True)), axis=0)
    failures = graph.cast(graph("Not", literals), np.uint8)
    lines = np.append(places + negated * len(wanted), 2 * len(wanted))
    starts, lengths = voter.literals.starts, np.diff(voter.literals.starts)
    for clauses in _by_length(lengths):
        steps = np.arange(lengths[clauses].max())[:, None]
        indices = lines[np.where(steps < lengths[clauses], starts[clauses] + steps, -1)]
        failed = graph("Gather", failures, graph.compact(indices, np.int32))
        yield clauses, _outputs(graph, failed, voter.matching.tolerance)


def _outputs(graph: Graph, failed: str, tolerance: int | None) -> str:
    if tolerance is None:
        return graph("Not", graph.cast(graph("ReduceMax", failed, whole(0), keepdims=0), bool))
    n_failed = graph("ReduceSum", graph.cast(failed, np.int32), whole(0), keepdims=0)
    return graph("Max", graph("Sub", np.int32(tolerance), n_failed), np.int32(0))


def _by_length(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.intp]]:
    """Groups of clauses of which none is less than half as long as the first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        block = order[: max(1, _LITERALS_PER_BLOCK // longest)]
        block = block[2 * lengths[block] >= longest]
        order = order[len(block) :]
        yield block
