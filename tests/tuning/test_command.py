import sys
from pathlib import Path

import numpy as np
import pytest

import tsetlinkit as tk
from tsetlinkit._tuning.training import Fold

FIT = "fit birds.csv --quiet --epochs 3 --target"


@pytest.fixture(autouse=True)
def table(tsetlin, birds, clock):
    X, y = birds
    X.assign(species=y).to_csv("birds.csv", index=False)


@pytest.mark.parametrize(("target", "flags"), [("species", "--balanced --seed 7"), ("wing", "")])
def test_the_printed_settings_give_the_same_model(tsetlin, target, flags):
    line = f"{FIT} {target} {flags} --folds 0"
    summary, as_flags, as_call = tsetlin(f"{line} --tune 15 -o tuned").out.splitlines()[:3]
    assert "fell from" in summary
    tsetlin(f"{line} {as_flags} -o again")
    X = tk.read_table("birds.csv")
    y = X.pop(target)
    in_python = eval(f"tk.{as_call.strip()}").fit(X, y)
    for model in tk.load("again"), in_python:
        np.testing.assert_array_equal(model.states_, tk.load("tuned").states_)


def test_defaults_that_stay_are_spelt_out(tsetlin):
    printed = tsetlin(f"{FIT} species --tune 0.01 --folds 0")
    assert "Nothing was tuned" in printed.err
    assert "--clauses 200 -T 800 -s 5.0 --epochs 3\n" in printed.out


def test_flags_stay_fixed_and_the_score_is_called_optimistic(tsetlin):
    out = tsetlin(f"{FIT} species --tune 1 --clauses 10 -s 2.25 -o m --folds 2 --report r.html").out
    assert (tk.load("m").n_clauses, tk.load("m").s) == (10, 2.25)
    assert "optimistic" in out
    assert "optimistic" in Path("r.html").read_text("utf-8")
    assert "optimistic" not in tsetlin(f"{FIT} species --folds 2").out


@pytest.mark.parametrize("flag", ["--group", "--time"])
def test_the_search_keeps_groups_together_and_trains_on_the_past(tsetlin, birds, monkeypatch, flag):
    splits, of, wing = [], Fold.of, birds[0].wing.to_numpy()
    monkeypatch.setattr(Fold, "of", lambda *given: splits.append(given[-1]) or of(*given))
    tsetlin(f"{FIT} species --tune 0.5 --clauses 10 {flag} wing --folds 0")
    assert len(splits) == 5
    for seen, held_out in splits:
        assert not set(wing[seen]) & set(wing[held_out])
        assert flag == "--group" or wing[seen].max() < wing[held_out].min()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--tune 5 --max-rules 3", 2, "--tune contradicts --max-rules"),
        ("--tune 5 --unlimited", 2, "--tune contradicts --unlimited"),
        ("--tune 5 --clauses 4 -T 2 -s 3 --max-literals 2", 2, "nothing to search"),
        ("--tune 0", 1, "--tune must be a number above 0"),
        ("--tune inf", 1, "--tune must be a number above 0"),
        ("--tune 5", 1, "[tune]"),
    ],
)
def test_mistakes_are_told_before_the_table_is_read(tsetlin, monkeypatch, flags, status, message):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert message in tsetlin(f"fit absent.csv --target y {flags}", status).err
