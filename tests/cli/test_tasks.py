"""Each task and each kind of model, through every subcommand."""

import io
import os
import re
import sys
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest

from tsetlinkit import RuleClassifier, load

QUICK = "--quiet --folds 0 -o model"


@pytest.fixture
def houses(tsetlin):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.integers(3, 13, 200) * 10, "town": rng.choice([*"abc"], 200)})
    price = 1000 + 500 * (frame.area > 70) + 200 * (frame.town == "a") + rng.normal(0, 5, 200)
    frame = frame.assign(price=price.round(2), dear=np.where(price > 1600, "yes", "no"))
    frame.to_csv("houses.csv", index=False)
    return frame


def table(printed, **options):
    return pd.read_csv(io.StringIO(printed.out), **options)


def write(**columns):
    pd.DataFrame(columns).to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("values", "flags", "kind"),
    [
        (["cat", "dog", "7"], "", "RuleClassifier"),
        ([True, False], "", "RuleClassifier"),
        ([0.5, 1.5], "", "RuleClassifier"),
        (range(3, 9), "", "RuleClassifier"),
        ([1.0, 2.0, 3.0], "", "RuleClassifier"),
        ([f"{n:03}" for n in range(30)], "", "RuleClassifier"),
        (range(3, 9), "--task regression", "RuleRegressor"),
        (range(30), "", "RuleRegressor"),
        (range(30), "--task classification", "RuleClassifier"),
        ([0.5, 1.25, 2], "", "RuleRegressor"),
        (["$5", "$10", "$20"], "", "RuleRegressor"),
    ],
)
def test_the_task_follows_from_the_target(tsetlin, values, flags, kind):
    write(x=range(60), y=[*values] * (60 // len(values)))
    printed = tsetlin(f"fit t.csv --target y --max-rules 2 {QUICK} {flags}").out
    assert type(load("model")).__name__ == kind
    task = "regression" if kind == "RuleRegressor" else "classification"
    assert printed.startswith("Predicting y" if flags else f"Task: {task}")


def test_the_default_model_is_pythons_and_is_printed_whole(tsetlin, houses):
    printed = tsetlin(f"fit houses.csv --target dear --ignore price {QUICK}").out
    X, y = houses[["area", "town"]], houses.dear
    expected = RuleClassifier(random_state=0).fit(X, y)
    assert f"The whole model:\n{expected.rules(X, y)}\n" in printed
    assert (load("model").predict_proba(X) == expected.predict_proba(X)).all()
    assert "Cross-validated" not in printed


def test_flags_reach_the_rule_model(tsetlin, houses):
    limits = "--max-rules 1 --max-conditions 2 --decreasing AREA"
    tsetlin(f"fit houses.csv --target price --group dear {limits} --quiet --folds 2 -o model")
    model = load("model")
    assert (model.max_rules, model.max_conditions, model.monotonic_cst) == (1, 2, {"area": -1})
    assert model.feature_names_in_.tolist() == ["area", "town"]


@pytest.mark.parametrize("flags", ["", "--unlimited", "--machine"])
@pytest.mark.parametrize(("target", "other"), [("price", "dear"), ("dear", "price")])
def test_every_model_serves_every_subcommand(tsetlin, houses, target, other, flags):
    tsetlin(f"fit houses.csv --target {target} --ignore {other} {flags} {QUICK}")
    model, X = load("model"), houses[["area", "town"]]
    family = "Tsetlin" if flags == "--machine" else "Rule"
    assert type(model).__name__ == family + ("Regressor" if target == "price" else "Classifier")
    predicted = table(tsetlin("predict model houses.csv")).prediction.tolist()
    assert predicted == pytest.approx(model.predict(X).tolist())
    score = model.score(X, houses[target])
    assert score > 0.9
    assert re.search(rf"(R2|accuracy) +{score:.3f}", tsetlin("evaluate model houses.csv").out)
    assert tsetlin("rules model").out == f"{model.rules()}\n"
    assert set(table(tsetlin("rules model -o -")).rule) >= set(map(str, model.rules()))

    shares = table(tsetlin("explain model houses.csv -o -"))
    assert shares.row.tolist() == list(range(1, 201))
    assert shares.prediction.tolist() == pytest.approx(predicted)
    total = shares.baseline + shares.from_area + shares.from_town
    assert total.tolist() == pytest.approx(shares.score.tolist(), abs=1e-6)
    printed = tsetlin("explain model houses.csv --row 7 2").out
    assert re.findall(r"^Row (\d+)", printed, re.M) == ["7", "2"]
    if type(model).__name__ != "TsetlinClassifier":
        assert type(model).__name__ in tsetlin("formulas model houses.csv", 1).err


def test_explain_finds_the_change_that_flips_a_row(tsetlin, houses):
    write(area=[120], town=["b"])
    tsetlin(f"fit houses.csv --target dear --ignore price {QUICK}")
    assert re.search(
        r"With town = a, the prediction is yes", tsetlin("explain model t.csv --flip").out
    )
    tsetlin(f"fit houses.csv --target price --ignore dear {QUICK}")
    assert "--to" in tsetlin("explain model t.csv --flip", 1).err
    assert "town" in table(tsetlin("explain model t.csv --flip --to 1600 -o -")).flip[0]
    assert "No change" in tsetlin("explain model t.csv --flip --to 9000").out
    assert "predicts a number" in tsetlin("predict model t.csv --probabilities", 1).err


@pytest.mark.parametrize(("low", "high"), [("1.000,50 €", "2.000,50 €"), ("1.000", "2.000")])
def test_a_quantity_is_read_as_the_file_writes_numbers(tsetlin, monkeypatch, low, high):
    text = "x;y\n" + f"0,5;{low}\n1,5;{high}\n" * 30
    for line in f"fit - --target y --task regression {QUICK}", "evaluate model -":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        printed = tsetlin(line).out
    assert float(re.search(r"R2 +(\S+)", printed)[1]) > 0.99
    predicted = load("model").predict(pd.DataFrame({"x": [0.5, 1.5]}))
    assert predicted == pytest.approx([1000, 2000], rel=0.05)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read_twice_and_called_by_its_name(tsetlin):
    def fit(target, status):
        writer = Thread(target=Path("pipe").write_text, args=[text], daemon=True)
        writer.start()
        printed = tsetlin(f"fit pipe --target {target} --task regression {QUICK}", status)
        writer.join()
        return printed

    os.mkfifo("pipe")
    text = "x;y\n" + "0,5;1.000,5\n1,5;2.000,5\n" * 30
    fit("y", 0)
    assert load("model").predict(pd.DataFrame({"x": [1.5]})) == pytest.approx(2000, rel=0.05)
    assert "error: pipe: " in fit("z", 1).err


def test_one_label_in_several_spellings(tsetlin):
    write(x=[*"abab"] * 10, y=["1", "0", "1.0", "0"] * 10)
    assert "'1.0' and '1' were taken as the same" in tsetlin(f"fit t.csv --target y {QUICK}").err
    assert load("model").classes_.tolist() == [0, 1]
    write(x=[*"aaab"], y=["1", "1.0", "True", "false"])
    assert re.search(r"accuracy +1\.000", tsetlin("evaluate model t.csv").out)


def test_keep_copies_an_input_column_as_typed(tsetlin):
    write(cost=["$1.50", "$20.00"] * 20, member=["TRUE", "FALSE"] * 20, y=[*"ab"] * 20)
    tsetlin(f"fit t.csv --target y {QUICK}")
    lines = tsetlin("predict model t.csv --keep cost --keep member").out.splitlines()
    assert lines[:3] == ["cost,member,prediction", "$1.50,TRUE,a", "$20.00,FALSE,b"]


def test_chosen_rows_keep_their_own_shares(tsetlin, birds):
    birds[0].assign(species=birds[1]).to_csv("birds.csv", index=False)
    tsetlin("fit birds.csv --target species --max-rules 3 --folds 0 --quiet -o model")
    tsetlin("explain model birds.csv -o all.csv")
    tsetlin("explain model birds.csv --row 9 2 -o two.csv")
    wanted = pd.read_csv("all.csv").iloc[[8, 1]].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("two.csv"), wanted)
