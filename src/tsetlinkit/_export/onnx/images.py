"""The planes of images, and clauses that slide over them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._booleanize.channels import RADIUS, neighbour_weights
from tsetlinkit._export.cuts import cuts
from tsetlinkit._export.onnx.graph import Graph, whole
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.images import Image, Patches

_CELLS_PER_BLOCK = 1 << 15
"""Clauses times positions that one convolution gives for each row."""


def planes(graph: Graph, pixels: str, image: Image) -> str:
    """Booleans of (rows, height, width, planes). A signal has the height 1."""
    pixels = graph("Reshape", pixels, whole(-1, *(1, *image.extent)[-3:]))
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


def patch_outputs(
    graph: Graph, bits: str, voter: Clauses, patches: Patches
) -> Iterator[tuple[NDArray[np.intp], str]]:
    """Blocks of clauses and their outputs, (clauses, rows).

    A kernel has 1 for a literal and -1 for a negated one, so only a match reaches the number of
    the first kind. Small whole numbers are exact in float32.
    """
    bits = graph.cast(graph("Transpose", bits, perm=[0, 3, 1, 2]), np.float32)
    n_rows, n_columns = patches.positions
    window = patches.window_height, patches.window_width, patches.planes
    step = max(1, _CELLS_PER_BLOCK // (n_rows * n_columns))
    for first in range(0, len(voter.literals), step):
        clauses = np.arange(first, min(first + step, len(voter.literals)))
        literals = voter.literals.take(clauses)
        included = np.zeros((len(clauses), 2 * patches.n_bits), dtype=np.int8)
        included[literals.owners(), literals.items] = 1
        sides = included.reshape(len(clauses), 2, -1)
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
        yield clauses, graph("Transpose", graph("Greater", best, np.float32(-0.5)))


def _barred(included: NDArray[np.int8]) -> NDArray[np.int64]:
    """(clauses, places): whether a literal on the position, (clauses, 2, bits), is false there."""
    beyond = np.arange(included.shape[2] + 1) > np.arange(included.shape[2])[:, None]
    truths = included.astype(bool)
    barred: NDArray[np.bool_] = truths[:, 0] @ ~beyond | truths[:, 1] @ beyond
    return barred.astype(np.int64)
