"""ONNX Runtime gives Python's results."""

import json
import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from awkward_tables import (
    AWKWARD,
    REAL_TABLES,
    TYPED,
    as_passed,
    awkward,
    from_categories,
    real_table,
    typed,
)
from generated_models import ALL, Case, generated
from line_cases import line_case
from scipy import sparse
from sklearn.base import is_regressor
from tools import need_module

from tsetlinkit import (
    Booleanizer,
    CompositeClassifier,
    ImageBooleanizer,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    export,
    load,
)
from tsetlinkit._cli.main import main
from tsetlinkit._export.onnx import sums
from tsetlinkit._model.clauses import Clauses

GAP = "<gap>"


def session_of(path):
    onnx, runtime = need_module("onnx"), need_module("onnxruntime")
    onnx.checker.check_model(str(path), full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@pytest.fixture
def exported(tmp_path):
    need_module("onnx")

    def session(model, **options):
        export(model, "onnx", tmp_path / "model.onnx", **options)
        return session_of(tmp_path / "model.onnx")

    return session


def run(session, X):
    types = {one.name: one.type for one in session.get_inputs()}
    properties = session.get_modelmeta().custom_metadata_map
    feed = {}
    for column, name in json.loads(properties["inputs"]).items():
        cells = X[column]
        if types[name] == "tensor(string)":
            gap = json.loads(properties["missing_text"])
            feed[name] = cells.astype(object).where(cells.notna(), gap).to_numpy(object)
        elif cells.dtype.kind == "M":
            local = cells.dt.tz_localize(None)
            feed[name] = ((local - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(1, "s")).to_numpy()
        else:
            feed[name] = cells.to_numpy(np.float64)
    if not feed:
        dtype = np.float32 if types["X"] == "tensor(float)" else np.float64
        feed["X"] = (X.toarray() if sparse.issparse(X) else X).astype(dtype)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_agrees(session, case):
    found = run(session, case.X)
    if not isinstance(case.model, CompositeClassifier):
        assert found["sums"].dtype == np.int64
        assert np.array_equal(found["sums"], case.sums)
    if is_regressor(case.model):
        assert np.array_equal(found["value"], case.predictions)
        return
    assert found["label"].tolist() == case.predictions.tolist()
    assert np.array_equal(found["scores"], case.call("decision_function"))
    np.testing.assert_allclose(found["probabilities"], case.call("predict_proba"), atol=1e-12)


@pytest.mark.parametrize("name", [name for name in ALL if name != "nul"])
def test_every_family_agrees(name, exported):
    case = generated(name)
    assert_agrees(exported(case.model), case)


@pytest.mark.parametrize("name", AWKWARD)
def test_cells_are_read_as_in_python(name, exported):
    case = awkward(name)
    assert_agrees(exported(case.model, missing_text=GAP), case)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lines_count_their_steps_as_python_does(dtype, exported):
    case = line_case(dtype=dtype)
    assert_agrees(exported(case.model), case)


@pytest.mark.parametrize("name", ["classic", "fuzzy", "patches, coalesced"])
def test_many_blocks_of_clauses(name, exported, monkeypatch):
    monkeypatch.setattr(sums, "_LITERALS_PER_BLOCK", 5)
    monkeypatch.setattr(sums, "_CELLS_PER_BLOCK", 7)
    assert_agrees(exported(generated(name).model), generated(name))


@pytest.mark.parametrize("name", ["classic", "labels", "patches", "words", "quantity", "lines"])
def test_one_row_and_none(name, exported):
    case = generated(name)
    session = exported(case.model)
    assert_agrees(session, Case(case.model, case.X[:1]))
    assert {len(output) for output in run(session, case.X[:0]).values()} == {0}


@pytest.mark.parametrize("n_rules", [0, 40])
def test_no_rules_and_sums_beyond_32_bits(n_rules, exported):
    model = deepcopy(generated("rules").model)
    voter = Clauses.of([[0]] * n_rules, np.full((n_rules, 1), 2**31 - 1), np.ones(1))
    model._adopt(replace(model._model, rule_clauses=voter, if_missing=None))
    assert_agrees(exported(model), Case(model, generated("rules").X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_is_one_matrix(dtype, exported):
    X = np.random.default_rng(0).choice([0.1, 0.3, 0.7, np.nan], (200, 4)).astype(dtype)
    model = TsetlinClassifier(10, n_epochs=3, random_state=0).fit(X, X[:, 0] > 0.2)
    session = exported(model)
    ((name, shape),) = ((one.name, one.shape) for one in session.get_inputs())
    assert (name, shape) == ("X", ["rows", 4])
    assert_agrees(session, Case(model, X))


def test_adaptive_signals(exported):
    X = np.random.default_rng(0).normal(0, 1, (100, 20, 2))
    booleanizer = ImageBooleanizer("adaptive", signals=True)
    model = TsetlinClassifier(10, patch_shape=3, booleanizer=booleanizer, random_state=0)
    assert_agrees(exported(model.fit(X, X[:, 0, 0] > 0)), Case(model, X))


def test_columns_named_like_outputs_and_zones(exported, birds):
    X, y = birds
    X = X.set_axis(["label", "label_", "", "Cast/9"], axis=1)
    X["seen"] = pd.date_range("2020", periods=len(X), freq="17h", tz="Europe/Oslo")
    model = TsetlinClassifier(10, n_epochs=3, random_state=0).fit(X, y)
    session = exported(model)
    names = [one.name for one in session.get_inputs()]
    assert names == ["label__", "label_", "_", "Cast/9", "seen"]
    assert_agrees(session, Case(model, X))


@pytest.mark.parametrize("name", TYPED)
def test_values_keep_their_meaning(name, exported):
    case = typed(name)
    found = run(exported(case.model), as_passed(case))
    assert np.array_equal(found["scores"], case.call("decision_function"))


@pytest.mark.parametrize("unit", [1e-50, 1e-150])
def test_tiny_targets(exported, unit):
    X = pd.DataFrame({"a": np.arange(40) % 2})
    model = RuleRegressor().fit(X, (3 + 4 * X.a) * unit)
    np.testing.assert_allclose(model.predict(X[:2]), [3 * unit, 7 * unit])
    assert_agrees(exported(model), Case(model, X))


def test_what_python_refuses_stops_the_run(exported):
    case, images = generated("rules"), generated("image, adaptive")
    with pytest.raises(Exception, match="Column 'size' holds infinity"):
        run(exported(case.model), case.X.assign(size=np.inf))
    with pytest.raises(Exception, match="X holds NaN"):
        run(exported(images.model), images.X * np.nan)


def test_a_letter_new_to_unicode_is_read_as_in_python_or_stops_the_run(exported):
    model = awkward("words").model
    session = exported(model)
    for letter in "\U00031350", "\U0002ebf0", "\u1c89", "\u0378":  # of 15.0, 15.1, 16.0 and none
        case = Case(model, pd.DataFrame({"cell": [f"free{letter}"]}))
        try:
            found = run(session, case.X)["sums"].tolist()
        except Exception as error:
            found = case.sums.tolist() if "does not know" in str(error) else error
        assert found == case.sums.tolist()


def test_a_word_with_too_many_spellings_refuses_the_rare_ones(exported):
    word = "i" * 60
    X = pd.DataFrame({"note": [f"a b c{n} {word * (n % 2)}" for n in range(40)]})
    model = RuleClassifier().fit(X, np.arange(40) % 2)
    session = exported(model)
    assert_agrees(session, Case(model, X))
    with pytest.raises(Exception, match="normalize"):
        run(session, pd.DataFrame({"note": ["\u2172" * 20]}))


def test_refusals(exported):
    with pytest.raises(InputError, match="NUL"):
        exported(generated("nul").model)
    with pytest.raises(InputError, match="missing_text='<NA>'"):
        exported(from_categories(["", "a"]).model)
    with pytest.raises(InputError, match="missing_text must be"):
        exported(generated("rules").model, missing_text=np.nan)
    case = generated("words")
    members = [TsetlinClassifier(4, booleanizer=Booleanizer(), n_epochs=1)]
    signals = TsetlinClassifier(4, patch_shape=1, n_epochs=1)
    mixed = CompositeClassifier([*members, signals]).fit(
        case.X[["size"]].fillna(0).clip(0, 9), case.predictions
    )
    with pytest.raises(InputError, match="different ways"):
        exported(mixed)


def test_without_the_package(tmp_path, monkeypatch, birds):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"\[onnx\].* pip install"):
        export(RuleClassifier(1, random_state=0).fit(*birds), "onnx", tmp_path / "model.onnx")


@pytest.mark.parametrize(
    "name", [n if n == "penguins" else pytest.param(n, marks=pytest.mark.slow) for n in REAL_TABLES]
)
def test_the_command_on_a_raw_table(name, shared_data, tmp_path):
    need_module("onnx")
    path, frame, target = real_table(shared_data, name)
    model, graph = str(tmp_path / "m.tsetlin"), str(tmp_path / "m.onnx")
    assert not main(["fit", str(path), "--target", target, "--folds", "0", "--quiet", "-o", model])
    assert not main(["export", model, "--to", "onnx", "-o", graph])
    assert_agrees(session_of(graph), Case(load(model), frame.drop(columns=target)))
