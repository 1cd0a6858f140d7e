"""What `export` and `tsetlin export` do for every target."""

from pathlib import Path

import numpy as np
import pytest
from generated_models import generated
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tsetlinkit import CompositeClassifier, InputError, TsetlinClassifier, export
from tsetlinkit._cli.main import main
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.ensemble import cuts
from tsetlinkit._model.task import Regression


@pytest.fixture(autouse=True)
def saved_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generated("rules").model.save("m.tsetlin")


def status_of(line):
    try:
        return main(["export", *line.split()])
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [
        ("rules", "", {}),
        ("composite", "--name two", {"name": "two"}),
        ("patches", "--input-type uint8", {"input_type": "uint8"}),
    ],
)
def test_the_command_writes_what_the_function_does(name, flags, options):
    generated(name).model.save("m.tsetlin")
    assert status_of(f"m.tsetlin --to c -o a.h {flags}") == 0
    export(generated(name).model, "c", "b.h", **options)
    assert Path("a.h").read_bytes() == Path("b.h").read_bytes()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("m.tsetlin --to rust -o out", 2, "choose from"),
        ("m.tsetlin --to sql -o out --dialect cobol", 2, "portable"),
        ("m.tsetlin --to c", 2, "-o"),
        ("m.tsetlin --to sql -o out --input-type uint8", 2, "--input-type is for --to c, not sql"),
        ("m.tsetlin --to c -o ./m.tsetlin", 1, "would overwrite the input"),
        ("m.tsetlin --to c -o -", 1, "Give a file name"),
        ("m.tsetlin --to c -o no/out", 1, "folder does not exist"),
        ("m.tsetlin --to c -o out --name 9", 1, "C identifier"),
        ("absent --to c -o out", 1, "absent"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_files_alone(capsys, line, status, message):
    before = Path("m.tsetlin").read_bytes()
    assert status_of(line) == status
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_mistakes_in_python():
    model = generated("rules").model
    with pytest.raises(InputError, match=r"no target 'Verilog'\. Did you mean 'verilog'"):
        export(model, "Verilog", "out")
    with pytest.raises(InputError, match=r"'c' has no option 'pipelined'.*'name', 'input_type'"):
        export(model, "c", "out", pipelined=True)
    with pytest.raises(InputError, match=r"A str cannot be exported.*load\(path\)"):
        export("m.tsetlin", "c", "out")
    with pytest.raises(InputError, match="path must be a file name"):
        export(model, "c", None)
    for unfitted in TsetlinClassifier(), CompositeClassifier():
        with pytest.raises(NotFittedError, match="Call fit first"):
            export(unfitted, "c", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize("to", LANGUAGES)
def test_a_link_that_no_exporter_knows_is_refused_by_name(to, monkeypatch):
    model = generated("quantity").model
    monkeypatch.setattr(Regression, "link", "cubic")
    with pytest.raises(InputError, match=f"needs 'cubic link'.*{LANGUAGES[to].title}"):
        export(model, to, "out")
    assert not Path("out").exists()


def test_the_steps_of_a_pipeline_are_not_dropped_in_silence(small):
    X = np.random.default_rng(0).normal(size=(40, 2))
    pipeline = make_pipeline(StandardScaler(), small())
    for model in pipeline, CompositeClassifier([pipeline]):
        with pytest.raises(InputError, match="Pipeline"):
            export(model.fit(X, X[:, 0] > 0), "c", "out")


@pytest.mark.parametrize("precision", [16, 32])
def test_a_cut_is_the_last_double_that_does_not_round_above_its_threshold(precision):
    narrow = np.finfo(f"float{precision}")
    spread = np.random.default_rng(0).normal(size=200) * 10.0 ** np.linspace(-9, 4, 200)
    thresholds = [*spread, 0, float(narrow.max), float(narrow.min), -1e300]
    found = cuts(thresholds, precision)
    with np.errstate(over="ignore"):
        rounded = np.array(thresholds, narrow.dtype)
        assert not (found.astype(narrow.dtype) > rounded).any()
        assert (np.nextafter(found, np.inf).astype(narrow.dtype) > rounded).all()
