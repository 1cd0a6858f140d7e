import pickle

import matplotlib.pyplot as plt
import pytest
from family_cases import CASES, trained
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from tsetlinkit import InputError, ModelFileError, RuleClassifier, faults, load, plots
from tsetlinkit._files import container


def stuck(model):
    return model._model.machine.stuck


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("stuck_at", [0, 1])
@pytest.mark.parametrize("when", ["before", "after"])
def test_faults_hold_through_training_while_the_rest_learns(case, stuck_at, when):
    model, X, y = trained(case)
    states = model.states_.copy()
    source, rows = (model, {}) if when == "after" else (clone(model), {"X": X, "y": y})
    faulty = faults.inject(source, 0.1, stuck_at=stuck_at, random_state=0, **rows)
    where, start = stuck(faulty), faulty.states_.copy()
    assert where.sum() == round(0.1 * states.size)
    assert (faulty.include_[where] == stuck_at).all()
    if when == "after":
        assert_array_equal(start[~where], states[~where])
    faulty.fit(X, y)
    assert_array_equal(faulty.states_[where], start[where])
    assert (faulty.states_[~where] != start[~where]).any()
    assert_array_equal(model.states_, states)
    assert not source.warm_start
    assert stuck(model) is None


@pytest.mark.parametrize("case", ["coalesced", "fuzzy, sparse", "patches, quantity", "labels"])
def test_without_faults_it_trains_as_the_model_would(case):
    model, X, y = trained(case)
    sound = faults.inject(clone(model), 0, stuck_at=1, X=X, y=y).fit(X, y)
    assert_array_equal(sound.states_, model.states_)


def test_faults_of_both_kinds_add_up_and_are_spread_evenly(birds, small):
    model, hits = small(n_clauses=2).fit(*birds), 0
    for seed in range(200):
        first = faults.inject(model, 0.5, stuck_at=0, random_state=0)
        both = faults.inject(first, 0.25, stuck_at=1, random_state=seed)
        new = stuck(both) & ~stuck(first)
        assert new.sum() == round(0.25 * new.size)
        assert both.include_[new].all()
        assert not both.include_[stuck(first)].any()
        hits = hits + new[~stuck(first)]
    assert 65 < hits.min() <= hits.max() < 135
    assert stuck(faults.inject(model, 1e-12, stuck_at=0)).sum() == 1
    with pytest.raises(InputError, match="not stuck yet"):
        faults.inject(both, 0.5, stuck_at=0)


def test_a_saved_machine_keeps_its_faults(birds, small, tmp_path):
    faulty = faults.inject(small(n_clauses=3), 0.2, stuck_at=1, X=birds[0], y=birds[1])
    faulty.save(tmp_path / "model")
    copies = load(tmp_path / "model"), pickle.loads(pickle.dumps(faulty))
    faulty.fit(*birds)
    for copy in copies:
        assert_array_equal(copy.fit(*birds).states_, faulty.states_)
    description, arrays = container.read(tmp_path / "model")
    container.write(tmp_path / "model", description, arrays | {"stuck": arrays["stuck"][1:]})
    with pytest.raises(ModelFileError, match="a bit for each automaton"):
        load(tmp_path / "model")


def test_wrong_arguments_are_named(birds, small):
    (X, y), model = birds, small().fit(*birds)
    for call, message in [
        (lambda: faults.inject(model, 5, stuck_at=0), "rate must be a number from 0 to 1"),
        (lambda: faults.inject(model, 0.1, stuck_at=2), "stuck_at must be"),
        (lambda: faults.inject(small(), 0.1, stuck_at=0), "pass the training X and y"),
        (lambda: faults.inject(model, 0.1, stuck_at=0, X=X, y=y), "clone"),
        (lambda: faults.inject(RuleClassifier(), 0.1, stuck_at=0), "has no automata"),
        (lambda: faults.measure(model, X, y, X, y, rates=[]), "rates is empty"),
        (lambda: faults.measure(model, X, y, X, y, when=["during"]), "Each of when must be"),
        (lambda: faults.measure(model, X, y, X, y, n_seeds=0), "n_seeds must be"),
        (lambda: plots.faults(X), "faults.measure"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.fixture
def table(birds, small):
    grid = {"rates": [0, 0.02, 1], "n_clauses": [4, 20], "n_seeds": 2}
    return faults.measure(small(), *birds, *birds, **grid, random_state=0)


def test_the_grid_runs_from_no_harm_to_a_silent_machine(birds, table):
    assert len(table.drop_duplicates(["n_clauses", "seed", "stuck_at", "when", "rate"])) == 48
    sound, dead = table[table.rate == 0], table[table.rate == 1]
    assert (sound.score == sound.sound_score).all()
    assert not sound.changed.any()
    assert_allclose(dead.score, (birds[1] == "adelie").mean())  # the first class wins every tie
    assert (dead.changed > 0.3).all()
    assert dead.groupby("n_clauses").n_faults.max().pct_change().iloc[1] == 4
    assert table[table.n_clauses == 4].sound_score.nunique() == 2


def test_the_plot_shows_the_mean_scores(table):
    plt.switch_backend("agg")
    panels = plots.faults(table)
    assert [ax.get_title()[:10] for ax in panels] == ["stuck at 0", "stuck at 1"]
    line = next(
        one for one in panels[1].lines if (one.get_color(), one.get_linestyle()) == ("C1", "--")
    )
    own = table.query("stuck_at == 1 and n_clauses == 20 and when == 'after' and rate > 0")
    assert_allclose(line.get_xydata(), own.groupby("rate").score.mean().reset_index())
    with pytest.raises(InputError, match="one for each kind"):
        plots.faults(table, ax=panels[0])
    assert plots.faults(table[table.stuck_at == 0], ax=panels[0]) == panels[:1]
    plt.close("all")
