"""Made-up tables whose truth is known: labels from planted rules, or from nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

LABELS = "or", "sum"
NOISE_TASKS = "balanced", "rare", "five classes", "normal", "heavy-tailed"
FLIPPED = 0.1
SUPPORTS = 0.02, 0.30

_KINDS = "normal", "flag", "category", "skewed", "whole"
_GROUP = 3
_MOST_OVERLAP = 0.5
_NEEDED_CONDITION = 0.8
_DECIDING = 0.25
_TRIES = 200


@dataclass(frozen=True)
class PlantedRule:
    conditions: dict[str, str]
    """By column."""
    holds: np.ndarray
    weight: float

    def __str__(self) -> str:
        return f"{self.weight:+.1f} {' AND '.join(self.conditions.values())}"


@dataclass(frozen=True)
class Planted:
    X: pd.DataFrame
    y: np.ndarray
    rules: list[PlantedRule]
    labels: str
    """One of LABELS."""


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    return np.count_nonzero(first & second) / max(1, np.count_nonzero(first | second))


def mixed_columns(rng: np.random.Generator, n_rows: int, n_columns: int) -> pd.DataFrame:
    """Every kind in turn. Each three in a row share a factor, and correlate by 0.3 to 0.8."""
    columns = {}
    for at in range(n_columns):
        if at % _GROUP == 0:
            factor, correlation = rng.normal(size=n_rows), rng.uniform(0.3, 0.8)
        z = correlation**0.5 * factor + (1 - correlation) ** 0.5 * rng.normal(size=n_rows)
        kind = _KINDS[at % len(_KINDS)]
        columns[f"{kind}{at}"] = _column(rng, kind, z)
    return pd.DataFrame(columns, copy=False)


def _column(rng: np.random.Generator, kind: str, z: np.ndarray) -> np.ndarray | pd.Categorical:
    match kind:
        case "normal":
            return (50 + 10 * z).round(2)
        case "skewed":
            return np.exp(5 + z).round(1)
        case "whole":
            return (18 + 70 * ndtr(z)).astype(int)
        case "flag":
            return ndtr(z) < rng.uniform(0.1, 0.6)
    n_levels = rng.integers(3, 13)
    edges = rng.dirichlet(np.full(n_levels, 3)).cumsum()[:-1]
    codes = rng.permutation(n_levels)[np.searchsorted(edges, ndtr(z))]
    return pd.Categorical.from_codes(codes, list("abcdefghijkl"[:n_levels]))


def noise(task: str, n_rows: int, n_columns: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """y owes nothing to X, in which every seventh column has gaps. It is floats for a quantity."""
    rng = np.random.default_rng([NOISE_TASKS.index(task), n_rows, n_columns, seed])
    X = mixed_columns(rng, n_rows, n_columns)
    for name in X.columns[3::7]:
        filled = X[name].astype("boolean") if X[name].dtype == bool else X[name]
        X[name] = filled.mask(rng.random(n_rows) < 0.1)
    rank = rng.permutation(n_rows)
    return X, {
        "balanced": rank % 2,
        "rare": (rank < max(5, 0.02 * n_rows)).astype(int),
        "five classes": np.digitize(rank / n_rows, [0.4, 0.65, 0.85, 0.95]),
        "normal": rng.normal(size=n_rows),
        "heavy-tailed": rng.standard_t(2, n_rows) if seed % 2 else rng.lognormal(0, 1.5, n_rows),
    }[task]


def planted(seed: int) -> Planted:
    """3 to 10 rules of 1 to 3 conditions, on 3,000 to 10,000 rows of 20 to 50 columns.

    The label of an even seed is the OR of the rules, and that of an odd seed the sign of their
    weighted sum and an offset. Then a tenth of the labels are flipped. At least a third of the
    columns are in no rule, though most of those correlate with a column that is.

    A rule that the labels do not show cannot be asked for. So each rule decides the label on a
    quarter of its rows, needs each of its conditions, and overlaps no other by more than half; and
    a rule of one condition has its column to itself.
    """
    rng, labels = np.random.default_rng(seed), LABELS[seed % 2]
    X = mixed_columns(rng, rng.integers(3000, 10_001), rng.integers(20, 51))
    usable = rng.permutation(X.columns)[: 2 * X.shape[1] // 3]
    lengths = rng.integers(1, 4, rng.integers(3, 11))
    while True:
        if labels == "or":
            weights, offset = np.ones(len(lengths)), -0.5
        else:
            signs = np.where(rng.random(len(lengths)) < 1 / 3, -1, 1)
            weights, offset = signs * rng.uniform(1, 3, len(lengths)), -rng.uniform(0.5, 2.5)
        rules: list[PlantedRule] = []
        wanted = list(zip(lengths, weights, strict=True))
        for _ in range(_TRIES):
            if not (rule := _rule(rng, X, usable, *wanted.pop(), rules)):
                break
            rules.append(rule)
            if wanted:
                continue
            votes = np.array([rule.weight * rule.holds for rule in rules])
            score = offset + votes.sum(axis=0)
            decided = ((score - votes > 0) != (score > 0)).sum(axis=1) / (votes != 0).sum(axis=1)
            if decided.min() >= _DECIDING:
                flipped = rng.permutation(len(X)) < FLIPPED * len(X)
                return Planted(X, (score > 0) ^ flipped, rules, labels)
            weak = rules.pop(decided.argmin())
            wanted.append((len(weak.conditions), weak.weight))


def _rule(
    rng: np.random.Generator,
    X: pd.DataFrame,
    usable: np.ndarray,
    length: int,
    weight: float,
    others: list[PlantedRule],
) -> PlantedRule | None:
    """None if the other rules leave no room for it."""
    barred = {
        name for rule in others for name in rule.conditions if 1 in (length, len(rule.conditions))
    }
    free = [name for name in usable if name not in barred]
    for _ in range(_TRIES if len(free) >= length else 0):
        support = np.exp(rng.uniform(*np.log(SUPPORTS)))
        names = rng.choice(free, length, replace=False).tolist()
        shares = support ** rng.dirichlet(np.full(length, 4))
        texts, parts = zip(*map(_condition, [rng] * length, map(X.get, names), shares), strict=True)
        holds = np.all(parts, axis=0)
        without_one = (np.delete(parts, at, axis=0).all(axis=0) for at in range(length))
        if (
            SUPPORTS[0] <= holds.mean() <= SUPPORTS[1]
            and all(jaccard(holds, wider) <= _NEEDED_CONDITION for wider in without_one)
            and all(jaccard(holds, other.holds) <= _MOST_OVERLAP for other in others)
        ):
            return PlantedRule(dict(zip(names, texts, strict=True)), holds, weight)
    return None


def _condition(rng: np.random.Generator, column: pd.Series, share: float) -> tuple[str, np.ndarray]:
    """One that holds on about this share of the rows. Its cut-offs lie on no grid."""
    name, values = column.name, column.to_numpy()
    if column.dtype == bool:
        is_nearer = abs(values.mean() - share) <= abs(1 - values.mean() - share)
        return (name, values) if is_nearer else (f"NOT {name}", ~values)
    if column.dtype == "category":
        levels = column.value_counts(normalize=True, sort=False).sample(frac=1, random_state=rng)
        chosen = sorted(levels.index[: 1 + np.argmin(abs(levels.cumsum().to_numpy() - share))])
        return f"{name} in {{{', '.join(chosen)}}}", column.isin(chosen).to_numpy()
    side = rng.choice(["low", "high", "range"], p=[0.4, 0.4, 0.2])
    start = {"low": 0, "high": 1 - share, "range": rng.uniform(0.2, 0.8) * (1 - share)}[side]
    low, high = np.quantile(values, [start, min(1, start + share)], method="lower")
    if side == "low":
        return f"{name} <= {high}", values <= high
    if side == "high":
        return f"{name} > {low}", values > low
    return f"{low} < {name} <= {high}", (low < values) & (values <= high)
