"""The printed score is what the saved model scores on new rows, and says what it measures."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tsetlinkit import load
from tsetlinkit._evaluation.cross_validation import scores_over_folds
from tsetlinkit._evaluation.folds import make_folds
from tsetlinkit._model.task import Binary, Regression

BINARY = Binary(np.arange(2))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tsetlin):
    def run(table, flags=""):
        pd.DataFrame(table).to_csv("t.csv", index=False)
        return tsetlin(f"fit t.csv --target y --quiet -o model {flags}")

    return run


def scores(printed, model="this model"):
    line = re.search(rf"^  {model} (.*)", printed.out, re.MULTILINE)[1]
    return [float(cell.split()[0]) for cell in re.split(r"\s{2,}", line.strip())]


def noise(rng, n_rows=200):
    frame = pd.DataFrame(rng.random((n_rows, 5)).round(4)).add_prefix("x")
    return frame.assign(y=rng.integers(0, 2, n_rows))


@pytest.mark.parametrize("flags", ["", "--chunked", "--time id", "--group id", "--clauses 40"])
def test_copies_with_ids_of_their_own_do_not_lift_noise(fit, rng, flags):
    table = pd.concat([noise(rng)] * 3).sample(frac=1, random_state=0).assign(id=np.arange(600))
    printed = fit(table, f"--folds 3 --max-rules 6 {flags}" if "cl" not in flags else flags)
    for model in "this model", "tree of depth 4":
        assert scores(printed, model)[0] == pytest.approx(0.5, abs=0.11)
    assert "400 of the 600 rows are copies" in printed.err


def test_copies_of_a_rare_class_count_once(fit, rng):
    table = noise(rng).assign(y=np.arange(200) < 10)
    printed = fit(pd.concat([table, *[table[:10]] * 18]), "--max-rules 4 --folds 2")
    assert "average precision" in printed.out
    assert scores(printed, "constant guess")[1] == pytest.approx(0.05, abs=0.005)
    assert scores(printed)[1] < 0.15


def test_an_alarm_of_two_distinct_rows_is_learnt(fit):
    alarm = np.arange(1000) < 60
    printed = fit({"alarm": alarm, "y": alarm}, "--folds 2")
    assert scores(printed)[:2] == [1, 1]
    assert "copies" not in printed.err
    assert "distinct" not in printed.err


@pytest.mark.parametrize("own", [{}, {"ticket": 7 * np.arange(800)}])
def test_a_score_on_few_distinct_rows_says_so(fit, rng, own):
    printed = fit(pd.concat([noise(rng, 40)] * 20).assign(**own), "--folds 2 --max-rules 2")
    assert "only 40 distinct rows" + ", apart from 'ticket'" * bool(own) in printed.err
    assert "gives the target away" not in printed.err


@pytest.mark.parametrize("flags", ["", "--chunked"])
@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("form", ["{}:{:02}", "${}.{:02}"])
def test_baselines_and_folds_read_columns_as_the_model_does(tsetlin, rng, form, name, flags):
    minutes = rng.permutation(1440)[:200]
    cells = [form.format(*divmod(minute, 60)) for minute in minutes]
    table = pd.DataFrame({"a": cells, "when": cells[::-1], "y": minutes > 700})
    if name == "t.csv":
        table.to_csv(name, index=False)
    else:
        pytest.importorskip("pyarrow")
        table.to_parquet(name)
    printed = tsetlin(f"fit {name} --target y --folds 2 --max-rules 1 --time when {flags}")
    assert scores(printed, "linear model")[0] > 0.99
    assert "in order of when" in printed.out
    assert "an ID" not in printed.err


@pytest.mark.parametrize("as_counts", [False, True])
def test_a_table_of_few_categories_scores_what_new_rows_do(fit, rng, as_counts):
    chances = rng.choice([0.15, 0.85], (4, 3))

    def rows(n):
        a, b = rng.integers(0, 4, n), rng.integers(0, 3, n)
        columns = {"a": np.array([*"pqrs"])[a], "b": np.array([*"uvw"])[b]}
        return pd.DataFrame(columns | {"y": (rng.random(n) < chances[a, b]).astype(int)})

    table, new = rows(1500), rows(10_000)
    counted = table.value_counts().reset_index()
    printed = fit(counted, "--weight count --folds 3") if as_counts else fit(table, "--folds 3")
    accuracy = load("model").score(new[["a", "b"]], new.y)
    assert scores(printed)[1] == pytest.approx(accuracy, abs=0.025)
    assert "copies" not in printed.err


def test_a_column_that_only_names_the_group_gives_nothing_away(fit, rng):
    table = noise(rng, 50).loc[np.arange(50).repeat(20)].assign(z=rng.random(1000))
    table = table.assign(site=table.index, leak=table.y + table.z / 2)
    printed = fit(table, "--group site --folds 2 --max-rules 1")
    assert re.findall(r"'(\w+)' gives the target away", printed.err) == ["leak"]


def test_folds_count_by_their_rows(fit):
    i = np.arange(408)
    y = i % 2 ^ ((i % 10 < 4) & (i < 400))
    printed = fit({"x": i % 2, "site": ["big"] * 400 + [*"aabbccdd"], "y": y}, "--group site")
    assert "The folds hold out 400, 2, 2, 2 and 2 rows" in printed.out
    # Trained on 8 rows a model says y = x, which is right on 240 of the 400 and on all 8.
    assert scores(printed)[1] == scores(printed, "linear model")[1] == round(248 / 408, 3)


def test_time_is_no_input_and_a_tiny_last_fold_is_named(fit):
    i = np.arange(300)
    day = np.where(i < 290, "2024-01-01", "2024-02-01")
    printed = fit({"x": i % 2, "day": day, "y": i % 2}, "--time day")
    assert load("model").feature_names_in_.tolist() == ["x"]
    assert "The fold holds out 10 rows." in printed.out
    assert "rests on only 10 of the 300 rows" in printed.err


def test_no_copy_of_a_scored_row_is_trained_on_in_any_kind_of_fold(rng):
    source, column = rng.integers(0, 60, 200), pd.Series(rng.integers(0, 9, 200), name="c")

    def originals(rows):
        _, firsts, places = np.unique(source[rows], return_index=True, return_inverse=True)
        return firsts[places]

    for how in {}, {"group": column}, {"time": column}:
        splits = make_folds(BINARY, source % 2, 4, 0, originals=originals, **how).splits
        assert len(splits) >= 3
        assert not any(set(source[seen]) & set(source[scored]) for seen, scored in splits)
        assert pd.Series(source[np.concatenate([scored for _, scored in splits])]).is_unique


def test_measures_that_a_fold_cannot_give_are_of_all_rows(rng):
    truth, p, weights = np.arange(90) // 80, rng.random(90).round(1), rng.uniform(1, 2, 90)
    parts = [slice(0, 60), slice(60, 88), slice(88, 90)]
    for rare in 0, 1:
        y, chances = truth ^ 1 - rare, np.column_stack([1 - p, p])
        found = scores_over_folds(BINARY, [(y[at], chances[at], weights[at]) for at in parts])
        assert list(found) == ["ROC AUC", "average precision", "log-loss", "accuracy"]
        assert [score.mean for score in found.values()][:2] == pytest.approx([
            metrics.roc_auc_score(y, p, sample_weight=weights),
            metrics.average_precision_score(truth, chances[:, rare], sample_weight=weights),
        ])  # fmt: skip
    y = np.arange(90.0)
    found = scores_over_folds(
        Regression(), [(y[at], y[at] + 9 * p[at], weights[at]) for at in parts]
    )
    assert found["R2"].mean == pytest.approx(metrics.r2_score(y, y + 9 * p, sample_weight=weights))


def rare_outcome(n_rows=4000):
    i = np.arange(n_rows)
    return pd.DataFrame({"late": i % 4 == 0, "y": ((i % 100 == 0) | (i % 1000 == 1)).astype(int)})


def test_a_rare_outcome_is_not_headed_by_accuracy(fit, tsetlin):
    printed = fit(rare_outcome(), "--folds 2 --report p.html")
    assert re.search(r"1000 rows, 4.0% y, lift 3.6|3000 rows, 0.13% y, lift 0.12", printed.out)
    page = Path("p.html").read_text(encoding="utf-8")
    assert re.findall(r"</b>held-out ([^<]*)", page) == ["ROC AUC", "average precision"]
    ticks = re.findall(r">([\d.]+)</text>", page.partition('id="calibration"')[2].split("</svg")[0])
    assert 0.04 <= max(map(float, ticks)) <= 0.06
    said = tsetlin("evaluate model t.csv").out
    assert re.search(r"average precision +0.037", said)
    assert re.search(r"y = 0 +recall 1.000, precision 0.989 +\(3956 of 3956 found, 44 false", said)


def test_one_dominant_class_of_several_is_headed_by_balanced_accuracy(fit):
    i = np.arange(300)
    printed = fit({"x": i % 7, "y": np.select([i < 12, i < 24], ["a", "b"], "c")}, "--folds 2")
    assert re.search(r"\n +balanced accuracy +log-loss +accuracy", printed.out)
    assert scores(printed)[0] == 0.333


def test_balanced_log_odds_say_so_and_how_to_get_the_real_ones(fit, tsetlin):
    table = rare_outcome()
    printed = fit(table, "--balanced --increasing late --seed 7 --folds 0 --report p.html")
    assert "Log-odds of y = 1 if the classes were equally common" in printed.out
    shift = float(re.search(r"add (\S+) to the log-odds", printed.out)[1])
    odds = np.exp(load("model").decision_function(table[["late"]]) + shift)
    assert np.mean(odds / (1 + odds)) == pytest.approx(table.y.mean(), rel=0.1)
    assert "equally common" in tsetlin("predict model t.csv --probabilities").err
    assert not tsetlin("predict model t.csv").err
    page = Path("p.html").read_text(encoding="utf-8")
    assert "log-odds of y = 1 if the classes were equally common" in page
    settings = dict(re.findall(r">(--[\w-]+)</th><td>([^<]*)", page))
    assert settings.items() >= {"--balanced": "yes", "--increasing": "late", "--seed": "7"}.items()


@pytest.mark.parametrize(
    "line",
    [
        "fit t.csv --target a --target b",
        "fit t.csv --target y --group a --group b",
        "fit t.csv --target y -o a --output b",
        "evaluate model t.csv --weight a --weight b",
        "predict model t.csv --sheet a --sheet b",
    ],
)
def test_a_flag_with_two_names_is_refused(tsetlin, line):
    assert "is given twice, as 'a' and 'b'" in tsetlin(line, status=2).err


def test_of_two_numbers_the_last_counts_and_that_is_said(fit):
    printed = fit({"x": [0, 1] * 10, "y": [0, 1] * 10}, "--folds 0 --seed 1 --seed 2 --target y")
    assert load("model").random_state == 2
    assert "--seed is given twice, as 1 and 2" in printed.err
