"""Models of straight lines alone, and values on which a step could be miscounted."""

import numpy as np
import pandas as pd
from generated_models import Case

from tsetlinkit import Booleanizer, RuleRegressor
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import ROUNDING, Column, Line, first_bits
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Regression

AWKWARD_LINES = (
    Line(-3.2, 27.1, 0.01),
    Line(0.0, 1.0, 1.0),
    Line(-0.7, 0.3, 1e-6),
    Line(1e-30, 9e-30, 1e-33),
    Line(1.7e9, 1.70000031e9, 0.1),
    Line(-4e30, 2e31, 1e27),
)


def near_steps(line, dtype):
    """On and beside the ends, the starts of steps and the decimals midway, and far outside."""
    steps = np.random.default_rng(0).integers(line.n_steps, size=20)
    middles = [float(f"{x:.13g}") for x in line.low + line.step * (steps + 0.5)]
    at = np.array([*line.low + line.step * (steps + 1 - ROUNDING), *middles, line.low, line.high])
    if np.dtype(dtype).kind != "f":
        limits = np.iinfo(dtype)
        near = np.append(at.round()[:, None] + [-1, 0, 1], [limits.min, limits.max])
        return near.clip(limits.min, limits.max).astype(dtype)
    at, most = at.astype(dtype), np.finfo(dtype).max
    near = [at, np.nextafter(at, most), np.nextafter(at, -most), [most, -most, -0.0, np.nan]]
    return np.concatenate(near, dtype=dtype)


def line_case(lines=AWKWARD_LINES, dtype=np.float64):
    """Each line is on a column of its own, and the sums go beyond 32 bits."""
    X = pd.DataFrame({f"c{at}": near_steps(line, dtype) for at, line in enumerate(lines)})
    columns = []
    for name, line in zip(X, lines, strict=True):
        number = Column(name, "number", (0.0,), has_missing=True, missing_is_new=True)
        columns += [number, Column(name, "line", line=line)]
    rules = [[first] for first in first_bits(columns)[1::2]]
    votes = np.array([[(2**31 - 1 >> line.n_digits - 1) - at] for at, line in enumerate(lines)])
    votes[1::3] *= -1
    model = Model(
        task=Regression(),
        inputs=tuple(columns),
        rule_clauses=Clauses.of(rules, votes, np.zeros(1)),
        has_names=True,
        if_missing=tuple({name: 0.25} for name in X),
    )
    booleanizer = Booleanizer()._adopt(model.columns, named=True)
    return Case(RuleRegressor()._adopt(model, booleanizer), X)
