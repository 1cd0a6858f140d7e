"""A fit on a cluster: which way it takes, and a Dask frame or array as the partitions of one."""

import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, Self

from tsetlinkit._base.errors import InputError, diverted, warn
from tsetlinkit._base.partitions import Partitions
from tsetlinkit._data.partitioned import Partition, PartitionedDataset
from tsetlinkit._data.scans import LabelledScan
from tsetlinkit._data.targets import name_of
from tsetlinkit._data.validation import validation_rows
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._estimators.rule_models import RuleEstimator
from tsetlinkit._estimators.rule_regressor import RuleRegressor
from tsetlinkit._machines.epochs import run_by
from tsetlinkit._rule_search.encoding import MOST_COLUMNS
from tsetlinkit._rule_search.learner import find_rules
from tsetlinkit._rule_search.preparation import RuleFit
from tsetlinkit._tables.read import Scan
from tsetlinkit.distributed._banks import run_on_cluster
from tsetlinkit.distributed._cluster import connected, dask_module, gathered

_FAN_IN = 8
_GIST = 30
"""Warnings that begin alike for this many characters are of one kind."""


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    client: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
    exposure_val: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Any:
    """Fit the estimator on a Dask cluster, and return it.

    If X is in memory, the model is that of a local fit. A machine's banks are spread over the
    workers; a rule model has none, so one worker fits it. If X is a Dask frame or array, a rule
    model is fitted where the partitions are, and no row reaches the client.

    Parameters
    ----------
    y, sample_weight, exposure
        With a Dask X, each is a Dask series or array that is partitioned alike, or a column's name.
    client
        A `dask.distributed.Client`, or a scheduler's address. None is Dask's current client.
    X_val, y_val, sample_weight_val, exposure_val
        As in the estimator's `fit`. Neither they nor X may be Dask collections.
    checkpoint
        As in a machine's `fit`. The file is on this computer.
    """
    if not isinstance(estimator, ClauseEstimator | CompositeClassifier):
        raise InputError(
            f"distributed.fit takes an estimator of tsetlinkit, not a {type(estimator).__name__}. "
            'Fit a search under joblib.parallel_config("dask"); of a Pipeline, pass the last step.'
        )
    is_dask = dask_module("dask").is_dask_collection
    exposures = {"exposure": exposure, "exposure_val": exposure_val}
    exposures = {name: one for name, one in exposures.items() if one is not None}
    if exposures and not isinstance(estimator, RuleRegressor):
        raise InputError(f"A {type(estimator).__name__} takes no exposure. Use a RuleRegressor.")
    if not is_dask(X) and any(map(is_dask, (y, sample_weight, exposure))):
        raise InputError(
            "X is in memory, so y, sample_weight and exposure must be too. Call their compute()."
        )
    rows = validation_rows(X_val, y_val, sample_weight_val)
    has_validation = rows is not None or exposure_val is not None
    if has_validation and any(map(is_dask, (X, exposure_val, *(rows or ())))):
        raise InputError(
            "Validation rows do not go with partitioned data. Leave X_val out, or call compute() "
            "on each Dask collection."
        )
    validation = {} if rows is None else rows._asdict()
    if not is_dask(X) and not isinstance(estimator, RuleEstimator):
        with connected(client) as client, run_by(partial(run_on_cluster, client)):
            return estimator.fit(X, y, sample_weight, checkpoint=checkpoint, **validation)
    if checkpoint is not None:
        raise InputError("On a cluster, only a machine keeps a checkpoint. Leave it out.")
    if isinstance(X, Scan | LabelledScan) or isinstance(X_val, Scan):
        raise InputError(
            "A rule model reads a scan on this computer alone. Fit it without the cluster, or let "
            "the workers read the file: pass dask.dataframe.read_parquet(path) to distributed.fit."
        )
    fit_rules: Callable[..., Any] = _fit_partitioned if is_dask(X) else _fit_whole
    with connected(client) as client:
        return fit_rules(estimator, X, y, sample_weight, client, **validation, **exposures)


def _fit_partitioned(
    estimator: Any, X: Any, y: Any, sample_weight: Any, client: Any, exposure: Any = None
) -> Any:
    """Fit a rule model where the partitions are, and return it."""
    if not isinstance(estimator, RuleEstimator):
        raise InputError(
            f"Partitioned data gives a rule model, not a {type(estimator).__name__}: a machine "
            "learns from one row after another. Use RuleClassifier or RuleRegressor, or pass "
            "X.compute() if it fits in memory."
        )
    if y is None:
        raise InputError("y is None. Pass a Dask series or array, or the name of a column of X.")
    # Dask's optimizer joins the partitions of a narrow selection, so y would no longer match X.
    roles = {"y": y, "sample_weight": sample_weight, "exposure": exposure}
    is_alone = all(isinstance(values, str | None) for values in roles.values())
    blocks = _blocks(X, "X", optimize=is_alone)
    beside = [_blocks_beside(values, name, len(blocks)) for name, values in roles.items()]
    held = dask_module("dask").delayed(_held, pure=False)
    tasks = [held(at, *parts) for at, parts in enumerate(zip(blocks, *beside, strict=True))]
    if not isinstance(exposure, str | None):
        exposure = name_of(exposure) if hasattr(exposure, "divisions") else None
        exposure = exposure or "exposure"  # the name of a Dask array is that of its task
    return fit_jointly(estimator, _Partitions.of(client, tasks), exposure)


def fit_jointly(
    estimator: RuleEstimator, partitions: Partitions[Partition], exposure: str | None = None
) -> Any:
    """The search for a few rules, whatever carries its tasks. It serves max_rules=None too."""
    settings = estimator._settings()
    reader = estimator._target_reader(is_limited=True, exposure=exposure)
    dataset = PartitionedDataset(partitions, reader, MOST_COLUMNS)
    settings = estimator._for_task(settings, dataset.task)
    return estimator._adopt_fit(find_rules(dataset, dataset.task.loss, settings))


def _fit_whole(
    estimator: Any, X: Any, y: Any, sample_weight: Any, client: Any, **options: Any
) -> Any:
    """Fit on one worker, and return the estimator."""
    fitted = partial(_state_after_fit, estimator, **options)
    task = partial(_change, fitted, 0, _held(0, X, y, sample_weight))
    # The rows go in the task, so that the scheduler can send them again if the worker dies.
    with dask_module("dask").config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
        reply = gathered(client, client.submit(task, pure=False))
    if reply.error:
        raise reply.error
    for message in reply.warned:
        warn(str(message), type(message))
    return estimator._adopt_fit(reply.answer)


def _state_after_fit(estimator: Any, _: int, rows: Partition, **options: Any) -> Any:
    estimator.fit(rows.X, rows.y, rows.sample_weight, **options)
    return RuleFit(estimator._model, estimator.booleanizer_, getattr(estimator, "outliers_", ()))


def _blocks(values: Any, name: str, *, optimize: bool = False) -> list[Any]:
    if hasattr(values, "map_partitions") and hasattr(values, "divisions"):
        return list(values.to_delayed(optimize_graph=optimize))
    if not hasattr(values, "map_blocks") or not values.ndim:
        raise InputError(
            f"{name} is a {type(values).__name__}. With partitioned data it must be a Dask frame, "
            "series or array too; y, sample_weight and exposure may also name a column of X."
        )
    if any(len(sizes) > 1 for sizes in values.chunks[1:]):
        values = values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
    return list(values.to_delayed().ravel())


def _blocks_beside(values: Any, name: str, n_partitions: int) -> list[Any]:
    if values is None or isinstance(values, str):
        return [values] * n_partitions
    if len(blocks := _blocks(values, name)) != n_partitions:
        raise InputError(
            f"X has {n_partitions} partitions but {name} has {len(blocks)}. Partition them alike; "
            f"or keep {name} as a column of the frame, and pass its name."
        )
    return blocks


@dataclass(frozen=True)
class _Reply:
    """An answer, or why there is none. A worker would log a raised error as its own failure."""

    answer: Any
    partition: int
    error: InputError | None = None
    warned: tuple[Warning, ...] = ()

    def __sizeof__(self) -> int:
        """By this, Dask knows when to spill, and that a task is cheaper to move than a site."""
        arrays: list[pickle.PickleBuffer] = []
        rest = dask_module("cloudpickle").dumps(self.answer, 5, arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)

    def __add__(self, other: "_Reply") -> "_Reply":
        if self.error or other.error:
            return self if self.error else other
        warned = tuple(_one_of_each_kind([*self.warned, *other.warned]).values())
        try:
            return replace(self, answer=self.answer + other.answer, warned=warned)
        except InputError as error:
            return _Reply(None, other.partition, error)


@dataclass(frozen=True)
class _Partitions:
    """`Partitions`. Sums are taken on the workers, in a tree of a fixed shape."""

    client: Any
    futures: list[Any]
    warned: set[str]

    @classmethod
    def of(cls, client: Any, tasks: list[Any]) -> Self:
        return cls(client, client.compute(tasks), set())

    def __len__(self) -> int:
        return len(self.futures)

    def total(self, task: Callable[[Any], Any]) -> Any:
        replies = self.client.map(partial(_ask, task), self.futures, pure=False)
        while len(replies) > 1:
            groups = [replies[at : at + _FAN_IN] for at in range(0, len(replies), _FAN_IN)]
            replies = self.client.map(_added, groups, pure=False)
        reply = gathered(self.client, replies[0])
        if reply.error:
            raise InputError(f"In partition {reply.partition}: {reply.error}")
        for gist, message in _one_of_each_kind(reply.warned).items():
            if gist not in self.warned:
                self.warned.add(gist)
                warn(str(message), type(message))
        return reply.answer

    def mapped(self, task: Callable[[int, Any], Any]) -> "_Partitions":
        futures = self.client.map(
            partial(_change, task), range(len(self)), self.futures, pure=False
        )
        return replace(self, futures=futures)

    def take(self, positions: Sequence[int]) -> Self:
        return replace(self, futures=[self.futures[at] for at in positions])


def _one_of_each_kind(messages: Sequence[Warning]) -> dict[str, Warning]:
    kinds: dict[str, Warning] = {}
    for message in messages:
        kinds.setdefault(str(message)[:_GIST], message)
    return kinds


def _held(number: int, *parts: Any) -> _Reply:
    return _Reply(Partition(*parts), number)


def _ask(task: Callable[[Any], Any], held: _Reply) -> _Reply:
    try:
        return held if held.error else replace(held, answer=task(held.answer))
    except InputError as error:
        return _Reply(None, held.partition, error)


def _change(task: Callable[[int, Any], Any], position: int, held: _Reply) -> _Reply:
    """Only reading and coding warn."""
    own: list[Warning] = []
    with diverted(own.append):
        reply = _ask(partial(task, position), held)
    return replace(reply, warned=(*held.warned, *own))


def _added(replies: list[_Reply]) -> _Reply:
    return reduce(add, replies)
