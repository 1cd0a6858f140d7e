"""Small problems for guided machines, with rates so high that every part of the rule acts."""

from dataclasses import replace

import numpy as np

from tsetlinkit._base.bits import RaggedArray
from tsetlinkit._engines.guided import GuidedMachines, GuidedParameters, GuidedRows, Thermometers

PARAMETERS = GuidedParameters("identity", 0.3, 0.1, 150.0, 400, 90.0, 2, 700.0, 16, 2.5, 0.5, 12)


def problem(link="identity", n_outputs=1, n_clauses=64, sizes=(9, 1, 1, 30, 3), monotone=False):
    rng, n_rows = np.random.default_rng(n_outputs + n_clauses), 50
    sizes = np.array(sizes, dtype=int)
    firsts = np.cumsum(sizes) - sizes
    directions = rng.integers(-1, 2, len(sizes)) * monotone
    thermometers = Thermometers(
        np.isin(np.arange(sizes.sum()), firsts),
        np.repeat(rng.integers(4, size=len(sizes)), sizes).astype(np.uint8),
        np.repeat(directions, sizes).astype(np.int8),
    )
    levels = rng.integers(sizes + 1, size=(n_rows, len(sizes)))
    cells = RaggedArray.joined([(firsts + row - 1)[row > 0] for row in levels])
    scores = (levels / sizes - 0.5) @ rng.normal(size=(len(sizes), n_outputs)) * 3
    targets = {
        "identity": scores,
        "quantile": scores,
        "log": np.exp(scores) * (rng.random(scores.shape) < 0.7),
        "logit": scores > 0,
        "softmax": scores == scores.max(axis=1, keepdims=True),
    }[link]
    visits = rng.choice([0, 0.5, 1, 1, 2.25], n_rows).astype(np.float32)
    factors, held_out = np.linspace(0.2, 1, n_rows, dtype=np.float32), [[], [3, 7]]
    rows = GuidedRows(
        cells, targets.astype(np.float32), visits, factors, RaggedArray.joined(held_out)
    )
    machines = GuidedMachines.blank(
        np.array([5, 6], dtype=np.uint64),
        rng.integers(1, 20, (2, n_clauses), dtype=np.int16),
        rng.integers(-1, 2, (2, n_clauses), dtype=np.int8) * monotone,
        len(thermometers),
        np.linspace(-4, 4, n_outputs) if n_outputs > 1 else np.zeros(1),
        0.2,
    )
    loss = {"quantile": 0.8} if link == "quantile" else {"link": link, "power": 1.4}
    return machines, thermometers, replace(PARAMETERS, **loss), rows
