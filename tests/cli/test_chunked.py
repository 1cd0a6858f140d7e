from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tsetlinkit as tk
from tsetlinkit._cli import inputs
from tsetlinkit._data import on_disk, sampling
from tsetlinkit._guided import learner
from tsetlinkit._tables.read import Scan

FIT = "fit t.csv --chunked --quiet --ignore id --max-rules 3 --folds 0"


@pytest.fixture
def table(tsetlin, monkeypatch):
    monkeypatch.setattr(on_disk, "_BLOCK_ROWS", 256)
    monkeypatch.setattr(sampling, "_SAMPLE_ROWS", 300)
    monkeypatch.setattr(Scan.__init__, "__defaults__", (1 << 13,))
    rng, n_rows = np.random.default_rng(0), 1500
    a, c = rng.normal(size=n_rows), rng.choice(list("pqr"), n_rows)
    v = a + 2 * (c == "p") + 0.3 * rng.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "id": [f"{at:05}" for at in range(n_rows)],
            "a": [f"{value:.4f}" for value in a],
            "c": np.where(rng.random(n_rows) < 0.05, "", c),
            "v": v.round(2),
            "y": (v > 1).astype(int).astype(str),
        }
    ).sort_values("v", ignore_index=True)
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("fit", "flags"),
    [("--target y --ignore v", "--probabilities"), ("--target v --ignore y", "")],
)
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_chunks_change_no_byte_of_the_output(table, tsetlin, fit, flags, name):
    table.astype({"a": float}).to_parquet("t.parquet")
    tsetlin(f"{FIT} {fit} -o model")
    for line in f"predict model {name} {flags} --keep id --keep a", f"evaluate model {name}":
        whole, chunked = tsetlin(line), tsetlin(f"{line} --chunked")
        assert (chunked.out, chunked.err) == (whole.out, whole.err)
    assert "1500 rows" in chunked.out
    tsetlin(f"predict model {name} --chunked -o out.csv")
    assert Path("out.csv").read_text() == tsetlin(f"predict model {name}").out


def test_a_model_of_several_labels_is_scored_in_chunks(table, tsetlin):
    frame = tk.read_table("t.csv").assign(z=lambda frame: (frame.v > 0).astype(int))
    frame.to_csv("t.csv", index=False)
    model = tk.CoalescedTsetlinClassifier(20, n_epochs=2, random_state=0)
    model.fit(frame[["a", "c"]], frame[["y", "z"]]).save("model")
    assert tsetlin("evaluate model t.csv --chunked").out == tsetlin("evaluate model t.csv").out


def test_fit_says_what_is_of_all_rows_and_what_of_a_sample(table, tsetlin):
    fit = "fit t.csv --chunked --quiet --target y --ignore id --ignore v --folds 2"
    out = tsetlin(f"{fit} --clauses 10 --epochs 2 --report page.html -o model").out
    assert "(2 classes) from 1500 rows" in out
    assert "with rows counted in a sample of 3" in out
    assert "of the 1,500 rows" in out
    assert "trained on all 1500 rows" in out
    assert "counted in a sample of 3" in Path("page.html").read_text()


def test_an_unlimited_model_names_its_sample(table, tsetlin, monkeypatch):
    monkeypatch.setattr(learner, "_LEAST_SAMPLE", 200)
    monkeypatch.setattr(learner, "_BYTES_WITHOUT_LIMIT", 1)
    line = "fit t.csv --chunked --quiet --target y --ignore id --unlimited --folds 0 -o model"
    assert "trained on a sample of at most 200 of the 1500 rows" in tsetlin(line).out


def test_a_large_file_is_read_in_chunks_unless_forbidden(table, tsetlin, monkeypatch):
    tsetlin(f"{FIT} --target y -o model")
    monkeypatch.setattr(inputs, "is_too_large", lambda *_: True)
    assert "read in chunks" in tsetlin("predict model t.csv").err
    assert not tsetlin("predict model t.csv --no-chunked").err
    assert "Save it to a file" in tsetlin("predict model - --chunked", 1).err


def test_late_labels_and_spellings_are_classes_as_in_memory(table, tsetlin):
    table.loc[1400, "y"], table.loc[1450, "y"] = "1.0", "7"
    table.to_csv("t.csv", index=False)
    assert tsetlin(f"{FIT} --target y --ignore v -o model").err.count("taken as the same") == 1
    assert tk.load("model").classes_.tolist() == [0, 1, 7]


def test_a_quantity_is_detected_though_the_file_begins_with_one_value(table, tsetlin):
    table.assign(v=table.v.clip(lower=2)).to_csv("t.csv", index=False)
    assert "Task: regression" in tsetlin(f"{FIT} --target v --ignore y").out


@pytest.mark.parametrize(
    ("column", "flags", "role"),
    [
        ("y", "--target y", "The target"),
        ("v", "--target v", "The target"),
        ("id", "--target y --folds 2 --group id", "--group"),
    ],
)
def test_a_late_gap_is_named_by_its_row(table, tsetlin, column, flags, role):
    table.assign(**{column: table[column].drop(1234)}).to_csv("t.csv", index=False)
    assert f"{role} '{column}' is missing in data rows 1235." in tsetlin(f"{FIT} {flags}", 1).err


def test_a_late_error_leaves_the_old_predictions(table, tsetlin):
    tsetlin(f"{FIT} --target y --ignore v -o model")
    table.loc[1400, "a"] = "inf"
    table.to_csv("t.csv", index=False)
    Path("out.csv").write_text("old")
    assert "'a'" in tsetlin("predict model t.csv --chunked -o out.csv --overwrite", 1).err
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["model", "out.csv", "t.csv"]


def test_unseen_values_in_many_chunks_are_one_warning(table, tsetlin):
    tsetlin(f"{FIT} --target y --ignore v -o model")
    table.loc[3, "c"], table.loc[1400, "c"] = "early", "late"
    table.to_csv("t.csv", index=False)
    for line in "predict model t.csv --probabilities", "evaluate model t.csv":
        (warning,) = tsetlin(f"{line} --chunked").err.splitlines()
        assert "'early', 'late'" in warning


def test_a_table_that_is_read_twice_warns_once(table, tsetlin):
    table.replace({"c": {"q": "NA"}}).to_csv("t.csv", index=False)
    assert tsetlin(f"{FIT} --target v").err.count("'NA' was read as missing") == 1


@pytest.mark.parametrize("flag", ["--group", "--time"])
def test_the_column_that_splits_the_folds_is_no_input(table, tsetlin, flag):
    tsetlin(f"fit t.csv --chunked --quiet --target y --ignore id --folds 2 {flag} v -o model")
    assert list(tk.load("model").feature_names_in_) == ["a", "c"]


@pytest.mark.parametrize("flags", ["--target y", "--target v --task regression"])
def test_a_machine_reads_the_file_once_for_a_sample_and_once_for_its_bits(
    table, tsetlin, monkeypatch, flags
):
    passes, chunks = [], Scan.chunks
    monkeypatch.setattr(Scan, "chunks", lambda scan: passes.append(1) or chunks(scan))
    tsetlin(f"fit t.csv --chunked --quiet --ignore id --clauses 10 --epochs 1 --folds 0 {flags}")
    assert len(passes) == 2
