"""`save` and `load` on file objects, the user's metadata, and `tsetlin info`."""

import datetime
import gzip
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from every_estimator import KINDS, for_each, scores
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from tsetlinkit import (
    Booleanizer,
    InputError,
    ModelFileError,
    RuleClassifier,
    RuleRegressor,
    load,
    shrink,
)
from tsetlinkit._base import limits
from tsetlinkit._files import container

X = np.tile(np.arange(8)[:, None] >> np.arange(3) & 1, (10, 1))
Y = X[:, 0] & X[:, 1]
NOTES = {"owner": "Zoë\n\ud800", "data": {"months": [1, 2.5, None, True], "pairs": []}}


class Trickle(io.RawIOBase):
    """As a socket: it cannot seek, and moves a few bytes at a time."""

    def __init__(self, content=b""):
        self.content = bytearray(content)

    def write(self, data):
        self.content += data[:7]
        return len(data[:7])

    def readinto(self, buffer):
        n = min(7, len(buffer), len(self.content))
        buffer[:n] = self.content[:n]
        del self.content[:n]
        return n


def saved(model, **options):
    model.save(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def reopened(model):
    return load(io.BytesIO(saved(model)))


@pytest.fixture
def model():
    return RuleClassifier(2).fit(X, Y)


@for_each(KINDS)
def test_every_estimator_goes_through_a_stream_with_its_metadata(small, tmp_path):
    model = small.fit(X, Y)
    assert model.metadata_ == {}
    model.save(stream := Trickle(), metadata=NOTES)
    model.save(tmp_path / "model")
    assert stream.content == (tmp_path / "model").read_bytes()
    again = load(stream)
    assert not stream.closed
    assert_array_equal(scores(again, X), scores(model, X))
    assert again.metadata_ == reopened(again).metadata_ == shrink(again).metadata_ == NOTES
    assert reopened(again.fit(X, Y)).metadata_ == {}


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_file_is_used_from_its_position(model, tmp_path, opener):
    with opener(tmp_path / "both", "wb") as file:
        file.write(b"heading")
        model.save(file)
    with opener(tmp_path / "both", "rb") as file:
        assert file.read(7) == b"heading"
        assert_array_equal(load(file).predict(X), Y)


def test_a_file_of_the_wrong_mode_is_refused_with_the_right_one(model, tmp_path):
    model.save(path := tmp_path / "model")
    with path.open() as text, path.open("rb") as binary, tempfile.NamedTemporaryFile("w") as named:
        for call, file, message in [
            (load, text, 'model is in text mode.*"rb"'),
            (load, io.StringIO(), "<stream> is in text mode"),
            (model.save, io.StringIO(), 'text mode.*"wb"'),
            (model.save, named, "text mode"),
            (model.save, binary, 'not open to write.*"wb"'),
            (model.save, None, "not NoneType"),
            (load, path.read_bytes(), "Wrap bytes in io.BytesIO"),
        ]:
            with pytest.raises(InputError, match=message):
                call(file)
    with pytest.raises(InputError, match="not open to read"):
        load(binary)


def test_a_stream_at_its_end_or_cut_short_or_too_large_is_refused(model, monkeypatch):
    model.save(buffer := io.BytesIO())
    with pytest.raises(ModelFileError, match=r"seek\(0\)"):
        load(buffer)
    with pytest.raises(ModelFileError, match="<stream> is damaged"):
        load(io.BytesIO(buffer.getvalue()[:-1]))
    monkeypatch.setattr(container, "_BLOCK", 100)
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(limits, "memory_limit", lambda: 1000)
    with pytest.raises(InputError, match="Opening <stream> would need"):
        load(stream := Trickle(buffer.getvalue()))
    assert stream.content


def test_metadata_is_a_copy_that_is_replaced_whole(model):
    notes = {"auc": np.float32(0.5), "folds": np.arange(2), "span": (1, [2])}
    saved(model, metadata=notes)
    notes["span"][1].append(3)
    model.set_params(threshold=0.3).predict(X)
    assert reopened(model).metadata_ == {"auc": 0.5, "folds": [0, 1], "span": [1, [2]]}
    assert load(io.BytesIO(saved(model, metadata={"b": 1}))).metadata_ == {"b": 1}
    assert b'\\"metadata\\"' not in saved(model, metadata={})


def test_further_training_and_pruning_drop_the_metadata(small):
    machine = small().fit(X, Y)
    saved(machine, metadata=NOTES)
    budget = shrink(machine).shrinkage_.bytes_after - 1
    assert shrink(machine, X, max_bytes=budget).metadata_ == {}
    assert machine.metadata_ == NOTES
    assert machine.partial_fit(X, Y).metadata_ == {}


def _holding_itself():
    notes = {}
    notes["again"] = notes
    return notes


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("v1", "must be a dict"),
        ({"a": [0, datetime.date(2030, 1, 1)]}, r"metadata\['a'\]\[1\] is of the type date"),
        ({"at": np.datetime64("2030-01-01", "ns")}, "datetime64"),
        ({"auc": np.float32("nan")}, r"metadata\['auc'\] is nan"),
        ({"a": {1: 2}}, r"metadata\['a'\] has the key 1"),
        (_holding_itself(), "holds itself"),
    ],
)
def test_what_json_cannot_hold_is_named_and_nothing_changes(model, tmp_path, metadata, message):
    model.save(path := tmp_path / "model", metadata=NOTES)
    with pytest.raises(InputError, match=message):
        model.save(path, metadata=metadata)
    assert model.metadata_ == load(path).metadata_ == NOTES


def test_an_unfitted_model_and_a_file_with_strange_metadata_are_refused(model):
    with pytest.raises(NotFittedError):
        saved(RuleClassifier())
    description, arrays = container.read(io.BytesIO(saved(model)))
    container.write(stream := Trickle(), description | {"metadata": [1]}, arrays)
    with pytest.raises(ModelFileError, match="metadata must be a dict"):
        load(stream)


def test_the_command_saves_metadata_and_shows_it(tsetlin):
    pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_csv("t.csv", index=False)
    fit = "fit t.csv --target y --folds 0 --max-rules 2"
    for flags, message in [
        ("--metadata a=1", "needs -o"),
        ("-o m --metadata a", "not a key and a value"),
        ("-o m --metadata a=1 --metadata a=2", "'a' twice"),
    ]:
        assert message in tsetlin(f"{fit} {flags}", status=2).err
    tsetlin(f"{fit} -o m --metadata version=1.10 --metadata query=a=\x1b")
    facts = json.loads(tsetlin("info m --json").out)
    assert facts["metadata"] == {"version": "1.10", "query": "a=\x1b"}
    assert (facts["target"], facts["classes"], facts["rules"]) == ("y", [0, 1], 1)
    assert [one["name"] for one in facts["columns"] if one["used"]] == ["a", "b"]
    assert (facts["bytes"], facts["settings"]["max_rules"]) == (Path("m").stat().st_size, 2)
    printed = tsetlin("info m").out
    assert "query = a=\\x1b" in printed
    assert "max_rules" in printed
    assert "max_conditions" not in printed


def test_info_gives_the_decision_or_the_loss(tsetlin):
    options = {"pos_label": 0, "costs": {0: 3}, "booleanizer": Booleanizer(4)}
    RuleClassifier(**options).fit(X, Y).save("m")
    facts = json.loads(tsetlin("info m --json").out)
    assert (facts["pos_label"], facts["threshold"]) == (0, 0.25)
    assert facts["settings"]["booleanizer"]["Booleanizer"]["n_thresholds"] == 4
    RuleRegressor(loss="poisson").fit(X, Y + 1).save("m")
    assert "poisson, with the log link" in tsetlin("info m").out


def test_info_reads_every_stored_model(tsetlin):
    paths = sorted((Path(__file__).parent / "saved").rglob("*.tsetlin"))
    assert paths
    for path in paths:
        name = type(load(path)).__name__
        assert json.loads(tsetlin(["info", str(path), "--json"]).out)["estimator"] == name
        assert tsetlin(["info", str(path)]).out.startswith(name)
