"""Files with a right checksum and wrong contents, of the kinds that fuzz/model_file.py found."""

from pathlib import Path

import numpy as np
import pytest
from generated_models import generated

from tsetlinkit import DataWarning, ModelFileError, load
from tsetlinkit._files import container

SAVED = Path(__file__).parent / "saved"
COLUMN = "booleanizer", "columns", 0
TOWN = "booleanizer", "columns", 1


def changed(kind, folder, place, value):
    description, arrays = container.read(SAVED / f"v1-{kind}.tsetlin")
    holder = description
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    container.write(folder / "model", description, arrays)
    return folder / "model"


@pytest.mark.parametrize(
    ("kind", "place", "value", "message"),
    [
        ("RuleClassifier", (*COLUMN, "precision"), 63, "16, 32 or 64"),
        ("RuleClassifier", (*COLUMN, "thresholds"), [7, 5, 4, 3], "rising numbers"),
        ("RuleClassifier", (*COLUMN, "kind"), "word", "fields of another kind"),
        ("RuleClassifier", (*COLUMN, "part"), "hour", "do not belong together"),
        ("RuleClassifier", (*COLUMN, "zone"), "Nowhere/Town", "known time zone"),
        ("RuleClassifier", (*COLUMN, "name"), "bit", "do not belong together"),
        ("RuleClassifier", (*COLUMN, "name"), None, "name must be text"),
        ("RuleClassifier", (*TOWN, "categories"), [None, "a", "b"], "a last None"),
        ("RuleClassifier", ("booleanizer", "columns"), None, "not fitted"),
        ("RuleClassifier", ("estimator",), "RuleRegressor", "class_weight"),
        ("coalesced", ("include_threshold",), {"T": 1}, "Only a fuzzy machine"),
        ("RuleRegressor", ("estimator",), "RuleClassifier", "not those of a RuleClassifier"),
        ("RuleClassifier", ("target", "scale"), -1, "scale must be"),
        ("RuleClassifier", ("target", "offset"), 1e308, "offset must be"),
        ("RuleClassifier", ("target", "classes", "dtype"), "<U1", "not distinct values"),
        ("RuleClassifier", ("target", "classes", "dtype"), "V8", "classes cannot be"),
        ("RuleClassifier", ("target", "classes", "values"), ["a", "a", "b"], "not distinct"),
        ("signals", ("target", "vote_limit"), None, "not those of a TsetlinRegressor"),
        ("signals", ("booleanizer", "channels", 0, "precision"), 0, "16, 32 or 64"),
        ("signals", ("booleanizer", "names"), ["a"], "a name for each"),
        ("signals", ("booleanizer", "extent"), [2**40, 2], "the limit is"),
        ("fuzzy", ("tolerance",), 0, "tolerance must be"),
        ("shrunk", ("tolerance",), 2**15 + 1, "tolerance must be"),
        ("fuzzy", ("history", 0), None, "record of an epoch"),
        ("fuzzy", ("calibration", "default_scale"), 1e308, "default_scale must be"),
        ("shrunk", ("shrinkage", "bytes_after"), "x", "bytes_after must be"),
    ],
)
def test_a_wrong_description(tmp_path, kind, place, value, message):
    with pytest.raises(ModelFileError, match=message):
        load(changed(kind, tmp_path, place, value))


def with_cell(at, value):
    def change(array):
        array = array.copy()
        array.flat[at] = value
        return array

    return change


@pytest.mark.parametrize(
    ("kind", "name", "change", "message"),
    [
        # SciPy's own check passes these starts, and it then reads outside its arrays.
        ("RuleClassifier", "output_starts", lambda _: np.array([0, 2**30, 0, 0]), "must rise"),
        ("RuleClassifier", "literal_starts", lambda starts: starts[:0], "must rise"),
        ("RuleClassifier", "literals", with_cell(0, -1), "literals must be from 0"),
        ("RuleClassifier", "bias", with_cell(0, -(2**31)), "the limit is"),
        ("RuleClassifier", "support_totals", np.ravel, "support_totals must be"),
        ("RuleClassifier", "support_rows", with_cell(0, 10**9), "number of all rows"),
        ("RuleClassifier", "literal_shares", with_cell(0, np.nan), "literal_shares must hold"),
        ("patches", "weights", with_cell(0, -(2**31)), "the limit is"),
        ("patches", "calibration_losses", with_cell(0, np.inf), "calibration_losses must hold"),
    ],
)
def test_a_wrong_array(tmp_path, kind, name, change, message):
    description, arrays = container.read(SAVED / f"v1-{kind}.tsetlin")
    container.write(tmp_path / "model", description, arrays | {name: change(arrays[name])})
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path / "model")


def test_a_file_cannot_pad_its_labels_to_gigabytes(tmp_path):
    path = changed("RuleClassifier", tmp_path, ("target", "classes", "dtype"), "<U500000000")
    assert load(path).classes_.nbytes < 20_000


def test_a_whole_scale_does_not_overflow_with_the_bias(tmp_path):
    model = load(changed("RuleRegressor", tmp_path, ("target", "scale"), 2**40))
    bias = int(model._model.clauses.bias[0])
    assert bias
    assert model._model.score_changes(model._model.clauses.bias) == bias * 2**40


def test_a_tiny_scale_trains_on_without_overflow(tmp_path):
    model = load(changed("signals", tmp_path, ("target", "scale"), 1e-320))
    with pytest.warns(DataWarning, match="leaves the range") as caught:
        model.partial_fit(np.zeros((2, 10, 2)), [1, 2])
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("tolerances", "keys", "message"),
    [
        ([3, 1], {}, "tolerances must be int32 of the shape"),
        ([3, 1, 0], {}, "tolerances must hold numbers from 1 to 32768"),
        ([3, 1, 2**15 + 1], {}, "tolerances must hold numbers from 1 to 32768"),
        ([3, 1, 1.5], {}, "tolerances must be a list of integers"),
        ([3, 1, 2], {"if_missing": [{}, {}, {}]}, "cannot have if_missing"),
        ([3, 1, 2], {"inference_only": True, "tolerance": 2}, "both a tolerance"),
    ],
)
def test_wrong_tolerances(tmp_path, tolerances, keys, message):
    description, arrays = container.read(SAVED / "v2-tolerances.tsetlin")
    arrays = dict(arrays, tolerances=np.array(tolerances))
    container.write(tmp_path / "model", description | keys, arrays)
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("RuleClassifier", "offset", 3.0), ("labels", "offset", 0.0), ("labels", "scale", 0.25)],
)
def test_scores_that_disagree_with_the_sums_are_refused(tmp_path, name, key, value):
    with pytest.raises(ModelFileError, match="sign of its sums"):
        load(changed(name, tmp_path, ("target", key), value))


def with_key(at, **keys):
    return lambda columns, _: columns[at].update(keys)


def with_literal(shift):
    def change(_, arrays):
        arrays["literals"] = with_cell(-1, arrays["literals"][-1] + shift)(arrays["literals"])

    return change


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("lines", with_key(1, line=[1, 0, 1]), "two rising numbers and a step"),
        ("lines", with_key(1, line=[0, 1, 1e-9]), "two rising numbers and a step"),
        ("lines", with_key(1, line=[-1e308, 1e308, 1e303]), "two rising numbers and a step"),
        ("lines", with_key(1, has_gaps=True), "fields of another kind"),
        ("lines", with_key(0, line=[0, 1, 1]), "fields of another kind"),
        ("lines", with_key(1, name="other"), "do not belong together"),
        ("lines", with_key(0, fill=1), "do not belong together"),
        ("lines", lambda columns, _: columns.insert(1, columns[1]), "do not belong together"),
        ("lines", with_literal(1), "only literal is its first bit"),
        ("lines", lambda _, a: a.update(weights=a["weights"] * 0 + 2**30), "A line comes to"),
        ("filled", with_key(0, fill="3"), "fill must be"),
        ("filled", with_key(4, fill=4), "fields of another kind"),
        ("filled", with_key(4, fill=0.5), "fields of another kind"),
        ("filled, dates", lambda columns, _: columns[1].pop("fill"), "do not belong together"),
    ],
)
def test_wrong_lines_and_fills(tmp_path, name, change, message):
    generated(name).model.save(tmp_path / "model")
    description, arrays = container.read(tmp_path / "model")
    change(description["booleanizer"]["columns"], arrays)
    container.write(tmp_path / "model", description, arrays)
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path / "model")
