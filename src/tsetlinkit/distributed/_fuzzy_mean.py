"""The mean of models with fuzzy clauses: all their clauses, each with its exact output.

The united columns have one fill each, and the sites had their own. So on an empty cell, a clause
may now have more or fewer false literals. Copies of `is missing`, or of its negation, make that up.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.bits import Floats, RaggedArray
from tsetlinkit._base.limits import MAX_VOTE, check_limit
from tsetlinkit._booleanize.fitting import translated
from tsetlinkit._model.clauses import MAX_TOLERANCE, Clauses, power_below
from tsetlinkit._model.columns import Column, first_bits, literal_inputs
from tsetlinkit._model.images import Image
from tsetlinkit._model.missing_values import renumbering
from tsetlinkit._model.model import Model

_FINER = 100
"""The votes of the mean to one of a site."""
_ROOM = 100
"""In a vote, for exports that add those of equal clauses."""

Columns = tuple[Column, ...]


def fuzzy_mean(models: Sequence[Model], fractions: Floats, inputs: Columns | Image) -> Model:
    """`inputs` unite theirs."""
    literals = RaggedArray.concatenated([model.clauses.literals for model in models])
    tolerances = np.concatenate([model.clauses.max_outputs for model in models])
    if not isinstance(inputs, Image) and any(model.columns != inputs for model in models):
        inputs, literals, added = _on_united_bits(models, inputs)
        tolerances = tolerances + added
        hint = "Fit the sites' models with fewer thresholds."
        check_limit(tolerances.max(initial=0), MAX_TOLERANCE, "literals that may fail", hint)
    units = fractions * [model.score_scale for model in models]
    pairs = list(zip(units, (model.clauses for model in models), strict=True))
    weights = np.concatenate([unit * clauses.matrix().toarray() for unit, clauses in pairs])
    bias = np.sum([unit * clauses.bias for unit, clauses in pairs], axis=0)
    first, offset = models[0], float(fractions @ [model.score_offset for model in models])
    if first.task.is_regression:
        bias, offset = np.zeros(1), offset + float(bias[0])
    largest = max(abs(weights).max(initial=0), abs(bias).max())
    unit = power_below(max(units.min() / _FINER, 10 * _ROOM * largest / MAX_VOTE))
    votes = np.round(weights / unit)
    clauses = replace(Clauses.without_votes(literals), tolerances=tolerances.astype(np.int32))
    clauses = clauses.with_votes(votes, np.round(bias / unit))
    return Model(
        task=first.task,
        inputs=inputs,
        rule_clauses=clauses.take(np.flatnonzero(votes.any(axis=1))),
        score_scale=unit,
        score_offset=offset,
        seed=first.seed,
    )


def _on_united_bits(
    models: Sequence[Model], union: Columns
) -> tuple[Columns, RaggedArray, NDArray[np.int64]]:
    """With the bits `is missing` that it takes; all the literals; what each tolerance gains."""
    lists, shortfalls = zip(*(_translated(model, union) for model in models), strict=True)
    literals, shortfall = RaggedArray.concatenated(lists), sparse.vstack(shortfalls).tocoo()
    names = list(dict.fromkeys(column.name for column in union))
    columns = _with_missing_bits(union, {names[at] for at in np.unique(shortfall.col).tolist()})
    firsts = first_bits(columns)
    ends = {one.name: end for one, end in zip(columns, firsts[1:], strict=True) if one.has_missing}
    missing_bits = np.array([ends.get(name, 0) - 1 for name in names])
    # `is not missing` fails on the empty cell. `is missing` fails on all others, which is allowed.
    copies = abs(shortfall.data)
    more = np.repeat(missing_bits[shortfall.col] + firsts[-1] * (shortfall.data > 0), copies)
    added = np.bincount(shortfall.row, copies * (shortfall.data < 0), len(literals))
    owners = np.concatenate([literals.owners(), np.repeat(shortfall.row, copies)])
    items = np.concatenate([renumbering(union, columns)[literals.items], more])
    lengths = np.bincount(owners, minlength=len(literals))
    literals = RaggedArray.of(lengths, items[np.lexsort([items, owners])])
    return columns, literals, added.astype(np.int64)


def _translated(model: Model, union: Columns) -> tuple[RaggedArray, sparse.csr_array]:
    """Its literals on those bits; and by clause and input, how many fewer an empty cell fails."""
    own = model.clauses.literals
    used, places = np.unique(own.items, return_inverse=True)
    meanings = RaggedArray.joined(translated(used[:, None].tolist(), model.columns, union))
    failing = np.bincount(meanings.owners(), _false_if_empty(union)[meanings.items], len(used))
    fewer = _false_if_empty(model.columns)[used] - failing.astype(np.int64)
    entries = fewer[places], (own.owners(), literal_inputs(model.columns)[own.items])
    shortfall = sparse.csr_array(entries, shape=(len(own), len(model.input_names)))
    shortfall.eliminate_zeros()
    each = meanings.take(places)
    return RaggedArray(each.starts[own.starts], each.items), shortfall


def _false_if_empty(columns: Columns) -> NDArray[np.int64]:
    """1 for each such literal. Words count as unknown, which is the same in every model."""
    firsts = first_bits(columns)
    false = np.ones((2, firsts[-1]), dtype=np.int64)
    for column, first in zip(columns, firsts, strict=False):
        end = first + column.n_value_bits
        if column.fill is not None:
            false[:, first:end] = ~column.filled_bits, column.filled_bits
        if column.has_missing:
            false[0, end] = 0
    return false.ravel()


def _with_missing_bits(columns: Columns, names: set[str]) -> Columns:
    return tuple(
        replace(column, has_missing=True, missing_is_new=True)
        if column.name in names
        and not column.has_missing
        and (not at or columns[at - 1].name != column.name)
        else column
        for at, column in enumerate(columns)
    )
