"""The keys of a file are those of docs/model-file.md, and owe nothing to the names in the code."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import fields
from pathlib import Path

import pytest
from safetensors import safe_open

from tsetlinkit import load
from tsetlinkit._model.automata import TrainingState
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.images import Patches
from tsetlinkit._model.model import Model, Shrinkage, Stability

SAVED = sorted((Path(__file__).parent / "saved").rglob("*.tsetlin"))
PAGE = (Path(__file__).parents[2] / "docs" / "model-file.md").read_text(encoding="utf-8")
MODELS = ["machine", "shrunk", "rules"]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Every stored model, as this release saves it."""
    folder = tmp_path_factory.mktemp("written")
    for path in SAVED:
        load(path).save(folder / path.name)
    return [folder / path.name for path in SAVED]


@pytest.fixture(scope="module")
def by_kind(written):
    """The descriptions, each with the names of its arrays."""
    found = defaultdict(list)
    for path in written:
        load(path).save(noted := path.with_suffix(".noted"), metadata={"owner": "us"})
        with safe_open(noted, "numpy") as file:
            description, arrays = json.loads(file.metadata()["tsetlinkit"]), set(file.keys())
        kind = "machine" if "states" in arrays else "rules"
        kind = "shrunk" if "inference_only" in description else kind
        found["composite" if "members" in description else kind].append((description, arrays))
    return found


def quoted(text):
    return set(re.findall(r"`(\w+)`", text))


def table(heading):
    """The cells of each row, in the table whose first column has this heading."""
    lines = PAGE[PAGE.index(f"| {heading} | In |") :].partition("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def documented(heading, kind):
    words = {kind, "model"} if kind in MODELS else {kind}
    rows = (row for row in table(heading) if words & set(row[1].split(", ")))
    return set().union(*(quoted(row[0]) for row in rows))


def section(title):
    return PAGE[PAGE.index(f"## {title}\n") :].partition("\n## ")[0]


def keys_within(value):
    if isinstance(value, list):
        return set().union(*map(keys_within, value))
    if not isinstance(value, dict):
        return set()
    return set(value) | keys_within(list(value.values()))


@pytest.mark.parametrize("kind", [*MODELS, "composite"])
def test_each_kind_of_file_has_the_documented_keys_and_arrays(by_kind, kind):
    descriptions, arrays = zip(*by_kind[kind], strict=True)
    assert set().union(*descriptions) - {"compressed"} == documented("Description", kind)
    own_arrays = {name for name in set().union(*arrays) if "/" not in name}
    assert own_arrays == documented("Array", kind)


@pytest.mark.parametrize("key", ["target", "shrinkage", "calibration", "patches"])
def test_each_entry_has_the_documented_keys(by_kind, key):
    entries = [description.get(key) for kind in MODELS for description, _ in by_kind[kind]]
    (row,) = (row for row in table("Description") if row[0] == f"`{key}`")
    assert keys_within(entries) == quoted(row[2])


def test_a_booleanizer_has_the_documented_keys(by_kind):
    entries = [description["booleanizer"] for kind in MODELS for description, _ in by_kind[kind]]
    (row,) = (row for row in table("Description") if row[0] == "`booleanizer`")
    assert set().union(*entries) == quoted(row[2])
    parts = [entry.get("columns") or entry["channels"] for entry in entries]
    assert {"kind", "span"} <= keys_within(parts) <= quoted(section("Booleanizers"))


def test_a_compressed_array_has_the_documented_keys(by_kind):
    entries = [description.get("compressed", {}).values() for description, _ in by_kind["rules"]]
    keys = keys_within(list(map(list, entries)))
    assert keys | {"compressed"} == quoted(section("Compressed arrays"))


def test_a_member_of_a_composite_is_a_machine_with_the_documented_keys(by_kind):
    (description, arrays), *_ = by_kind["composite"]
    more = set().union(*description["members"]) - documented("Description", "machine")
    assert more == quoted(section("Composites")) - documented("Description", "composite")
    of_first = {name.removeprefix("0/") for name in arrays if name.startswith("0/")}
    assert "states" in of_first
    assert of_first <= documented("Array", "machine")


def test_renaming_fields_changes_no_file(written, tmp_path):
    kinds = Model, TrainingState, Calibration, Stability, Shrinkage, Patches
    names = {field.name for kind in kinds for field in fields(kind)}
    # Less the words that are also an estimator's parameters, a module or another library's names.
    names -= {
        "calibration",
        "losses",
        "machine",
        "model",
        "patches",
        "support",
        "task",
        "tolerance",
    }
    script, listed = Path(__file__).with_name("with_renamed_fields.py"), ",".join(sorted(names))
    command = [sys.executable, script, tmp_path, listed, *SAVED]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.stdout.strip(), run.stderr) == (listed, "")
    for path in written:
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path.name
