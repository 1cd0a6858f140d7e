import math

import numpy as np
import pytest

from tsetlinkit import InputError
from tsetlinkit.theory import crossings, include_probability, regimes, stationary, thresholds


def test_thresholds():
    assert thresholds(a=0.9, b=0.2, c=0.5) == pytest.approx(
        [11 / 17, 11 / 9, 11 / 8, 11 / 3, 5.5, 11]
    )
    assert thresholds(a=1, b=0, c=0.25) == (0.25, 1, 1 / 3, math.inf, math.inf, math.inf)


def test_the_ends_of_the_intervals_meet_at_the_crossings():
    ends = [("s3", "s2"), ("s5", "s2"), ("s3", "s6"), ("s5", "s6")]
    for c, (first, second) in zip(crossings(a=0.83, b=0.61), ends, strict=True):
        limits = thresholds(a=0.83, b=0.61, c=c)._asdict()
        assert limits[first] == pytest.approx(limits[second])


def test_one_regime_always_holds_and_two_only_with_two_patterns():
    seen = set()
    for a, b, c, u in np.random.default_rng(0).random((5000, 4)):
        stable = regimes(a=a, b=b, c=c, s=30**u)
        assert 1 <= len(stable) <= 1 + (min(a, b) > 0.5)
        seen |= {regime.name for regime in stable}
    assert len(seen) == 8


@pytest.mark.parametrize(
    ("name", "a", "b", "c", "s"),
    [
        ("EE", 0.95, 0.85, 0.45, 1.2),
        ("IE", 0.8, 0.3, 0.6, 2.5),
        ("IE", 1, 0, 0.3, 2),
        ("EI", 0.3, 0.8, 0.6, 3),
        ("HE", 0.8, 0.2, 0.3, 1.2),
        ("HE", 0.9, 0.2, 0.5, 1),
        ("EH", 0.1, 0.8, 0.7, 1.1),
        ("IH", 0.8, 0.3, 0.6, 12),
        ("IH", 0.8, 0, 0.6, 12),
        ("HI", 0.3, 0.8, 0.6, 15),
        ("HH", 0.1, 0.3, 0.3, 4),
    ],
)
def test_the_chain_approaches_the_limit_of_its_regime(name, a, b, c, s):
    (regime,), law = regimes(a=a, b=b, c=c, s=s), stationary(a=a, b=b, c=c, s=s, n_states=40)
    assert regime.name == name
    assert law.p_ie + law.p_ii == pytest.approx(regime.x_included, abs=1e-4)
    assert law.p_ei + law.p_ii == pytest.approx(regime.not_x_included, abs=1e-4)
    assert (regime.outcomes() is None) == (name == "HH")
    for pair, share in (regime.outcomes() or {}).items():
        assert law.probability(pair) == pytest.approx(share, abs=1e-4)


def test_a_border_has_no_regime():
    assert regimes(a=0.9, b=0.2, c=0.5, s=11) == ()
    assert regimes(a=0.5, b=0.5, c=0.5, s=2) == ()


@pytest.mark.parametrize(
    ("down", "including", "excluding", "limit"),
    [
        (0.2, 0.3, 0.4, 1),
        (0.5, 0.3, 0.4, 0),
        (0.3, 0.1, 0.6, 0.6),
        (0.2, 0.5, 0.1, 1),
        (0.2, 0.3, 0.1, 0),
        (0.2, 0.4, 0.1, 1 / 3),
        (0.3, 0.3, 0.3, 0.5),
        (0.3, 0.3, 0.5, 1),
    ],
)
def test_lemma_one(down, including, excluding, limit):
    chances = {"down": down, "up_including": including, "up_excluding": excluding}
    weights = np.cumprod([1, *[excluding / down] * 4, *[including / down] * 3])
    assert include_probability(**chances, n_states=4) == pytest.approx(
        weights[4:].sum() / weights.sum()
    )
    assert include_probability(**chances) == pytest.approx(limit)
    assert include_probability(**chances, n_states=10**7) == pytest.approx(limit, abs=1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: thresholds(a=0.9, b=0.2, c=0), "never varies"),
        (lambda: regimes(a=0, b=0, c=0.5, s=2), "never 1"),
        (lambda: regimes(a=0.9, b=0.2, c=0.5, s=0.5), "s must be"),
        (lambda: crossings(a=0.9, b=0.2), "never cross"),
        (lambda: include_probability(down=0.7, up_including=0.7, up_excluding=0.1), "more than 1"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call()
