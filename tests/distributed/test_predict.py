"""Prediction over partitions, and searches on the cluster."""

import joblib
import numpy as np
import pandas as pd
import pytest
from family_cases import trained
from generated_models import generated
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from tools import need_module

from tsetlinkit import (
    DataWarning,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    distributed,
)

METHODS = ["predict", "predict_proba", "decision_function", "class_sums"]


@pytest.mark.parametrize("case", ["no negations", "fuzzy, two classes", "labels"])
@pytest.mark.parametrize("method", METHODS)
def test_a_frame_keeps_its_index(client, case, method):
    model, X, _ = trained(case)
    frame = need_module("dask.dataframe").from_pandas(X, npartitions=4)
    kept = X[X.index >= 20]  # the first partition is left empty
    lazy = distributed.predict(
        model, frame.map_partitions(lambda part: part[part.index >= 20]), method
    )
    answer, wanted = client.compute(lazy).result(), getattr(model, method)(kept)
    assert answer.index.equals(kept.index)
    np.testing.assert_array_equal(answer.to_numpy(), wanted)
    if answer.ndim == 2:
        assert answer.dtypes.equals(lazy.dtypes)


@pytest.mark.parametrize("name", ["lines, array", "filled, array"])
@pytest.mark.filterwarnings("ignore::tsetlinkit.DataWarning")
def test_lines_and_fills_reach_the_workers(client, name):
    case = generated(name)
    lazy = distributed.predict(case.model, need_module("dask.array").from_array(case.X, (100, 2)))
    np.testing.assert_array_equal(client.compute(lazy).result(), case.predictions)


@pytest.mark.parametrize("case", ["patches", "patches, planes", "patches, quantity"])
@pytest.mark.parametrize("method", METHODS)
def test_images_that_are_cut_across_too(case, method):
    model, X, _ = trained(case)
    array = need_module("dask.array").from_array(X, chunks=(25, *[2] * (X.ndim - 1)))
    if not hasattr(model, method):
        with pytest.raises(InputError, match=f"has no {method}"):
            distributed.predict(model, array, method)
        return
    lazy, wanted = distributed.predict(model, array, method), getattr(model, method)(X)
    assert (lazy.shape, lazy.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), wanted)


def test_rule_models(client, birds):
    X, y = birds
    frame = need_module("dask.dataframe").from_pandas(X, npartitions=3)
    for model in RuleClassifier(random_state=0).fit(X, y), RuleRegressor().fit(X, X.wing * 0.1):
        answer = client.compute(distributed.predict(model, frame)).result()
        assert answer.name == "prediction"
        assert answer.tolist() == model.predict(X).tolist()


def test_refusals(birds):
    X, y = birds
    frame = need_module("dask.dataframe").from_pandas(X, npartitions=2)
    with pytest.raises(NotFittedError):
        distributed.predict(RuleClassifier(), frame)
    model = RuleClassifier(2).fit(X, y)
    with pytest.raises(InputError, match=r"model\.predict\(X\)"):
        distributed.predict(model, X)
    with pytest.raises(InputError, match="method"):
        distributed.predict(model, frame, "fit")
    with pytest.raises(InputError, match="wing"):
        distributed.predict(model, frame.drop(columns="wing")).compute(scheduler="sync")


def test_a_search_through_joblib(client, birds):
    model = TsetlinClassifier(10, n_epochs=3, random_state=0)
    search = GridSearchCV(model, {"s": [1.5, 6]}, cv=2, n_jobs=1)
    local = search.fit(*birds).cv_results_["mean_test_score"]
    with (
        need_module("distributed").get_task_stream(client) as stream,
        joblib.parallel_config("dask", client=client),
    ):
        remote = search.set_params(n_jobs=-1).fit(*birds).cv_results_["mean_test_score"]
    assert any("fit_and_score" in str(task["key"]) for task in stream.data)
    assert remote.tolist() == local.tolist()


@pytest.mark.parametrize("on_cluster", [False, True])
def test_foreign_rows_warn_once_where_predict_was_called(client, birds, on_cluster):
    X, y = birds
    model, rows = RuleClassifier().fit(X, y), X.assign(island="Anvers", wing=X.wing / 10)
    frame = need_module("dask.dataframe").from_pandas(rows, npartitions=4)
    with client.as_current():
        lazy = distributed.predict(model, frame)
    with pytest.warns(DataWarning, match="Scale X.*'Anvers'") as caught:
        lazy.compute(scheduler=client if on_cluster else "threads")
    assert [one.filename for one in caught] == [__file__]


def test_x_and_y_from_one_parquet_frame(client, tmp_path):
    need_module("pyarrow")
    frames = need_module("dask.dataframe")
    table = pd.DataFrame(np.random.default_rng(0).random((800, 10))).add_prefix("x")
    frames.from_pandas(table.assign(y=table.x3 > 0.5, w=1), npartitions=8).to_parquet(tmp_path)
    read = frames.read_parquet(tmp_path)
    for frame, y in (read, read.y), (kept := read[read.x0 > 0.1], kept.y):
        X = frame.drop(columns=["y", "w"])
        model = distributed.fit(RuleClassifier(1), X, y, sample_weight=frame.w, client=client)
        assert list(map(str, next(iter(model.rules())).conditions)) in (["x3 > 0.5"], ["x3 <= 0.5"])
