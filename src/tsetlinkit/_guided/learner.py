"""From a dataset to the unlimited model: the bits, the rows, the machines, the result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import Floats, RaggedArray
from tsetlinkit._base.errors import SampleWarning, warn
from tsetlinkit._base.partitions import Moments
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS
from tsetlinkit._booleanize.fills import with_fills
from tsetlinkit._data.batches import Batch
from tsetlinkit._data.dataset import LocalDataset
from tsetlinkit._data.on_disk import FileRows
from tsetlinkit._data.support import (
    count_support,
    literal_counts,
    literal_frequencies,
    summed_support,
)
from tsetlinkit._data.validation import ValidationRows
from tsetlinkit._engines.base import Engine, get_engine
from tsetlinkit._engines.guided import GuidedMachines, GuidedRows
from tsetlinkit._guided import settings as guided
from tsetlinkit._guided.encoding import Encoding, even_and_quantile_thresholds
from tsetlinkit._guided.training import Calibrated, GuidedTrainer, Judges
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.losses import Loss
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Task
from tsetlinkit._rule_search.encoding import promising
from tsetlinkit._rule_search.learner import (
    RuleFit,
    RuleSettings,
    directions_of,
    rule_booleanizer,
    weighted_loss,
)

_ALL_THRESHOLDS, _LEAST_THRESHOLDS = 6400, 8
"""A table of many columns has fewer thresholds in each."""
_MOST_CATEGORIES = 256
_MOST_HELD_OUT = 5000
"""Rows in a fold."""
_LARGEST_VOTE = 30_000
"""It fits in 16 bits."""
_SCORES_AT_ONCE = 1 << 20
_LEAST_SAMPLE = 20_000
_BYTES_WITHOUT_LIMIT = 700_000_000
"""Fixed, so that a seed gives one model on every computer."""


def train_guided(
    dataset: LocalDataset, loss: Loss, settings: RuleSettings, validation: ValidationRows | None
) -> RuleFit:
    task, engine = dataset.task, get_engine(settings.n_jobs)
    booleanizer = _booleanizer(dataset, settings.booleanizer)
    columns, (offset, scale) = booleanizer._columns, loss.standardisation(dataset.moments)
    directions = directions_of(settings.monotonic_cst, columns, task.n_outputs)
    given = None if validation is None else validation.bits(dataset, booleanizer)
    with dataset.bits(booleanizer) as rows:
        held = _rows_to_learn(rows, task, dataset.class_factors, booleanizer._n_bits)
        weighted = weighted_loss(
            task, loss, held.y, held.weights / held.weights.mean(), offset, scale
        )
        kept = promising(held.bits, weighted, columns)
        encoding, cells = Encoding.fit(
            columns, directions, kept, held.bits, guided.DEFAULT.doublings
        )
        if given is None:
            left_out = _folds(held, task, settings.seed)
            judges = Judges(cells, weighted.y, weighted.weights, left_out)
        else:
            left_out, weights = [np.arange(0)], dataset.class_factors[task.strata(given.y)]
            y, every = (given.y - offset) / scale, [np.flatnonzero(weights)]
            judges = Judges(encoding.cells(given.bits), y, given.weights * weights, every)
        left_out = left_out * (guided.DEFAULT.shape(len(held), task.n_outputs)[0] // len(left_out))
        training = GuidedRows(
            cells,
            np.ascontiguousarray(weighted.targets.T, dtype=np.float32),
            weighted.weights.astype(np.float32),
            RaggedArray.of(list(map(len, left_out)), np.concatenate(left_out)),
        )
        totals = np.bincount(task.strata(held.y), weighted.weights, len(task.classes))
        intercept = loss.intercept(totals, Moments.of(weighted.y))
        machines, calibration = GuidedTrainer(
            engine,
            guided.DEFAULT,
            loss,
            intercept,
            encoding.thermometers,
            training,
            judges,
            settings.seed,
            settings.verbose,
        ).train()
        clauses, unit, bias = _clauses(encoding, machines, calibration, scale)
        if task.is_regression:
            offset += bias[0]
        else:
            clauses = clauses.with_votes(clauses.matrix().toarray(), np.round(bias / unit))
        model = Model(
            task=task,
            inputs=booleanizer._inputs,
            rule_clauses=clauses,
            score_scale=unit,
            score_offset=float(offset),
            seed=settings.seed,
        )
        return RuleFit(_counted(model, engine, rows, dataset.class_factors), booleanizer)


def most_rows_without_limit(n_bits: int, task: Task) -> int:
    """A fit holds a row's bits, its cells twice, and several scores."""
    return max(_LEAST_SAMPLE, _BYTES_WITHOUT_LIMIT // (n_bits // 3 + 100 + 40 * task.n_outputs))


def _booleanizer(dataset: LocalDataset, given: Encoder | None) -> Encoder:
    sample = dataset.sample()
    n_thresholds = max(_LEAST_THRESHOLDS, _ALL_THRESHOLDS // max(sample.shape[1], 1))
    limits = DEFAULT_LIMITS._replace(
        n_thresholds=min(n_thresholds, guided.DEFAULT.n_thresholds),
        max_categories=_MOST_CATEGORIES,
        choose=partial(even_and_quantile_thresholds, even=guided.DEFAULT.even),
    )
    return with_fills(rule_booleanizer(given, sample, limits), sample, dataset.owner)


def _rows_to_learn(rows: Batch | FileRows, task: Task, class_factors: Floats, n_bits: int) -> Batch:
    """With their classes' weights."""
    if isinstance(rows, Batch):
        weights = rows.weights * class_factors[task.strata(rows.y)]
        return replace(rows, weights=weights / weights.max())
    counts, most = rows.counts * (class_factors > 0), most_rows_without_limit(n_bits, task)
    rates = (class_factors > 0).astype(np.float64)
    if most < counts.sum():
        warn(
            f"The unlimited model holds its rows in memory, so it learns from a sample of at "
            f"most {most:,} of the {counts.sum():,} rows. Set max_rules to learn from all.",
            SampleWarning,
        )
        # A common class is sampled thinly and weighted up, so that a rare one keeps its rows.
        roots = np.sqrt(counts)
        rates = np.minimum(1, most * roots / roots.sum() / np.maximum(counts, 1))
    totals, drawn = rows.totals * class_factors, rows.drawn(rates)
    factors, groups = (
        totals / rows.totals * (counts.sum() / totals[rows.present].sum()),
        task.strata(drawn.y),
    )
    weights = drawn.weights * rates.max() / rates[groups] * factors[groups]
    return replace(drawn, weights=weights)


def _folds(rows: Batch, task: Task, seed: int) -> list[NDArray[np.intp]]:
    n_folds = guided.DEFAULT.n_folds
    fraction = min(1 / n_folds, _MOST_HELD_OUT / len(rows))
    return [rows.split(task, fraction, seed, fold)[1] for fold in range(n_folds)]


def _clauses(
    encoding: Encoding, machines: GuidedMachines, calibration: Calibrated, scale: float
) -> tuple[Clauses, float, NDArray[Any]]:
    """Those of all machines, the value of a vote, and the bias in the units of the score."""
    literals, can_fire = encoding.clauses(machines)
    factor = scale * calibration.scale / len(machines)
    tolerances = machines.tolerances.ravel().astype(np.int32)
    weights = machines.weights.transpose(0, 2, 1).reshape(len(tolerances), -1).astype(np.float64)
    weights *= factor * (can_fire / tolerances)[:, None]
    unit = float(
        f"1e{np.ceil(np.log10(max(abs(weights).max(), 1e-3 * scale) / _LARGEST_VOTE)):.0f}"
    )
    votes = np.round(weights / unit)
    bias = machines.bias.mean(axis=0, dtype=np.float64) - calibration.intercept
    bias = scale * (calibration.intercept + calibration.scale * bias)
    clauses = replace(Clauses.without_votes(literals), tolerances=tolerances)
    kept = np.flatnonzero(votes.any(axis=1))
    return clauses.take(kept).with_votes(votes[kept], np.zeros(len(bias))), unit, bias


def _counted(model: Model, engine: Engine, rows: Batch | FileRows, class_factors: Floats) -> Model:
    """With what its clauses and literals meet in all training rows."""
    clauses, task = model.rule_clauses, model.task
    if isinstance(rows, Batch):
        support = count_support(engine, clauses, rows.bits, task, rows.y)
        return replace(model, support=support, literal_frequencies=literal_frequencies(rows.bits))

    def parts() -> Iterator[Batch]:
        for part in rows.parts(1 + _SCORES_AT_ONCE // task.n_outputs):
            if len(counted := part.adapted(class_factors[task.strata(part.y)], np.asarray)):
                yield counted

    support = summed_support(
        count_support(engine, clauses, part.bits, task, part.y) for part in parts()
    )
    frequencies = sum(literal_counts(part.bits) for part in parts()) / support.rows[-1]
    return replace(model, support=support, literal_frequencies=frequencies)
