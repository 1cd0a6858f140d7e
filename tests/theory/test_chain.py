import math
from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tsetlinkit import InputError
from tsetlinkit.theory import Chain, Experiment, Problem, _markov, stationary

HAS_LONG_DOUBLE = np.finfo(np.longdouble).maxexp > np.finfo(float).maxexp


def one_bit(a, b, c, s, n, **more):
    return Chain(Experiment(Problem.one_bit(a=a, b=b, c=c), s=s, n_states=n, **more))


def pairs(law):
    return [law.p_ee, law.p_ie, law.p_ei, law.p_ii]


def test_the_reference_table_to_the_last_tiny_probability(shared_data):
    table = pd.read_csv(shared_data / "one_bit_chain.csv")
    assert len(table) == 41
    for a, b, c, s, n, *expected in table.itertuples(index=False):
        assert_allclose(pairs(stationary(a=a, b=b, c=c, s=s, n_states=n)), expected, rtol=1e-8)


def test_a_deep_bistable_chain_is_its_own_mirror_image():
    law = stationary(a=0.9, b=0.7, c=0.5, s=4, n_states=100)
    mirrored = stationary(a=0.7, b=0.9, c=0.5, s=4, n_states=100)
    assert 0 < law.p_ei < 1e-40
    assert_allclose(law.states, mirrored.states.T, rtol=1e-9)


def textbook_elimination(matrix):
    """In decimals, whose exponents do not run out."""
    rows = [
        dict(zip(row.indices.tolist(), map(Decimal, row.data), strict=True))
        for row in map(matrix.__getitem__, np.arange(matrix.shape[0])[:, None])
    ]
    band = max(abs(i - j) for i, row in enumerate(rows) for j in row)
    for k in range(len(rows) - 1, 0, -1):
        onward = {j: p for j, p in rows[k].items() if j < k}
        total = sum(onward.values())
        for row in rows[max(0, k - band) : k]:
            if k in row:
                row[k] /= total
                for j, p in onward.items():
                    row[j] = row.get(j, 0) + row[k] * p
    weights = [Decimal(1)]
    for k in range(1, len(rows)):
        weights.append(sum(weights[i] * rows[i].get(k, 0) for i in range(max(0, k - band), k)))
    total = sum(weights)
    return np.array([float(weight / total) for weight in weights])


@pytest.mark.skipif(not HAS_LONG_DOUBLE, reason="long double is no wider than double here")
def test_two_regimes_parted_by_less_than_the_least_double():
    chain = one_bit(1, 1, 0.49, 1e14, 26)
    law, expected = chain.stationary(), textbook_elimination(chain.transitions)
    assert min(law.p_ie, law.p_ei) > 1e-3
    assert law.p_ee < 1e-308
    assert_allclose(law.states.ravel(), expected, rtol=1e-8, atol=1e-300)


def test_a_range_beyond_any_float_is_refused():
    with pytest.raises(InputError, match="orders of magnitude"):
        stationary(a=0.9, b=0.2, c=0.5, s=1e140, n_states=40)


@pytest.mark.parametrize("s", [1, 3])
@pytest.mark.parametrize("start", ["boundary", "random", (3, 3)])
def test_edge_values_agree_with_waiting_long(s, start):
    for a, b, c in product((0, 0.3, 1), (0, 0.6, 1), (0, 0.4, 1)):
        chain = one_bit(a, b, c, s, 2, start=start)
        lazy = (chain.transitions.toarray() + np.eye(16)) / 2
        expected = chain.after(0).states.ravel() @ np.linalg.matrix_power(lazy, 1 << 14)
        assert_allclose(chain.stationary().states.ravel(), expected, atol=1e-10)


@pytest.mark.parametrize("n_samples", [0, 1, 7, 1000, 12_345])
def test_the_law_after_some_samples(n_samples):
    chain = one_bit(0.9, 0.7, 0.05, 40, 5)
    power = np.linalg.matrix_power(chain.transitions.toarray(), n_samples)
    assert_allclose(chain.after(n_samples).states.ravel(), power[4 * 10 + 4], rtol=1e-9)


@pytest.mark.parametrize("setting", [(0.9, 0.7, 0.5, 4, 10), (0.9, 0.2, 0.5, 3, 40)])
def test_a_huge_number_of_samples_gives_the_stationary_law(setting):
    chain = one_bit(*setting)
    assert_allclose(pairs(chain.after(10**18)), pairs(chain.stationary()), rtol=1e-8)


def test_a_huge_number_of_samples_is_refused_if_the_chain_has_not_settled():
    with pytest.raises(InputError, match="Ask for at most"):
        one_bit(0.9, 0.7, 0.5, 4, 50).after(10**9)


@pytest.mark.parametrize(("n", "mean"), [(1, 8 / 7), (2, 8.584060), (5, 32.091474)])
def test_theorem_one(n, mean):
    for a, b, pair in [(1, 0, "IE"), (0, 1, "EI")]:
        end = one_bit(a, b, 0.5, 4, n).absorption()
        assert (end.probability, end.outcomes) == (1, {pair: 1})
        assert end.mean_samples == pytest.approx(mean, abs=1e-6)


def test_absorption_with_several_ends_with_none_and_at_once():
    end = one_bit(0, 0, 0.3, 4, 1).absorption()
    assert end.outcomes == {"II": 1}
    assert end.mean_samples == pytest.approx(1 + 0.3 / 0.7 + 0.7 / 0.3)
    never = one_bit(0.9, 0.2, 0.5, 4, 3).absorption()
    assert (never.probability, never.mean_samples, never.outcomes) == (0, math.inf, {})
    assert one_bit(1, 0, 0.5, 4, 3, start=(5, 0)).absorption().mean_samples == 0
    chain = Chain(Experiment(Problem.gate("or"), s=4, n_states=1, n_clauses=2, T=1))
    ends = chain.absorption().outcomes
    assert len(ends) > 1
    assert ends == pytest.approx({k: chain.after(10**6).probability(k) for k in ends})


@pytest.mark.parametrize(
    ("gate", "n", "recurrent", "accuracy", "mean"),
    [
        ("and", 1, 1, 1, 24.779691),
        ("and", 2, 1, 1, 43.168592),
        ("or", 1, 12, 0.537362, math.inf),
        ("or", 2, 152, 0.547470, math.inf),
        ("xor", 1, 16, 0.605205, math.inf),
        ("xor", 2, 161, 0.723349, math.inf),
    ],
)
def test_one_clause_on_two_bits(gate, n, recurrent, accuracy, mean):
    chain = Chain(Experiment(Problem.gate(gate), s=4, n_states=n))
    assert len(chain.recurrent_states()) == recurrent
    assert chain.stationary().accuracy(empty_fires=True) == pytest.approx(accuracy, abs=1e-6)
    assert chain.absorption().mean_samples == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize(
    ("gate", "n", "absorbing", "mean"),
    [
        ("and", 1, 15, 51.1385),
        ("and", 2, 3840, 51.4110),
        ("or", 1, 6, 89.2776),
        ("or", 2, 1536, 108.5370),
        ("xor", 1, 2, 624.3133),
        ("xor", 2, 512, 520.2746),
    ],
)
def test_two_clauses_on_two_bits(gate, n, absorbing, mean):
    chain = Chain(Experiment(Problem.gate(gate), s=4, n_states=n, n_clauses=2, T=1))
    assert len(chain.absorbing_states()) == absorbing
    assert chain.absorption().mean_samples == pytest.approx(mean, abs=1e-4)
    assert chain.stationary().accuracy() == pytest.approx(1)


def test_iteration_agrees_with_elimination(monkeypatch):
    expected = one_bit(0.9, 0.7, 0.5, 4, 3, n_clauses=2, T=2).stationary().states
    monkeypatch.setattr(_markov, "_QUICK_ELIMINATION", 0)
    monkeypatch.setattr(_markov, "_SLOWEST_ELIMINATION", 0)
    assert_allclose(
        one_bit(0.9, 0.7, 0.5, 4, 3, n_clauses=2, T=2).stationary().states, expected, atol=1e-9
    )
    with pytest.raises(InputError, match="mixes too slowly"):
        one_bit(0.9, 0.9, 0.5, 4, 25).stationary()


def test_accuracy_follows_the_architecture_and_the_empty_clause():
    def accuracy(start, empty_fires=False, **more):
        law = one_bit(0.9, 0.4, 0.5, 4, 1, n_clauses=len(start) // 2, start=start, **more).after(0)
        return law.accuracy(empty_fires=empty_fires)

    assert accuracy((1, 0)) == pytest.approx(0.75)
    assert accuracy((1, 0), swap_feedback=True) == pytest.approx(0.25)
    assert accuracy((0, 0)) == pytest.approx(0.35)
    assert accuracy((0, 0), empty_fires=True) == pytest.approx(0.65)
    assert accuracy((1, 1, 0, 1)) == pytest.approx(0.25)
    assert accuracy((1, 1, 0, 1), architecture="voting") == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"a": 1.1}, "a must be a number from 0 to 1"),
        ({"c": math.nan}, "c must be"),
        ({"b": "0.2"}, "b must be"),
        ({"s": 0.9}, "s must be"),
        ({"s": 1e200}, "floating point"),
        ({"c": 1e-310}, "floating point"),
        ({"n_states": 2.5}, "n_states must be"),
        ({"n_states": 10**9}, "from 1 to 128"),
    ],
)
def test_bad_parameters(change, words):
    with pytest.raises(InputError, match=words):
        stationary(**{"a": 0.9, "b": 0.2, "c": 0.5, "s": 3, "n_states": 2} | change)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Problem([0, 1, 1]), "3 entries"),
        (lambda: Problem("0110"), "list of probabilities"),
        (lambda: Problem([0, 2]), "Each entry of p_label"),
        (lambda: Problem([0, 1], p_input=[0.5, 0.6]), "add up to 1.1"),
        (lambda: Problem.gate("nand"), "'xor'"),
        (lambda: Experiment("xor", s=4, n_states=2), "a Problem"),
        (lambda: Chain(Problem.gate("xor")), "an Experiment"),
        (lambda: one_bit(1, 0, 0.5, 4, 2, start=(1,)), "Give 2"),
        (lambda: one_bit(1, 0, 0.5, 4, 2, start=(1, 4)), "from 0 to 3"),
        (lambda: one_bit(1, 0, 0.5, 4, 2, start=(1, 1.5)), "whole number"),
        (lambda: one_bit(1, 0, 0.5, 4, 2, start=[(1, 1), (1,)]), "whole number"),
        (lambda: one_bit(1, 0, 0.5, 4, 2).after(1.5), "n_samples must be"),
        (lambda: one_bit(1, 0, 0.5, 4, 9, n_clauses=2), "limit is 65,536"),
        (lambda: one_bit(1, 0, 0.5, 4, 128, n_clauses=10**7), "limit is 65,536"),
        (lambda: one_bit(1, 0, 0.5, 4, 1, n_clauses=8), "transitions"),
        (lambda: one_bit(1, 0, 0.5, 4, 1, n_clauses=2).stationary().p_ie, "no outcome"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call()
