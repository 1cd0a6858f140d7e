"""From bits or pixels to the sums. Clauses come in blocks, which bounds the memory for a row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._booleanize.channels import RADIUS, neighbour_weights
from tsetlinkit._export.ensemble import cuts, largest_sum, line_rules, other_rules
from tsetlinkit._export.onnx.graph import Graph, whole
from tsetlinkit._export.onnx.inputs import GraphInputs, LiteralTensors, line_steps, table_bits
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.images import Image, Patches
from tsetlinkit._model.model import Model

_LITERALS_PER_BLOCK = 1 << 14
_CELLS_PER_BLOCK = 1 << 15
"""Clauses times positions that one convolution gives for each row."""


def class_sums(graph: Graph, inputs: GraphInputs, model: Model) -> str:
    """(rows, outputs) of doubles, in which they are exact, and multiply faster than integers."""
    clauses = model.clauses
    if largest_sum(clauses) > 2**52:
        raise InputError("The votes of this model are too large for ONNX. Export it to C.")
    n_rows = graph("Shape", inputs.first, end=1)
    shape = graph("Concat", whole(1), n_rows, axis=0)
    total = graph("Expand", clauses.bias.astype(np.float64)[:, None], shape)
    for votes, outputs in _votes(graph, inputs, model):
        weights = graph.compact(votes.T, np.float64)
        # Not MatMul, which ONNX Runtime 1.20 fuses into an operator that takes no doubles.
        total = graph("Gemm", weights, graph.cast(outputs, np.float64), total)
    return graph("Transpose", graph.checked(total))


def _votes(graph: Graph, inputs: GraphInputs, model: Model) -> Iterator[tuple[NDArray[Any], str]]:
    """The votes of some rules, and their outputs, (rules, rows)."""
    rest = other_rules(model)
    votes = rest.clauses.matrix()
    for block, outputs in _blocks(graph, inputs, rest) if len(rest.clauses.literals) else ():
        yield votes[block].toarray(), outputs
    if rules := line_rules(model):
        yield np.array([rule.votes for rule in rules]), line_steps(graph, inputs, model)


def _blocks(
    graph: Graph, inputs: GraphInputs, model: Model
) -> Iterator[tuple[NDArray[np.intp], str]]:
    """Clauses and their outputs, (clauses, rows)."""
    clauses, image = model.clauses, model.image
    pixel_bits = planes(graph, inputs.array, image) if image and inputs.array else None
    if pixel_bits and clauses.patches:
        yield from _patch_outputs(graph, pixel_bits, clauses, clauses.patches)
        return
    negated, bits = np.divmod(clauses.literals.items, model.n_bits)
    wanted, places = np.unique(bits, return_inverse=True)
    if pixel_bits:
        true = graph("Gather", graph("Transpose", graph("Flatten", pixel_bits)), wanted)
        found = LiteralTensors(true, graph("Not", true))
    else:
        found = table_bits(graph, inputs, model.columns, wanted)
    # Last comes a line that never fails, with which shorter clauses are filled up.
    first = graph("Gather", found.true, whole(0))
    literals = graph("Concat", *found, graph("Or", first, np.bool_(True)), axis=0)
    failures = graph.cast(graph("Not", literals), np.uint8)
    lines = np.append(places + negated * len(wanted), [2 * len(wanted)])
    starts, lengths = clauses.literals.starts, np.diff(clauses.literals.starts)
    for block in _by_length(lengths):
        steps = np.arange(lengths[block].max())[:, None]
        indices = lines[np.where(steps < lengths[block], starts[block] + steps, -1)]
        failed = graph("Gather", failures, graph.compact(indices, np.int32))
        yield block, _outputs(graph, failed, clauses, block)


def _outputs(graph: Graph, failed: str, clauses: Clauses, block: NDArray[np.intp]) -> str:
    if clauses.tolerances is None:
        return graph("Not", graph.cast(graph("ReduceMax", failed, whole(0), keepdims=0), bool))
    n_failed = graph("ReduceSum", graph.cast(failed, np.int32), whole(0), keepdims=0)
    common = clauses.common_tolerance
    tolerances = np.int32(common) if common else clauses.tolerances[block, None]
    return graph("Max", graph("Sub", tolerances, n_failed), np.int32(0))


def _by_length(lengths: NDArray[np.int64]) -> Iterator[NDArray[np.intp]]:
    """Groups of clauses of which none is less than half as long as the first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        block = order[: max(1, _LITERALS_PER_BLOCK // longest)]
        block = block[2 * lengths[block] >= longest]
        order = order[len(block) :]
        yield block


def planes(graph: Graph, pixels: str, image: Image) -> str:
    """Booleans of (rows, height, width, planes). A signal has the height 1."""
    pixels = graph("Reshape", pixels, whole(-1, *image.shape))
    found = []
    for at, channel in enumerate(image.channels):
        values = graph("Gather", pixels, whole(at), axis=3)
        if channel.margin is None:
            limits = cuts(channel.thresholds, channel.precision) if channel.thresholds else [0.0]
            found.append(graph("Greater", values, np.array(limits)))
        else:
            limit = graph("Sub", _mean(graph, values, image), np.float64(channel.margin))
            found.append(graph("Greater", values, limit))
    return graph("Concat", *found, axis=3)


def _mean(graph: Graph, values: str, image: Image) -> str:
    """`local_mean`, added up in the same order, so that it rounds alike."""
    weights = neighbour_weights()
    sizes = image.extent[:-1]
    for axis, size in enumerate(sizes, 3 - len(sizes)):
        total = graph("Mul", values, weights[0])
        for step in range(RADIUS, 0, -1):
            places = ((np.arange(size) + shift).clip(0, size - 1) for shift in (-step, step))
            pair = graph("Add", *(graph("Gather", values, at, axis=axis) for at in places))
            total = graph("Add", total, graph("Mul", pair, weights[step]))
        values = total
    return values


def _patch_outputs(
    graph: Graph, bits: str, clauses: Clauses, patches: Patches
) -> Iterator[tuple[NDArray[np.intp], str]]:
    """Blocks of clauses and their outputs, (clauses, rows).

    A kernel has 1 for a literal and -1 for a negated one, so only a match reaches the number of
    the first kind. Small whole numbers are exact in float32.
    """
    bits = graph.cast(graph("Transpose", bits, perm=[0, 3, 1, 2]), np.float32)
    n_rows, n_columns = patches.positions
    window = patches.window_height, patches.window_width, patches.planes
    step = max(1, _CELLS_PER_BLOCK // (n_rows * n_columns))
    for first in range(0, len(clauses.literals), step):
        block = np.arange(first, min(first + step, len(clauses.literals)))
        literals = clauses.literals.take(block)
        included = np.zeros((len(block), 2 * patches.n_bits), dtype=np.int8)
        included[literals.owners(), literals.items] = 1
        sides = included.reshape(len(block), 2, -1)
        by_row, by_column, pixels = np.split(sides, [n_rows - 1, patches.n_position_bits], axis=2)
        kernels = (pixels[:, 0] - pixels[:, 1]).reshape(-1, *window).transpose(0, 3, 1, 2)
        counts = graph("Conv", bits, graph.compact(kernels, np.float32))
        needed = pixels[:, 0].sum(axis=1)[:, None, None]
        # A corner in a barred row or column loses one, so that it cannot match.
        counts = graph("Sub", counts, graph.compact(_barred(by_column)[:, None], np.float32))
        counts = graph("ReduceMax", counts, whole(3))
        counts = graph(
            "Sub", counts, graph.compact(_barred(by_row)[..., None] + needed, np.float32)
        )
        best = graph("ReduceMax", counts, whole(2, 3), keepdims=0)
        yield block, graph("Transpose", graph("Greater", best, np.float32(-0.5)))


def _barred(included: NDArray[np.int8]) -> NDArray[np.int64]:
    """(clauses, places): whether a literal on the position, (clauses, 2, bits), is false there."""
    beyond = np.arange(included.shape[2] + 1) > np.arange(included.shape[2])[:, None]
    truths = included.astype(bool)
    barred: NDArray[np.bool_] = truths[:, 0] @ ~beyond | truths[:, 1] @ beyond
    return barred.astype(np.int64)
