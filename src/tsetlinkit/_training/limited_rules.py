"""A model of a few rules, from rows in memory, in a scan or at sites."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tsetlinkit._base.bits import Floats, Words
from tsetlinkit._base.errors import InputError, OutlierWarning, warn
from tsetlinkit._base.partitions import Sums
from tsetlinkit._booleanize.booleanizer import Booleanizer, Encoder
from tsetlinkit._booleanize.inputs import Table, as_table
from tsetlinkit._data.targets import class_factors
from tsetlinkit._estimators.parameters import seed_of
from tsetlinkit._model.columns import first_bits, number_text
from tsetlinkit._model.losses import LOSSES
from tsetlinkit._model.measurements import Support
from tsetlinkit._model.target import Target
from tsetlinkit._rule_search import encoding as coding
from tsetlinkit._rule_search.encoding import bits_of, screened
from tsetlinkit._rule_search.fit import FoundRules, RuleSearch, stability_of
from tsetlinkit._rule_search.objective import Objective
from tsetlinkit._rule_search.problem import (
    BinnedData,
    BinnedRows,
    Conjunction,
    Features,
    one_thread,
)
from tsetlinkit._rule_search.selection import MOST_RULES
from tsetlinkit._rule_search.space import LONGEST, Constraints, RuleSpace
from tsetlinkit._rule_search.weights import Clause, WeightedClauses, fitted_rules, rounding_unit
from tsetlinkit._training.row_weights import Reading
from tsetlinkit._training.rule_setup import RuleFit, directions_of, groups_of, n_outputs_of


@dataclass(frozen=True)
class Coder:
    """All that turns a table into the search's rows. It can be pickled, and so sent to them."""

    booleanizer: Encoder
    features: Features
    reading: Reading
    owner: str
    kept: NDArray[np.intp] | None = None
    """The columns of a wide sparse matrix that the features are, if not all."""

    @classmethod
    def of(
        cls,
        model: Any,
        booleanizer: Encoder,
        reading: Reading,
        kept: NDArray[np.intp] | None = None,
    ) -> Self:
        every = booleanizer._columns
        columns = every if kept is None else [every[at] for at in kept.tolist()]
        features = Features(columns, _movable(model.booleanizer, booleanizer))
        return cls(booleanizer, features, reading, type(model).__name__, kept)

    def coded(self, table: Table) -> tuple[Floats, Words]:
        booleanizer = self.booleanizer
        if not isinstance(booleanizer, Booleanizer):
            return coding.encode_bits(
                self.features, screened(booleanizer._encode(table, self.owner), None)
            )
        booleanizer._check(table, self.owner)
        if self.kept is not None:
            table = as_table(table.matrix[:, self.kept])
        return coding.encode_table(self.features, table)

    def rows(self, table: Table, truth: NDArray[Any], weights: Floats) -> list[BinnedRows]:
        rows = BinnedRows.of(
            self.features, *self.coded(table), [truth, *self.reading.parted(weights)]
        )
        return list(rows.distinct())


def _movable(given: Encoder | None, booleanizer: Encoder) -> set[str]:
    """The columns whose thresholds the user left open."""
    if not isinstance(booleanizer, Booleanizer) or booleanizer.n_thresholds:
        return set()
    if given is not None and given.__sklearn_is_fitted__():
        return set()
    return set(booleanizer._names).difference(map(str, booleanizer.thresholds or ()))


def constraints_of(model: Any, coder: Coder, n_outputs: int) -> Constraints:
    columns = coder.booleanizer._columns
    directions = directions_of(model.monotonic_cst, columns, n_outputs)
    longest = min(model.max_conditions or LONGEST, LONGEST)
    return Constraints(
        int(model.max_rules or MOST_RULES),
        int(min(longest, 2) if model.interaction_cst == "pairwise" else longest),
        int(model.min_samples_leaf),
        directions if coder.kept is None else [directions[at] for at in coder.kept],
        groups_of(model.interaction_cst, coder.booleanizer._names),
    )


def fit_limited(model: Any, coder: Coder, data: BinnedData, target: Target) -> RuleFit:
    """`model` has the parameters, and `target` the classes and the name."""
    seed, limits = seed_of(model.random_state), constraints_of(model, coder, n_outputs_of(target))
    bar = tqdm(
        desc="Finding rules",
        unit="rule",
        total=limits.max_rules,
        disable=not model.verbose,
        leave=False,
    )
    with one_thread(), bar:
        finder = RuleSearch(data, coder.features, limits, _objective(model, coder, data, target))
        found = finder.found(report=lambda n_rules: bar.update(n_rules - bar.n))
        _warn(finder, found, target)
        target = replace(target, scale=found.objective.scale, offset=found.objective.offset)
        sums = found.fit.sums
        residual = math.sqrt(2 * sums.loss / sums.weight) if target.classes is None else None
        unit = rounding_unit(
            found.fit.model.weights[1:], target.task, target.scale, residual, fine=False
        )
        final = finder.rounded(found, unit / target.scale)
        stability = None
        if model.n_resamples:
            stability = stability_of(finder, found, final, seed, model.n_resamples)
        rules = final.rules[1:]
        counts, masses, totals = finder.data.total(partial(_support, found.objective, rules))
    booleanizer, clauses, shares = _on_bits(model.booleanizer, coder, found.space, rules)
    state = fitted_rules(
        WeightedClauses(clauses, final.weights[1:], final.weights[0]),
        target.task,
        booleanizer._inputs,
        scale=target.scale,
        offset=target.offset,
        unit=unit,
        literal_frequencies=shares,
        support=Support(
            counts.astype(np.int64), totals, None if coder.reading.are_counts else masses
        ),
        if_missing=[_shares_by_input(coder.features, rule) for rule in rules],
        stability=stability,
    )
    return RuleFit(booleanizer, replace(state, seed=seed), found.outliers)


def _on_bits(
    given: Encoder | None, coder: Coder, space: RuleSpace, rules: Sequence[Conjunction]
) -> tuple[Encoder, list[Clause], Floats]:
    """The booleanizer that the rules need, their clauses, and how often each literal is true."""
    booleanizer, is_ours = coder.booleanizer, given is None or not given.__sklearn_is_fitted__()
    trim = is_ours and not getattr(booleanizer, "max_categories", None)
    columns = coding.columns_for(space, rules, trim=trim)
    clauses = coding.clauses_of(coder.features, rules, columns)
    shares = coding.literal_frequencies(space, columns)
    if coder.kept is not None:
        searched = dict(zip(coder.kept.tolist(), columns, strict=True))
        columns = tuple(searched.get(at, old) for at, old in enumerate(booleanizer._columns))
        bits, n_bits = bits_of(coder.kept, columns), first_bits(columns)[-1]
        literals, every = np.concatenate([bits, bits + n_bits]), np.repeat([0.0, 1.0], n_bits)
        every[literals] = shares
        clauses, shares = [tuple(literals[list(one)].tolist()) for one in clauses], every
    if isinstance(booleanizer, Booleanizer):
        booleanizer = copy(booleanizer)._adopt(columns, named=bool(booleanizer._trained_names))
    return booleanizer, clauses, shares


def _objective(model: Any, coder: Coder, data: BinnedData, target: Target) -> Objective:
    n_classes = 0 if target.classes is None else len(target.classes)
    totals, n_rows = data.total(partial(_class_totals, n_classes))
    if not np.isfinite(totals.sum()):
        raise InputError("The weights add up to infinity. Scale them down.")
    factors = np.ones(1)
    if target.classes is not None:
        factors = class_factors(model.class_weight, target.classes, totals)
    factors = factors / factors.max() * (n_rows / totals.sum())
    loss = LOSSES[target.task.default_loss]
    return Objective(target.task, loss, factors, heaviest=coder.reading.heaviest)


def _class_totals(n_classes: int, rows: BinnedRows) -> Sums:
    classes = rows.y.astype(np.intp) if n_classes else np.zeros(len(rows), dtype=np.intp)
    return Sums([np.bincount(classes, rows.counts * rows.weights, n_classes), rows.counts.sum()])


def _support(objective: Objective, rules: Sequence[Conjunction], rows: BinnedRows) -> Sums:
    """The rows on which each rule holds in full, and last all rows."""
    holds, counts = rows.outputs([*rules, ()]) == 1, objective.weights(rows)[0]
    masses, outcomes = counts * rows.weights, objective.task.outcomes(rows.y)
    return Sums([holds @ counts, holds @ masses, (outcomes * masses) @ holds.T])


def _shares_by_input(features: Features, rule: Conjunction) -> dict[str, float]:
    """The parts of a date are missing together."""
    shares: dict[str, float] = {}
    for term in rule:
        name = features.names[term.feature]
        shares[name] = round(shares.get(name, 1.0) * term.fraction, 12)
    return shares


def _warn(finder: RuleSearch, found: FoundRules, target: Target) -> None:
    name = target.name or "y"
    if values := found.outliers:
        what, rows = ("an outlier", "that row") if len(values) == 1 else ("outliers", "those rows")
        warn(
            f"{name} has {what} that no rule explains: {', '.join(map(number_text, values))}. The "
            f"fit leaves {rows} out. If such values are real, consider the logarithm of {name}.",
            OutlierWarning,
        )
    if target.classes is not None:
        name = f"the chance of {name} = {target.classes.tolist()[-1]!r}"
    for column, direction in finder.resisted(found).items():
        may, does = ("raise", "lowers") if direction > 0 else ("lower", "raises")
        warn(
            f"By monotonic_cst, {column!r} may only {may} {name}, but the data run the other way: "
            f"it {does} it. No rule uses the column. Check the direction."
        )
