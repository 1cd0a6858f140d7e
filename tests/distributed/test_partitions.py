"""Rule models from Dask frames and arrays, on worker processes."""

import numpy as np
import pandas as pd
import pytest
from local_sites import LocalSites
from tools import need_module

from tsetlinkit import Booleanizer, DataWarning, InputError, RuleClassifier, RuleRegressor
from tsetlinkit._data.partitioned import Partition
from tsetlinkit.distributed import _fit as _partitions
from tsetlinkit.distributed import fit
from tsetlinkit.distributed._fit import fit_jointly


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": np.arange(900) // 15, "city": rng.choice(list("abc"), 900)})
    return frame.assign(ill=((frame.age > 30) & (frame.city == "a")) ^ (rng.random(900) < 0.05))


def partitioned(frame, n_partitions=3):
    return need_module("dask.dataframe").from_pandas(frame, npartitions=n_partitions)


def model():
    return RuleClassifier(2, random_state=0)


def test_a_frame_gives_the_model_of_sites_in_one_process(client, rows):
    frame = partitioned(rows, 9)
    frame = frame[frame.age >= 7]  # empties the first partition
    alone = model()
    parts = [Partition(part.compute(scheduler="sync"), "ill") for part in frame.to_delayed()]
    fit_jointly(alone, LocalSites(parts))
    fitted = fit(model(), frame, "ill", client=client)
    assert str(fitted.rules()) == str(alone.rules())
    assert "Log-odds of ill" in str(fitted.rules())
    assert fitted.score(rows[["age", "city"]], rows.ill) > 0.93


def test_an_array_in_blocks_with_weights(client):
    array = need_module("dask.array")
    X = np.random.default_rng(0).integers(0, 5, (600, 4))
    weights = np.arange(600) % 2
    y = np.where(weights, 10.0 * (X[:, 3] > 2), -100)
    y_blocks, weight_blocks = (array.from_array(values, 200) for values in (y, weights))
    blocks = array.from_array(X, (200, 2))
    fitted = fit(RuleRegressor(1), blocks, y_blocks, sample_weight=weight_blocks, client=client)
    assert fitted.predict(X) == pytest.approx(10.0 * (X[:, 3] > 2), abs=0.1)


def test_killing_a_worker_in_mid_fit_gives_the_same_model(doomed, rows, monkeypatch):
    client, kill = doomed
    frame = partitioned(rows, 4)
    X, y = frame[["age", "city"]], frame.ill
    undisturbed = fit(model(), X, y, client=client)
    total, asked, killed = _partitions._Partitions.total, [], []

    def total_then_kill(sites, task):
        answer = total(sites, task)
        asked.append(task)
        if len(asked) == 6:  # once the sites hold their coded rows
            (holder, *_) = client.who_has(sites.futures)[sites.futures[0].key]
            killed.extend(kill([holder]))
        return answer

    monkeypatch.setattr(_partitions._Partitions, "total", total_then_kill)
    disturbed = fit(model(), X, y, client=client)
    assert killed
    assert str(disturbed.rules()) == str(undisturbed.rules())


def test_a_warning_of_every_partition_arrives_once(client, rows):
    given = Booleanizer().fit(rows.loc[rows.city != "c", ["age", "city"]])
    with pytest.warns(DataWarning, match="not seen in training.*'c'") as caught:
        fit(model().set_params(booleanizer=given), partitioned(rows), "ill", client=client)
    assert len(caught) == 1


def test_faults_are_named(client, rows):
    frame = partitioned(rows)
    X = frame[["age", "city"]]
    reversed_y = frame.ill.map_partitions(lambda part: part[::-1])
    infinite = partitioned(rows.assign(age=rows.age.replace(50, np.inf)))
    unlabelled = partitioned(rows.assign(ill=rows.age.where(rows.age != 25)))
    for bad_X, bad_y, message in [
        (X, partitioned(rows.ill, 2), "3 partitions but y has 2"),
        (X[X.age > 3], frame.ill, "partition 0: X has 240 rows but y has 300"),
        (X, reversed_y, "partition 0: X and y have different indexes"),
        (X, rows.ill, "y is a Series.*must be a Dask"),
        (frame, "il", "Did you mean 'ill'"),
        (infinite, "ill", "'age' holds infinity"),
        (unlabelled, "ill", "partition 1: y has missing labels"),
        (frame[frame.age < 0], "ill", "no rows in any partition"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(model(), bad_X, bad_y, client=client)
