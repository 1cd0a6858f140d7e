import numpy as np
import pandas as pd
import pytest

from tsetlinkit import DataWarning, InputError
from tsetlinkit.theory import Chain, Experiment, Problem, advise, advise_from_data, simulate


@pytest.mark.parametrize(
    ("a", "b", "c", "outcome", "swap"),
    [
        (0.9, 0.7, 0.05, "IE", False),
        (0.2, 0.8, 0.6, "EI", False),
        (0.4, 0.05, 0.3, "EI", True),
        (1, 0, 0.001, "IE", False),
    ],
)
def test_following_the_advice_captures_the_pattern_on_the_engine(a, b, c, outcome, swap):
    advice = advise(a=a, b=b, c=c)
    best, (low, high) = advice.best, advice.interval
    assert (advice.outcome, advice.swap_feedback) == (outcome, swap)
    assert low < best.s < high
    problem = Problem.one_bit(a=a, b=b, c=c)
    experiment = Experiment(problem, s=best.s, n_states=best.n_states, swap_feedback=swap)
    chain = Chain(experiment)
    assert chain.stationary().probability(outcome) == best.probability
    assert chain.after(int(best.n_samples / 1.1) - (best.n_samples > 1)).probability(outcome) < 0.95
    assert chain.after(best.n_samples).probability(outcome) >= 0.95
    runs = simulate(experiment, best.n_samples, n_runs=1000, random_state=0)
    assert runs.share(outcome, confidence=0.999).high > 0.95


def test_a_pattern_too_faint_to_capture_gets_no_number_of_samples(monkeypatch):
    monkeypatch.setattr("tsetlinkit.theory._advice._DEPTHS", (1, 2, 4))
    advice = advise(a=0.51, b=0.5, c=0.5)
    assert advice.best.n_samples is None
    assert advice.best.probability == max(each.probability for each in advice.settings) < 0.95


def test_rates_are_estimated_from_a_column():
    x = pd.Series([True] * 19 + [False] * 59)
    advice = advise_from_data(x, [1] * 19 + [1] * 7 + [0] * 52)
    assert (advice.a, advice.b, advice.c) == pytest.approx((19.5 / 20, 7.5 / 60, 19 / 78))


def test_too_few_rows_give_a_warning():
    with pytest.warns(DataWarning, match="could be chance"):
        advise_from_data([0, 0, 1, 1], [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("x", "y", "words"),
    [
        ([0, 1, 2], [0, 1, 1], "holds 2"),
        ([0, 1, 0.5], [0, 1, 1], "holds 0.5"),
        ([0, 1], ["no", "yes"], "y must be Boolean"),
        ([0, 1, np.nan], [0, 1, 1], "missing at positions 2"),
        (pd.array([True, False, None]), [0, 1, 1], "missing at positions 2"),
        ([0, 1], [0, 1, 1], "2 rows"),
        ([1, 1], [0, 1], "x never varies"),
        ([], [], "never varies"),
        ([[0, 1]], [0], "one column"),
    ],
)
def test_bad_columns(x, y, words):
    with pytest.raises(InputError, match=words):
        advise_from_data(x, y)


@pytest.mark.parametrize("change", [{"a": 0.2}, {"c": 0}, {"confidence": 1}])
def test_no_advice_without_a_pattern_or_for_certainty(change):
    with pytest.raises(InputError, match=r"no pattern|confidence must be"):
        advise(**{"a": 0.9, "b": 0.2, "c": 0.5} | change)
