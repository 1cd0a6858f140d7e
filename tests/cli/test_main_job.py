import io
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tsetlinkit import TsetlinClassifier, load

RULES = "fit birds.csv --target species --quiet"
FIT = f"{RULES} --clauses 20"


@pytest.fixture
def trained(tsetlin, birds):
    birds[0].join(birds[1]).to_csv("birds.csv", index=False)
    return tsetlin(f"{FIT} --folds 2 -o model")


def table(printed):
    return pd.read_csv(io.StringIO(printed.out), dtype=str, keep_default_na=False)


def test_fit_shows_the_columns_a_score_and_rules(trained):
    assert re.search(r"mass +number, 16 thresholds; some missing", trained.out)
    assert float(re.search(r"accuracy +log-loss\n +this model +(\S+)", trained.out)[1]) > 0.9
    assert re.search(
        r"Votes for gentoo\n.*wing > 20\d AND island = Biscoe.*100% gentoo", trained.out
    )


def test_the_saved_model_is_the_one_python_trains_on_all_rows(trained, birds):
    expected = TsetlinClassifier(20, random_state=0).fit(*birds)
    assert (load("model").states_ == expected.states_).all()


def test_predict_matches_columns_by_name_and_keeps_the_order(trained, tsetlin, birds):
    new = birds[0][::-1]
    new[new.columns[::-1]].assign(id=[f"{n:04}" for n in range(300)]).to_csv("new.csv", index=False)
    tsetlin("predict model new.csv -o out.csv")
    assert pd.read_csv("out.csv").to_dict("list") == {
        "prediction": list(load("model").predict(new))
    }
    full = table(tsetlin("predict model new.csv --keep id --probabilities"))
    assert full.id[7] == "0007"
    assert full.probability_gentoo.astype(float).tolist() == list(
        load("model").predict_proba(new)[:, 2]
    )


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["true", "false"], ["true", "false"]),
        (["007", "7"], ["007", "7"]),
        (["-1", "+1"], ["-1", "+1"]),
        (["10", "9"], ["10", "9"]),
        (["=SUM(A1)", "größe"], ["'=SUM(A1)", "größe"]),
    ],
)
def test_labels_are_written_as_typed_but_never_as_formulas(tsetlin, labels, written):
    pd.DataFrame({"code": ["a1", "22"] * 20, "y": labels * 20}).to_csv("t.csv", index=False)
    tsetlin("fit t.csv --target y -o model")
    assert table(tsetlin("predict model t.csv")).prediction.tolist() == written * 20
    assert re.search(r"accuracy +1\.000", tsetlin("evaluate model t.csv").out)
    Path("digits.csv").write_text("code\n22\n")  # text in training, so text now
    assert table(tsetlin("predict model digits.csv")).prediction.tolist() == written[1:]


def test_evaluate_and_rules(trained, tsetlin, birds):
    model = load("model")
    assert re.search(
        rf"accuracy +{model.score(*birds):.3f}", tsetlin("evaluate model birds.csv").out
    )
    assert tsetlin("rules model").out == f"{model.rules()}\n"
    tsetlin("rules model --top 2 -o rules.csv")
    assert pd.read_csv("rules.csv").rule.tolist() == [str(rule) for rule in model.rules().top(2)]


def test_a_model_from_python_serves_the_command(tsetlin, birds, small):
    X, y = birds[0], (birds[1] == "gentoo").rename("is_gentoo")
    model = small().fit(X, y)
    model.save("model")
    X.join(y).to_csv("t.csv", index=False)
    assert re.search(rf"accuracy +{model.score(X, y):.3f}", tsetlin("evaluate model t.csv").out)


def test_flags_reach_the_model(trained, tsetlin):
    tsetlin(
        f"{FIT} -o m -T 9 -s 2 --epochs 2 --max-literals 3 --balanced --seed 4"
        " --ignore mass --text wing"
    )
    model = load("m")
    assert (model.T, model.s, model.n_iter_, model.max_literals) == (9, 2, 2, 3)
    assert (model.class_weight, model.random_state) == ("balanced", 4)
    assert model.feature_names_in_.tolist() == ["wing", "island", "ringed"]
    assert "wing = 200" in model.booleanizer_.get_feature_names_out()


def test_a_warning_is_one_line(trained, tsetlin, birds):
    birds[0].assign(island="Anvers").to_csv("new.csv", index=False)
    assert re.fullmatch(r"tsetlin: warning: .*'Anvers'.*\n", tsetlin("predict model new.csv").err)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit nowhere.csv --target y", 1, "nowhere.csv: No such file"),
        ("fit birds.csv --target Specis", 1, "Did you mean 'species'"),
        ("fit birds.csv --target mass --task classification", 1, "too many for classes"),
        ("fit birds.csv --target mass", 1, "'mass' is missing in data rows"),
        ("fit birds.csv --target island --task regression", 1, "must hold numbers"),
        (f"{FIT} --seed -1", 1, "--seed must be a whole number from 0"),
        (f"{FIT} --clauses 0", 1, "--clauses must be"),
        (f"{FIT} --jobs 0", 1, "--jobs must be a whole number other than 0, not 0"),
        (f"{FIT} --epochs 0", 1, "--epochs must be a whole number from 1 up, not 0"),
        (f"{FIT} --folds 1", 1, "--folds must be 0, or"),
        (f"{FIT} -o -", 1, "-o cannot write to standard output"),
        (f"{FIT} --report birds.csv", 1, "--report birds.csv would overwrite"),
        (f"{FIT} --report a -o ./a", 1, "two different names"),
        (f"{FIT} --max-rules 5", 2, "--clauses contradicts --max-rules"),
        (f"{FIT} --group island --time wing", 2, "--group contradicts --time"),
        (f"{FIT} --group species", 2, "--group names the target"),
        (f"{FIT} --time island", 1, "no dates, times or numbers"),
        (f"{FIT} --time wings", 1, "Did you mean 'wing'"),
        (f"{FIT} --group mass", 1, "--group 'mass' is missing in data rows"),
        (f"{RULES} --unlimited --max-conditions 2", 2, "--unlimited contradicts --max-conditions"),
        (f"{RULES} --max-rules 0", 1, "--max-rules must be"),
        (f"{RULES} --increasing wing", 1, "has 3 classes"),
        (f"{RULES} --increasing island", 1, "holds text or dates"),
        ("fit birds.csv --target wing --balanced", 1, "--balanced weighs classes"),
        ("fit birds.csv --target wing --increasing mass --decreasing mass", 1, "Choose one"),
        ("predict model birds.csv -o out.xlsx", 1, "End the name in .csv"),
        ("rules model -o out.parquet", 1, "End the name in .csv"),
        ("explain model birds.csv --row 301", 1, "--row must be a whole number from 1 to 300"),
        ("explain model birds.csv --flip --to gento", 1, "Did you mean 'gentoo'"),
        ("fit gaps.csv --target y", 1, "'y' is missing in data rows 2"),
        ("fit birds.csv", 2, "--target"),
        (f"{FIT} -s 0.5 -o model", 1, "-s must be a number from 1"),
        (f"{FIT} --colour", 2, "--colour"),
        (f"{FIT} -o birds.csv", 1, "overwrite the input"),
        (f"{FIT} -o no/model", 1, "folder does not exist"),
        (f"{FIT} -o .", 1, "folder"),
        ("predict birds.csv model", 1, "not a tsetlinkit model file"),
        ("predict model model", 1, "model: "),
        ("predict model gaps.csv -o out.csv", 1, "'wing'"),
        ("predict model words.csv -o out.csv", 1, "'long' in column 'wing'"),
        ("predict model birds.csv -o model", 1, "overwrite the input"),
        ("evaluate model birds.csv --target island", 1, "the model's classes"),
        ("rules model --top 0", 1, "--top must be"),
        ("", 2, "COMMAND"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(trained, tsetlin, line, status, message):
    Path("gaps.csv").write_text("x,y\n1,a\n2,\n3,b\n")
    Path("words.csv").write_text("wing,island,mass,ringed\nlong,Dream,3,true\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert re.fullmatch(f"tsetlin: error: .*{message}.*\n", tsetlin(line, status).err)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_leaves_the_model_file(trained):
    before = Path("model").read_bytes()
    words = ["fit", "birds.csv", "--target", "species", "-o", "model", "--epochs", "100000000"]
    # The progress bar tells when training has begun.
    on_terminal = "import sys, runpy; sys.stderr.isatty = lambda: True; runpy.run_module"
    with subprocess.Popen(
        [sys.executable, "-c", f"{on_terminal}('tsetlinkit', run_name='__main__')", *words],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert b"Calibrating" in process.stderr.read(12)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert process.returncode == 130
    assert b"tsetlin: error: Interrupted.\n" in rest
    assert b"Traceback" not in rest
    assert Path("model").read_bytes() == before


def test_help_loads_no_heavy_library():
    script = "import sys, tsetlinkit._cli.main as m; m.parser(); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
