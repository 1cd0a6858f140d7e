"""From a table or its bits to the search's rows, and from its rules back to clauses on bits.

Of a wide sparse matrix, only the most promising columns are searched.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import (
    AnyBits,
    Bits,
    Floats,
    SparseBits,
    Words,
    empty_words,
    pack,
    unpack,
)
from tsetlinkit._booleanize.categories import matches
from tsetlinkit._booleanize.encoding import EncodingPlan, values_of
from tsetlinkit._booleanize.inputs import Table, row_chunks
from tsetlinkit._model.clauses import Clause
from tsetlinkit._model.columns import Column, bit_columns, by_input, first_bits
from tsetlinkit._model.line_terms import LineTerm, line_between
from tsetlinkit._rule_search.objective import WeightedLoss
from tsetlinkit._rule_search.problem import Conjunction, Features, RuleTerm
from tsetlinkit._rule_search.space import RuleSpace

_KEPT_CATEGORIES = 64
"""Beside those that the rules name."""
MOST_COLUMNS = 2000
_COMMON_FRACTION = 0.25
"""Of the places. A column that says nothing alone, as in an XOR, matters only if it is common."""
_PRIOR_ROWS = 1.0


def encode_table(features: Features, table: Table) -> tuple[Floats, Words]:
    """The values and the flags of a table."""
    wanted = features.flag_bits if features.n_flags else np.zeros(1, dtype=np.intp)
    plan = EncodingPlan(tuple(features.columns), wanted)
    bits = plan.encode(table).packed()  # encoding also checks every cell
    if sparse.issparse(table.matrix) and features.n_valued:
        table = replace(table, matrix=table.matrix.tocsc())  # read by column from here on
    values = np.empty((features.n_valued, table.shape[0]))
    places = {(features.names[at], features.column(at).part): at for at in range(len(values))}
    names = {name for name, _ in places}
    for at, (name, parts) in enumerate(by_input(features.columns).items()):
        if name in names:
            for column, own in zip(parts, values_of(parts, table.column(at)), strict=True):
                if (name, column.part) in places:
                    values[places[name, column.part]] = own
    return _with_order_kept(features, values), bits.true[:, : -(-features.n_flags // 64)]


def encode_bits(features: Features, bits: Bits) -> tuple[Floats, Words]:
    """Likewise. A number is known only as far as its thresholds tell."""
    if features.n_flags == bits.n_bits:
        return np.empty((0, len(bits))), bits.true
    values = np.empty((features.n_valued, len(bits)))
    flags, firsts = empty_words(len(bits), features.n_flags), first_bits(features.columns)
    for rows in row_chunks(len(bits), bits.n_bits):
        true = unpack(bits.true[rows], bits.n_bits)
        unknown = None if bits.unknown is None else unpack(bits.unknown[rows], bits.n_bits)
        flags[rows] = pack(true[:, features.flag_bits])
        for at, cuts in enumerate(features.cuts):
            column, first = features.column(at), firsts[features.column_of[at]]
            own = true[:, first : first + column.n_value_bits]
            if column.kind == "category":
                values[at, rows] = own.argmax(axis=1)
            else:
                tops = np.append(features.rounded(at, cuts), np.finfo(float).max)
                values[at, rows] = tops[own.sum(axis=1)]
            if unknown is not None:
                values[at, rows][unknown[:, first]] = np.nan
    return _with_order_kept(features, values), flags


def _with_order_kept(features: Features, values: Floats) -> Floats:
    """A category that the order lacks has no place in it."""
    for at, own in enumerate(values):
        if features.column(at).ordered:
            own[own > len(features.cuts[at])] = np.nan
    return values


def columns_for(
    space: RuleSpace, rules: Sequence[Conjunction], *, trim: bool
) -> tuple[Column, ...]:
    """With the thresholds that were moved. `trim` leaves out rare categories that no rule names,
    since a clause lists a set by denying all others."""
    features, columns = space.features, list(space.features.columns)
    terms: dict[int, list[RuleTerm]] = {}
    for term in (term for rule in rules for term in rule):
        terms.setdefault(term.feature, []).append(term)
    for at in range(features.n_valued):
        column, own = features.column(at), terms.get(at, [])
        if features.is_movable[at]:
            bounds = {end for term in own for end in (term.low, term.high) if math.isfinite(end)}
            column = replace(column, thresholds=tuple(sorted({*column.thresholds, *bounds})))
        elif (
            trim
            and features.is_set[at]
            and len(names := column.named_categories) > _KEPT_CATEGORIES
        ):
            common = np.argsort(-space.cell_weights(at)[:-1], kind="stable")[:_KEPT_CATEGORIES]
            kept = [names[k] for k in sorted({*common.tolist()}.union(*(t.listed for t in own)))]
            if dropped := set(names).difference(kept):
                column = replace(
                    column,
                    categories=(*kept, None),
                    has_other_categories=True,
                    case_matters=column.case_matters or bool(matches(dropped, kept)),
                )
        columns[features.column_of[at]] = column
    return tuple(columns)


def clauses_of(
    features: Features, rules: Sequence[Conjunction], columns: Sequence[Column]
) -> list[Clause]:
    """On the bits of `columns`, which are the features' own or those of `columns_for`."""
    firsts = first_bits(columns)

    def literals(term: RuleTerm) -> Iterator[int]:
        column = columns[at := features.column_of[term.feature]]
        for bit, negated in _bits(features, term, column):
            yield firsts[at] + bit + negated * firsts[-1]

    return [tuple(sorted(one for term in rule for one in literals(term))) for rule in rules]


def _bits(features: Features, term: RuleTerm, column: Column) -> list[tuple[int, bool]]:
    if features.is_missing_flag[term.feature]:
        return [(column.n_value_bits, term.high == 0)]
    if column.kind != "category":
        cuts = column.thresholds if term.feature < features.n_valued and column.thresholds else (0,)
        ends = (term.low, False), (term.high, True)
        return [(cuts.index(end), negated) for end, negated in ends if math.isfinite(end)]
    names = features.column(term.feature).named_categories
    listed = {names[at] for at in term.listed} or {
        name for at, name in enumerate(names) if term.low < at <= term.high
    }
    if len(listed) == 1 and not term.negated:
        return [(column.categories.index(listed.pop()), False)]
    return [
        (at, True) for at, name in enumerate(column.categories) if (name in listed) == term.negated
    ]


def line_term(space: RuleSpace, term: RuleTerm, rises: Floats) -> LineTerm:
    """`rises` are what the line adds from end to end."""
    line = space.constraints.given_lines.get(term[:3]) or line_between(
        term.low, term.high, whole=space.lines.bodies[term.feature].is_whole
    )
    assert line
    return LineTerm(space.features.names[term.feature], line, rises / line.n_steps, term.fraction)


def frequencies_on_bits(space: RuleSpace, columns: Sequence[Column]) -> NDArray[np.float64]:
    """How often each bit of `columns` is true, and then each negation."""
    features, firsts = space.features, first_bits(columns)
    weights = space.weights / space.weights[-1]
    true, known = np.zeros(firsts[-1]), np.ones(firsts[-1])
    flags = np.arange(features.n_valued, len(features))
    starts, owners = np.array(firsts), features.column_of[flags]
    bits = np.where(features.is_missing_flag[flags], starts[owners + 1] - 1, starts[owners])
    true[bits] = weights[features.first_cells[flags]]
    known[bits] = 1 - weights[features.missing_cells[flags]]
    for at, cuts in enumerate(features.cuts):
        column, first = columns[features.column_of[at]], firsts[features.column_of[at]]
        own = space.cell_weights(at) / space.weights[-1]
        span = slice(first, first + column.n_value_bits)
        known[span] = own.sum()
        if column.kind == "category":
            by_name = dict(zip(features.column(at).named_categories, own.tolist(), strict=False))
            named = [by_name[name] for name in column.named_categories]
            true[span] = [*named, own.sum() - sum(named)]
        else:
            true[span] = own.sum() - np.interp(column.thresholds or (0,), cuts, np.cumsum(own)[:-1])
    return np.concatenate([true, known - true]).clip(0, 1)


def promising(
    bits: AnyBits, loss: WeightedLoss, columns: Sequence[Column]
) -> NDArray[np.intp] | None:
    """The columns to search, if not all. Those of numbers always are."""
    if not isinstance(bits, SparseBits) or len(columns) <= MOST_COLUMNS:
        return None
    is_number = np.array([column.kind == "number" for column in columns])
    owners = bit_columns(columns)
    found = _promising(bits, loss, np.flatnonzero(~is_number[owners]))
    return np.union1d(owners[found], np.flatnonzero(is_number))


def bits_of(kept: NDArray[np.intp], columns: Sequence[Column]) -> NDArray[np.intp]:
    """Those of the kept columns."""
    firsts = first_bits(columns)
    return np.concatenate([np.arange(firsts[at], firsts[at + 1]) for at in kept.tolist()])


def _promising(bits: SparseBits, loss: WeightedLoss, among: NDArray[np.intp]) -> NDArray[np.intp]:
    """The commonest bits, and those that alone would lower the squared error most."""
    by_column = bits.ones.incidence(bits.n_bits, np.int8).T
    mass = by_column @ loss.weights
    spread = mass * (1 - mass / loss.weights.sum())
    residuals = loss.weights * (loss.targets - loss.means()[:, None])
    # Each output in units of its own variance, so that a rare class keeps its columns.
    variances = np.maximum(np.mean(residuals**2, axis=1), np.finfo(float).tiny)
    gains = np.zeros(bits.n_bits)
    for residual, variance in zip(residuals, variances, strict=True):
        gains += (by_column @ residual) ** 2 / variance / (spread + _PRIOR_ROWS)
    gains = gains[among]
    commonest = np.argsort(-spread[among], kind="stable")[: int(_COMMON_FRACTION * MOST_COLUMNS)]
    gains[commonest] = np.inf
    return among[np.argsort(-gains, kind="stable")[:MOST_COLUMNS]]
