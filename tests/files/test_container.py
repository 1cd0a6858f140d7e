import json
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from tsetlinkit import ModelFileError, load


@pytest.fixture
def path(birds, small, tmp_path):
    small(n_clauses=2, n_epochs=1).fit(*birds).save(tmp_path / "model")
    return tmp_path / "model"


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


@pytest.mark.parametrize("text", ['{"version": 1, "seed": NaN}', "[" * 100_000])
def test_a_description_that_is_not_plain_json(tmp_path, text):
    header = json.dumps({"__metadata__": {"tsetlinkit": text}}, separators=(",", ":")).encode()
    (tmp_path / "model").write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.raises(ModelFileError, match="garbled"):
        load(tmp_path / "model")
