"""Models that were fitted apart."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tsetlinkit import (
    Booleanizer,
    DataWarning,
    InputError,
    RuleClassifier,
    RuleRegressor,
    TsetlinClassifier,
    TsetlinRegressor,
    load,
    shrink,
)
from tsetlinkit._booleanize.column_kind import DEFAULT_LIMITS
from tsetlinkit._booleanize.fills import with_fills
from tsetlinkit._booleanize.fitting import translated, united
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._cli.main import main
from tsetlinkit._data.support import count_support, literal_frequencies
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.line_terms import (
    LineTerm,
    line_between,
    line_terms,
    with_lines,
    without_lines,
)
from tsetlinkit._model.model import Support
from tsetlinkit._rule_search.preparation import rule_booleanizer
from tsetlinkit.distributed import merge, summarize


@pytest.fixture(autouse=True)
def _each_site_meets_new_categories():
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        yield


def site(number, n_rows=400):
    """Each has its own thresholds, categories, spellings, words, months and gaps."""
    rng = np.random.default_rng(number)
    cities = [["Oslo", "Rome", "Bern"], ["oslo", "Rome", "Kyiv", "Riga"], ["Riga"]][number % 3]
    words = ["red", "cold", "wet", "big", "old", "new", "far", "raw"][number % 3 :][:6]
    days = rng.integers(0, 100, n_rows) + 60 * (number % 3)
    X = pd.DataFrame(
        {
            "age": rng.uniform(20, 60, n_rows) + number,
            "children": rng.integers(0, 2 + number % 3, n_rows),
            "city": rng.choice(cities, n_rows),
            "weight": np.where(rng.random(n_rows) < number % 3 / 2, np.nan, rng.random(n_rows)),
            "note": [" ".join(rng.choice(words, 5)) for _ in range(n_rows)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    score = 3.0 * (X.age > 40) - 2.0 * (X.city == "Rome") - 2.0 * X.note.str.contains("wet")
    return X, score.to_numpy() + rng.logistic(size=n_rows)


SITES = [site(0), site(1, 800), site(2)]
ALL = pd.concat([X for X, _ in SITES], ignore_index=True)
SCORES = np.concatenate([score for _, score in SITES])


def test_every_literal_means_the_same_in_the_united_bits():
    rows = pd.concat([ALL, ALL[:9].assign(city="Lima"), ALL[:9].assign(city=None, note=None)])
    booleanizers = [
        rule_booleanizer(None, as_table(X), DEFAULT_LIMITS._replace(n_thresholds=32))
        for X, _ in SITES
    ]
    columns = united([one._columns for one in booleanizers])
    wide = Booleanizer()._adopt(columns, named=True)._encode(as_table(rows), "").literals()
    for one in booleanizers:
        own = one._encode(as_table(rows), "").literals()
        clauses = translated([[at] for at in range(own.shape[1])], one._columns, columns)
        assert (np.column_stack([wide[:, clause].all(axis=1) for clause in clauses]) == own).all()


def test_the_mean_is_weighted_by_rows_and_can_be_saved(tmp_path):
    models = [RuleRegressor(6, random_state=0).fit(X, 1e6 + 50 * y) for X, y in SITES]
    merge(models).save(tmp_path / "mean")
    expected = np.average([model.predict(ALL) for model in models], axis=0, weights=[1, 2, 1])
    errors = abs(shrink(load(tmp_path / "mean")).predict(ALL) - expected)
    assert errors[ALL.weight.notna()].max() < 0.01
    assert errors.max() < 0.5  # each site has rounded its parts of rules
    assert "rows" not in merge(models).rules().to_frame()
    with pytest.raises(InputError, match="all at once"):
        merge([merge(models), models[0]])


@pytest.mark.parametrize("bins", [[0], [-1, 1]])
def test_saved_summaries_give_a_few_rules_as_good_as_from_all_rows(bins, tmp_path):
    sites = [(X, np.digitize(score, bins)) for X, score in (site(3), site(4, 800), site(5))]
    rows = pd.concat([X for X, _ in sites], ignore_index=True)
    models = [RuleClassifier(6, random_state=0).fit(X, y) for X, y in sites]
    mean, summaries = merge(models), []
    for X, y in sites:
        np.savez(tmp_path / "summary.npz", **summarize(mean, X, y))
        with np.load(tmp_path / "summary.npz", allow_pickle=False) as file:
            summaries.append(dict(file))
    merged, y = merge(models, summaries, max_rules=4), np.concatenate([y for _, y in sites])
    local = RuleClassifier(4, random_state=0).fit(rows, y)
    assert len(merged.rules()) == 3  # the planted ones
    assert log_loss(y, merged.predict_proba(rows)) < log_loss(y, local.predict_proba(rows)) + 0.03
    assert str(merged.rules()) == str(merged.rules(rows, y))
    assert len(merged.explain(rows[:2])) == 2


def test_summaries_of_sites_add_up_in_any_units_and_keep_a_constraint():
    def merged(unit, weight, parts):
        limits = {"monotonic_cst": {"age": +1, "children": -1}, "random_state": 0}
        models = [RuleRegressor(6, **limits).fit(X, unit * y) for X, y in SITES]
        mean = merge(models)
        summaries = [summarize(mean, X, unit * y, weight) for X, y in parts]
        return merge(models, summaries, max_rules=5)

    apart, together = merged(1, None, SITES), merged(1e-6, 40, [(ALL, SCORES)])
    assert apart.predict(ALL) == pytest.approx(1e6 * together.predict(ALL), abs=0.03)
    assert apart.score(ALL, SCORES) > 0.45
    assert (apart.predict(ALL.assign(children=9)) <= apart.predict(ALL)).all()


def with_line(X, y, low, high):
    """A model of a rule on `city` and a line on `age`, as a search might find them."""
    rest = y - 1.9 * (X.age.clip(low, high) - low)
    model = RuleRegressor(1).fit(X.assign(age=np.arange(len(X)) % 7 * 9.5), rest)
    line = line_between(low, high, whole=False)
    term = LineTerm("age", line, np.array([1.9 * line.step]), 0.5)
    support = Support(np.array([len(X)] * 2), np.ones((1, 2)))
    return model._adopt(with_lines(without_lines(model._model), [term], 0.01, support))


@pytest.fixture(scope="module")
def sloped():
    """Sites on one slope, of which two have the same line."""
    rng, sites = np.random.default_rng(0), [X[["age", "city", "weight"]] for X, _ in SITES]
    sites = [(X, 2 * X.age - 9.0 * (X.city == "Rome") + rng.normal(size=len(X))) for X in sites]
    ends = (20, 62), (20, 62), (30, 50)
    return sites, [with_line(X, y, *own) for (X, y), own in zip(sites, ends, strict=True)]


def test_the_mean_has_the_lines_of_all_sites(sloped, tmp_path):
    sites, models = sloped
    merge(models).save(tmp_path / "mean")
    mean, rows = load(tmp_path / "mean"), pd.concat([X for X, _ in sites])
    rows.iloc[:20, 0] = np.nan
    expected = np.average([model.predict(rows) for model in models], axis=0, weights=[1, 2, 1])
    assert mean.predict(rows) == pytest.approx(expected, abs=0.002)
    assert [line[:2] for _, line in mean._model.lines.values()] == [(20, 62), (30, 50)]


def test_summaries_choose_a_line_and_weigh_it_for_all_rows(sloped, tmp_path):
    sites, models = sloped
    sites = [(X.assign(age=X.age.mask(X.index < 3)), y.mask(X.index < 3, 82)) for X, y in sites]
    mean = merge(models)
    merge(models, [summarize(mean, X, y) for X, y in sites], max_rules=2).save(tmp_path / "merged")
    merged, (X, y) = load(tmp_path / "merged"), map(pd.concat, zip(*sites, strict=True))
    model, (term,) = merged._model, line_terms(merged._model)
    assert term.line[:2] == (20, 62)
    assert term.weights / term.line.step == pytest.approx(2, abs=0.01)
    assert (merged.predict(X) - y).std() < 1.2
    assert merged.predict(X).mean() == pytest.approx(y.mean(), abs=0.01)
    bits = merged._bits(X)
    assert model.literal_frequencies == pytest.approx(literal_frequencies(bits))
    counted = count_support(merged._engine(), model.rule_clauses, bits, model.task, y.to_numpy())
    assert model.support.rows.tolist() == counted.rows.tolist()


def unlimited(family, X, y, *, with_other):
    """Random fuzzy clauses on the site's own bits and fills."""
    rng, table = np.random.default_rng(len(X)), as_table(X)
    bits = rule_booleanizer(None, table, DEFAULT_LIMITS) if with_other else Booleanizer().fit(X)
    bits, model = with_fills(bits, table, ""), family(1).fit(X[["age"]], y)
    literals = rng.integers(2 * bits._n_bits, size=(60, 12)).tolist()
    votes = rng.integers(-3000, 3000, (61, len(model._model.clauses.bias)))
    fuzzy = replace(
        model._model,
        inputs=bits._columns,
        rule_clauses=Clauses.of(literals, votes[1:], votes[0], rng.integers(3, 12, 60)),
        score_scale=1e-4,
        if_missing=None,
        literal_frequencies=None,
        support=model._model.support.take(np.full(60, -1)),
    )
    return model.set_params(max_rules=None, max_conditions=None)._adopt(fuzzy, bits)


@pytest.mark.parametrize(("bins", "with_other"), [(None, True), ([0], False), ([-1, 1], True)])
def test_the_mean_of_unlimited_models_is_exact_on_empty_cells_too(bins, with_other, tmp_path):
    family, method = (RuleClassifier, "decision_function") if bins else (RuleRegressor, "predict")
    models = [
        unlimited(family, X, np.digitize(y, bins) if bins else y, with_other=with_other)
        for X, y in SITES
    ]
    assert len({model._model.columns[0].fill for model in models}) > 1
    merge(models).save(tmp_path / "mean")
    mean, rows = load(tmp_path / "mean"), pd.concat([ALL, ALL[:9].assign(city="Lima")])
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    for X in ALL, rows:
        expected = np.average([getattr(one, method)(X) for one in models], 0, [1, 2, 1])
        assert getattr(mean, method)(X) == pytest.approx(expected, abs=1e-6)
    with pytest.warns(DataWarning, match="no missing value in 'age', .* the median"):
        mean.predict(rows)


def test_guided_machines_of_sites_have_a_mean_that_can_be_read():
    models = [RuleRegressor(None, None, random_state=0).fit(X[:150], y[:150]) for X, y in SITES[:2]]
    mean, rows = merge(models), ALL[::20]
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    expected = np.mean([model.predict(rows) for model in models], axis=0)
    assert mean.predict(rows) == pytest.approx(expected, abs=1e-6)
    explained = mean.explain(rows[:2], reference=rows)
    assert explained.baseline + explained.contributions.sum(axis=1) == pytest.approx(
        expected[:2], abs=1e-6
    )


def test_what_unlimited_models_cannot_do():
    X, y = SITES[0]
    fuzzy, strict = unlimited(RuleRegressor, X, y, with_other=True), RuleRegressor(1).fit(X, y)
    with pytest.raises(InputError, match="others have strict rules"):
        merge([strict, fuzzy])
    for call in lambda: summarize(fuzzy, X, y), lambda: merge([fuzzy], [summarize(strict, X, y)]):
        with pytest.raises(InputError, match="Fit the sites' models with max_rules"):
            call()


def test_pooled_thresholds_do_not_wrap_around():
    machine = TsetlinClassifier.from_arrays(np.ones((2, 2, 2), bool), thresholds=[2**30 + 1, 0])
    with pytest.raises(InputError, match="A pooled threshold comes to 2,147,483,650 votes"):
        merge([machine, machine])


def test_pooled_machines_add_their_votes_and_train_on(tmp_path):
    X = np.random.default_rng(0).integers(0, 2, (300, 6))
    y = X[:, 0] ^ X[:, 1]
    machines = [
        TsetlinClassifier(n, n_epochs=5, random_state=0).fit(X[at::2], y[at::2])
        for at, n in enumerate([9, 20])
    ]
    merge(machines).save(tmp_path / "pool")
    pool = load(tmp_path / "pool")
    assert (pool.class_sums(X) == sum(one.class_sums(X) for one in machines)).all()
    assert pool.fit(X, y).score(X, y) == 1
    assert pool.include_.shape[1] == 29


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(city=1.5), "'city' is read as categories in one model and numbers"),
        (lambda X: X.astype({"age": "float32"}), "'age' holds float64 in one model and float32"),
        (lambda X: X.assign(day=X.day.dt.tz_localize("UTC")), "'day' has the time zone none"),
        (lambda X: X.drop(columns="note"), "the columns 'note'"),
        (lambda X: X.iloc[:, ::-1], "order of their columns"),
    ],
)
def test_columns_that_cannot_be_united(change, message):
    X, y = SITES[0]
    with pytest.raises(InputError, match=message):
        merge([RuleRegressor(1).fit(own, y) for own in (X, change(X))])


def test_other_mistakes():
    (X, score), (other_X, other_score) = SITES[:2]
    two, three = (RuleClassifier(2).fit(X, np.digitize(score, bins)) for bins in ([0], [-1, 1]))
    balanced = RuleClassifier(2, class_weight="balanced").fit(X, score > 0)
    machines = [
        TsetlinClassifier(4, n_epochs=1).fit(*own)
        for own in [(X, score > 0), (other_X, other_score > 0)]
    ]
    summary = summarize(two, X, np.digitize(score, [0]))
    for call, message in [
        (lambda: merge([]), "at least one"),
        (lambda: merge(two), "must be a list"),
        (lambda: merge([TsetlinRegressor()]), "TsetlinRegressor cannot be merged"),
        (lambda: merge([two, machines[0]]), "of one kind"),
        (lambda: merge([two, three]), "classes 0, 1 and another 0, 1, 2"),
        (lambda: merge([two, balanced]), "class_weight=None and another 'balanced'"),
        (lambda: merge(machines), "same bits"),
        (lambda: merge([two], max_rules=1), "needs summaries"),
        (lambda: merge([two], summary), "must be a list"),
        (lambda: merge([balanced], [summary]), r"summaries\[0\] is of another model"),
        (lambda: merge([two], [summary | {"loss": np.nan}]), "damaged: see its 'loss'"),
        (lambda: summarize(machines[0], X, score > 0), "not a TsetlinClassifier"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_the_command_explains_a_mean_against_its_table(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mean = merge(RuleRegressor(2, random_state=0).fit(X[["age"]], y) for X, y in SITES[::2])
    mean.save("mean")
    (rows := ALL[["age"]][:50].round()).to_csv("rows.csv", index=False)
    assert main(["explain", "mean", "rows.csv", "--row", "3"]) == 0
    printed = capsys.readouterr()
    assert printed.out == f"Row 3: {mean.explain(rows[2:3], reference=rows)[0]}\n"
    assert "the 50 of this table" in printed.err
