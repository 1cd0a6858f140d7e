import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

from tsetlinkit import Booleanizer, ModelFileError, load
from tsetlinkit._files import container

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def path(birds, small, tmp_path):
    small(n_clauses=2, n_epochs=1).fit(*birds).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "family", ["TsetlinClassifier", "TsetlinRegressor", "RuleClassifier", "RuleRegressor"]
)
@pytest.mark.parametrize("version", range(1, container.FORMAT_VERSION + 1))
def test_a_file_of_every_format_version_opens_whole(version, family):
    model = load(SAVED / f"v{version}-{family}.tsetlin")
    expected = json.loads((SAVED / f"v{version}-{family}.json").read_text())
    X = pd.DataFrame(expected["rows"])
    assert type(model).__name__ == family
    for method, result in expected["results"].items():
        assert_allclose(getattr(model, method)(X), result)
    assert_allclose(model.explain(X).baseline, expected["baseline"])
    assert str(model.rules()).splitlines() == expected["rules"]
    assert model.get_params().items() >= expected["parameters"].items()
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(X, model.predict(X)).n_iter_ == model.n_epochs + 1


@pytest.mark.parametrize(
    "labels", [["ä", "b\n"], [np.int8(3), np.int8(7)], [False, True], [1.0, 2.0]]
)
def test_labels_and_parameters_keep_their_types(small, tmp_path, labels):
    X, y = [[0.5], [2]] * 10, np.array(labels * 10)
    model = small(
        T=np.int64(9),
        class_weight={labels[0]: np.float32(2)},
        booleanizer=Booleanizer(3).fit([[0], [1], [3]]),
        random_state=np.random.RandomState(0),
    )
    model.fit(X, y).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.classes_.dtype == y.dtype
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert (loaded.T, loaded.class_weight) == (9, {labels[0]: 2})
    assert loaded.booleanizer.get_feature_names_out().tolist() == ["x0 > 0", "x0 > 2"]
    assert loaded.history_ == model.history_


def test_the_same_model_gives_the_same_bytes(path, tmp_path):
    load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_any_safetensors_reader_sees_the_arrays(path):
    assert_array_equal(safetensors.numpy.load_file(path)["states"], load(path).states_)


def test_every_flipped_byte_and_every_cut_is_noticed(path):
    content = path.read_bytes()
    flipped = (
        content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for at in range(len(content))
    )
    cut = (content[:at] for at in range(0, len(content), 13))
    for damaged in (*flipped, *cut, content + b"\n"):
        path.write_bytes(damaged)
        with pytest.raises(ModelFileError):
            load(path)


@pytest.mark.parametrize(
    "content",
    [b"", b"a,b\n1,2\n", pickle.dumps({"a": 1}), safetensors.numpy.save({"a": np.ones(2)})],
)
def test_a_foreign_file(path, content):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match="not a tsetlinkit model file"):
        load(path)


@pytest.mark.parametrize(
    ("description", "arrays", "message"),
    [
        ({"version": container.FORMAT_VERSION + 1}, {}, "Upgrade tsetlinkit"),
        ({"estimator": "FutureClassifier"}, {}, "FutureClassifier.*newer"),
        ({"n_states": 2}, {}, "n_states=2"),
        ({"target": {"classes": {"dtype": "<i8", "values": [1, 2]}}}, {}, "3 classes but 2 labels"),
        ({"parameters": {}}, {}, "do not fit together"),
        ({}, {"weights": np.ones((3, 3), np.int32)}, "weights must have the shape"),
        ({}, {"states": np.ones((3, 2, 4), np.uint8)}, "4 literals"),
    ],
)
def test_a_whole_file_with_wrong_contents(path, description, arrays, message):
    right_description, right_arrays = container.read(path)
    container.write(path, right_description | description, right_arrays | arrays)
    with pytest.raises(ModelFileError, match=message):
        load(path)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(
    path, birds, small, monkeypatch, failure
):
    def fail(_):
        raise failure

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        small().fit(*birds).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_links_and_permissions(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    load(path).set_params(s=9.0).save(link)
    assert load(path).s == 9
    assert path.stat().st_mode & 0o777 == 0o600
