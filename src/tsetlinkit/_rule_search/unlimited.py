"""From a dataset to the unlimited model, whose rules `ensemble` finds on rows in memory."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import SampleWarning, warn
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS
from tsetlinkit._data.batches import Batch
from tsetlinkit._data.dataset import LocalDataset
from tsetlinkit._data.on_disk import FileRows
from tsetlinkit._data.support import (
    count_support,
    literal_counts,
    literal_frequencies,
    summed_support,
)
from tsetlinkit._engines.base import get_engine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.losses import Loss
from tsetlinkit._model.task import Task
from tsetlinkit._rule_search.encoding import bits_of, promising, screened
from tsetlinkit._rule_search.ensemble import BoostingProblem, many_rules, sampling_rates
from tsetlinkit._rule_search.learner import (
    RuleFit,
    RuleSettings,
    directions_of,
    rule_booleanizer,
    weighted_loss,
)
from tsetlinkit._rule_search.selection import FeatureIndex
from tsetlinkit._rule_search.weights import fitted_rules, rounding_unit

_THRESHOLDS, _LARGE_TABLE = 32, 10_000
_SCORES_AT_ONCE = 1 << 20
_LEAST_SAMPLE = 20_000
_BYTES_WITHOUT_LIMIT = 700_000_000
"""Fixed, so that a seed gives one model on every computer."""


def find_many_rules(dataset: LocalDataset, loss: Loss, settings: RuleSettings) -> RuleFit:
    task, sample, engine = dataset.task, dataset.sample(), get_engine(settings.n_jobs)
    n_thresholds = _THRESHOLDS * (2 if sample.shape[0] >= _LARGE_TABLE else 1)
    limits = DEFAULT_LIMITS._replace(n_thresholds=n_thresholds)
    booleanizer = rule_booleanizer(settings.booleanizer, sample, limits)
    columns, (offset, scale) = booleanizer._columns, loss.standardisation(dataset.moments)
    directions = directions_of(settings.monotonic_cst, columns, task.n_outputs)
    with dataset.bits(booleanizer) as rows:
        held = _rows_to_search(rows, task, dataset.class_factors, booleanizer._n_bits)
        weighted = weighted_loss(
            task, loss, held.y, held.weights / held.weights.mean(), offset, scale
        )
        kept, kept_bits = promising(held.bits, weighted, columns), None
        if kept is not None:
            kept_bits = bits_of(kept, columns)
            columns, directions = tuple(columns[at] for at in kept), [directions[at] for at in kept]
        bits, index = screened(held.bits, kept_bits), FeatureIndex(columns, directions)
        longest = settings.max_conditions or math.inf
        fit = many_rules(
            BoostingProblem(engine, index, bits, weighted, longest, settings.seed, settings.verbose)
        )
        every = Clauses.of(fit.clauses, np.ones((len(fit.clauses), 1)), np.zeros(1))
        if isinstance(rows, Batch):
            support = count_support(engine, every, bits, task, rows.y)
            frequencies = literal_frequencies(rows.bits)
        else:
            parts = partial(_counted_parts, rows, dataset.class_factors)
            support = summed_support(
                count_support(engine, every, part.bits, task, part.y) for part in parts()
            )
            frequencies = sum(literal_counts(part.bits) for part in parts()) / support.rows[-1]
    model = fitted_rules(
        fit,
        task,
        booleanizer._inputs,
        scale=scale,
        offset=offset,
        unit=rounding_unit(fit.weights, task, scale, None, fine=True),
        literal_frequencies=frequencies,
        support=support,
    )
    clauses = model.rule_clauses
    if kept_bits is not None:
        clauses = clauses.renumbered(np.concatenate([kept_bits, kept_bits + model.n_bits]))
    return RuleFit(replace(model, rule_clauses=clauses, seed=settings.seed), booleanizer)


def most_rows_without_limit(n_bits: int, task: Task) -> int:
    """The search holds a row's bits twice, the outputs of its clauses, and several scores."""
    return max(_LEAST_SAMPLE, _BYTES_WITHOUT_LIMIT // (n_bits + 300 + 300 * task.n_outputs))


def _counted_parts(rows: FileRows, class_factors: Floats) -> Iterator[Batch]:
    for part in rows.parts(1 + _SCORES_AT_ONCE // rows.task.n_outputs):
        if len(counted := part.adapted(class_factors[rows.task.strata(part.y)], np.asarray)):
            yield counted


def _rows_to_search(
    rows: Batch | FileRows, task: Task, class_factors: Floats, n_bits: int
) -> Batch:
    """With their classes' weights."""
    if isinstance(rows, Batch):
        weights = rows.weights * class_factors[task.strata(rows.y)]
        return replace(rows, weights=weights / weights.max())
    counts, most = rows.counts * (class_factors > 0), most_rows_without_limit(n_bits, task)
    if most < counts.sum():
        warn(
            f"The unlimited model holds its rows in memory, so it learns from a sample of at "
            f"most {most:,} of the {counts.sum():,} rows. Set max_rules to learn from all.",
            SampleWarning,
        )
    # A common class is sampled thinly and weighted up, so that a rare one keeps its rows.
    rates = sampling_rates(counts, most) * (class_factors > 0)
    totals, drawn = rows.totals * class_factors, rows.drawn(rates)
    factors, groups = (
        totals / rows.totals * (counts.sum() / totals[rows.present].sum()),
        task.strata(drawn.y),
    )
    weights = drawn.weights * rates.max() / rates[groups] * factors[groups]
    return replace(drawn, weights=weights)
