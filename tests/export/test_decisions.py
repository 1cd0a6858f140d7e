"""C, ONNX and Verilog with a cut-off and under the log link."""

import json
import re
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from c_programs import WARNINGS, Program
from decision_cases import classifier, decided, frequency_model, policies, with_exposure
from numpy.testing import assert_allclose, assert_array_equal
from tools import need_module, run_program

from tsetlinkit import export

X = policies()[0].drop_duplicates()


@pytest.fixture(scope="module")
def classifiers():
    """For each class, cut-offs beyond every row, and ones that some rows meet exactly."""
    found = []
    for label, probabilities in zip(["high", "low"], classifier().predict_proba(X).T, strict=True):
        levels = np.unique(probabilities)
        thresholds = 1e-200, levels[2], np.nextafter(levels[2], 1), levels[-1]
        found += [classifier(pos_label=label, threshold=float(one)) for one in thresholds]
    assert len({tuple(decided(model, X)) for model in found}) == len(found)
    return found


@pytest.fixture(scope="module")
def regressors():
    """Also with predictions near both ends of a double."""
    model = frequency_model()
    far = (replace(model._model, score_offset=offset) for offset in (-700.0, 700.0))
    return [model, *(copy(model)._adopt(one) for one in far)]


def test_c_predicts_as_python_without_libm(classifiers, regressors, tmp_path):
    models = [*classifiers, *regressors]
    program = Program(tmp_path, models)
    for model in classifiers:
        indices = program.on_rows(model, X)[:, -1].astype(int)
        assert_array_equal(model.classes_[indices], decided(model, X))
    for model in regressors:
        assert_allclose(program.on_rows(model, X)[:, -1], model.predict(X), rtol=1e-15)
    source = "".join(f'#include "m{at}.h"\n' for at in range(len(models)))
    (tmp_path / "all.c").write_text(source)
    for compiler in "gcc", "clang":
        run_program(compiler, "-std=c99", *WARNINGS, "-fsyntax-only", "all.c", cwd=tmp_path)


def test_onnx_predicts_as_python(classifiers, regressors, tmp_path):
    runtime, path = need_module("onnxruntime"), tmp_path / "m.onnx"
    for model in [*classifiers, *regressors]:
        export(model, "onnx", path)
        session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
        found = session.run(None, {name: X[name].to_numpy() for name in X})[0]
        facts = session.get_modelmeta().custom_metadata_map
        if model in classifiers:
            assert_array_equal(found, decided(model, X))
            assert json.loads(facts["pos_label"]) == model.pos_label
            assert json.loads(facts["threshold"]) == model.threshold
        else:
            assert_allclose(found, model.predict(X), rtol=1e-14)
            assert json.loads(facts["exposure"]) == "years"


def test_verilog_predicts_as_python(classifiers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for at, model in enumerate([*classifiers, frequency_model()]):
        if model in classifiers:  # the bench compares with this
            assert_array_equal(model.predict(X), decided(model, X))
        export(model, "verilog", "m.v", rows=X, pipelined=at % 3 == 0)
        run_program("iverilog", "-g2005", "-Wall", "-o", "run", "m.v", "m_tb.v")
        assert run_program("vvp", "-n", "run").decode() == f"PASS: {len(X)} rows\n"
        if at in (0, 1, 5):
            assert run_program("verilator", "--lint-only", "-Wall", "m.v") == b""
    formula = re.search(r"prediction +(exp\(.*)", (tmp_path / "m.v").read_text())[1]
    assert_allclose(eval(formula, {"exp": np.exp, "value": model._sums(X)[:, 0]}), model.predict(X))


@pytest.mark.parametrize("to", ["c", "onnx", "verilog"])
def test_the_heading_states_the_decision_and_the_exposure(to, tmp_path):
    def heading(model):
        export(model, to, tmp_path / "m")
        if to == "onnx":
            return need_module("onnx").load(tmp_path / "m", "protobuf").doc_string
        return re.split(r"\*/|\nmodule ", (tmp_path / "m").read_text())[0]

    text = heading(classifier(pos_label="high", costs={"high": 4}))
    assert re.search(r"ositive class:? +high\n.*ut-off.*probability of 0.2 or more", text)
    assert "more than 0.5" in heading(classifier())
    text = heading(with_exposure(frequency_model(), "model_years */\n\0\ud800 end"))
    assert re.search(r"one unit of model_years .*\\n\\x00\\ud800 end", text)
