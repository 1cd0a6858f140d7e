"""Which way a fit takes across a cluster."""

import os
from functools import partial
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._data.scans import LabelledScan
from tsetlinkit._estimators.base import ClauseEstimator
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit._machines.epochs import run_by
from tsetlinkit._tables.read import Scan
from tsetlinkit.distributed._banks import run_on_cluster
from tsetlinkit.distributed._cluster import connected, dask_module
from tsetlinkit.distributed._partitions import fit_partitioned, fit_whole


def fit(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    client: Any = None,
    sample_weight: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Any:
    """Fit the estimator on a Dask cluster, and return it.

    If X is in memory, the model is that of a local fit. A machine's banks are spread over the
    workers; a rule model has none, so one worker fits it. If X is a Dask frame or array, a rule
    model is fitted where the partitions are, and no row reaches the client.

    Parameters
    ----------
    y, sample_weight
        With a Dask X, each is a Dask series or array that is partitioned alike, or a column's name.
    client
        A `dask.distributed.Client`, or a scheduler's address. None is Dask's current client.
    checkpoint
        As in a machine's `fit`. The file is on this computer.
    """
    if not isinstance(estimator, ClauseEstimator | CompositeClassifier):
        raise InputError(
            f"distributed.fit takes an estimator of tsetlinkit, not a {type(estimator).__name__}. "
            'Fit a search under joblib.parallel_config("dask"); of a Pipeline, pass the last step.'
        )
    is_dask = dask_module("dask").is_dask_collection
    if not is_dask(X) and (is_dask(y) or is_dask(sample_weight)):
        raise InputError(
            "X is in memory, so y and sample_weight must be too. Call their compute()."
        )
    if not is_dask(X) and not isinstance(estimator, RuleClassifier | RuleRegressor):
        with connected(client) as client, run_by(partial(run_on_cluster, client)):
            return estimator.fit(X, y, sample_weight, checkpoint=checkpoint)
    if checkpoint is not None:
        raise InputError("On a cluster, only a machine keeps a checkpoint. Leave it out.")
    if isinstance(X, Scan | LabelledScan):
        raise InputError(
            "A rule model reads a scan on this computer alone. Fit it without the cluster, or let "
            "the workers read the file: pass dask.dataframe.read_parquet(path) to distributed.fit."
        )
    fit_rules = fit_partitioned if is_dask(X) else fit_whole
    with connected(client) as client:
        return fit_rules(estimator, X, y, sample_weight, client)
