"""Lemma 1, the thresholds, and the paper's cases with noise."""

import math
from itertools import pairwise, product

import numpy as np

from tsetlinkit import plots
from tsetlinkit._reproduce.convergence.one_bit import DEEP, SURE, experiment, long_run
from tsetlinkit._reproduce.findings import Finding, Picture, Section, confirmed_if, corrected_if
from tsetlinkit.theory import (
    Chain,
    advise,
    crossings,
    include_probability,
    regimes,
    simulate,
    thresholds,
)
from tsetlinkit.theory._feedback import PAIRS

ONE_OF_EACH_REGIME = {
    "EE": (0.9, 0.8, 0.5, 1.2),
    "IE": (0.9, 0.2, 0.5, 3),
    "EI": (0.2, 0.9, 0.5, 3),
    "HE": (0.9, 0.2, 0.5, 1.1),
    "EH": (0.2, 0.9, 0.5, 1.1),
    "IH": (0.9, 0.2, 0.5, 20),
    "HI": (0.2, 0.8, 0.4, 10),
    "HH": (0.3, 0.2, 0.5, 3),
}
"""Values of a, b, c and s."""

_PAPERS_ORDERS = ["s5 s3 s2 s6", "s5 s2 s3 s6", "s2 s5 s3 s6", "s2 s5 s6 s3", "s2 s6 s5 s3"]

_THRESHOLD_STATES = {
    "s1": (0, "EE"),
    "s2": (0, "IE"),
    "s3": (0, "EI"),
    "s4": (1, "EE"),
    "s5": (1, "EI"),
    "s6": (1, "IE"),
}
"""Which automaton's drift vanishes at each threshold, and under which pair of actions."""


def lemma_and_thresholds() -> Section:
    rises, falls = (
        include_probability(down=down, up_including=0.3, up_excluding=0.4, n_states=DEEP)
        for down in (0.2, 0.5)
    )
    limits = thresholds(a=0.8, b=0.7, c=0.45)._asdict()
    drift = max(abs(_drift(0.8, 0.7, 0.45, s, *_THRESHOLD_STATES[k])) for k, s in limits.items())
    header = ("regime", "a, b, c, s", "x included", "limit", "NOT x included", "limit")
    rows, miss = [], 0.0
    for setting in ONE_OF_EACH_REGIME.values():
        law, (regime,) = long_run(*setting), regimes(**dict(zip("abcs", setting, strict=True)))
        x, not_x = law.p_ie + law.p_ii, law.p_ei + law.p_ii
        miss = max(miss, abs(x - regime.x_included), abs(not_x - regime.not_x_included))
        cells = [f"{p:.6f}" for p in (x, regime.x_included, not_x, regime.not_x_included)]
        rows.append((regime.name, ", ".join(map(str, setting)), *cells))
    return Section(
        "Lemma 1 and the thresholds",
        (
            Finding(
                "A deep automaton takes the action towards which it drifts on both sides.",
                f"At N = {DEEP}, P(include) is {rises:.9f} drifting up and {falls:.2g} down.",
                confirmed_if(rises > SURE and falls < 1 - SURE),
            ),
            Finding(
                "The drifts of the two automata change sign at s1 to s6.",
                f"The largest mean step of the exact chain at its threshold is {drift:.1g}.",
                confirmed_if(drift < 1e-12),
            ),
            Finding(
                "The machine ends in EE, IE or EI according to three intervals of s.",
                "Five more regimes, in which an automaton hovers, fill the gaps. The chain at "
                f"N = {DEEP} is within {miss:.1g} of the limits of all eight.",
                corrected_if(miss < 1e-4),
            ),
        ),
        (header, *rows),
    )


def _drift(a: float, b: float, c: float, s: float, automaton: int, pair: str) -> float:
    start = [3 if action == "I" else 2 for action in pair]
    states = Chain(experiment(a, b, c, s, 3, start=start)).after(1).states
    return float(states.sum(axis=1 - automaton) @ np.arange(6)) - start[automaton]


def one_pattern_or_none() -> Section:
    empty = long_run(0.9, 0.8, 0.5, 1.2).p_ee
    mostly_zero = [long_run(0.3, 0.2, 0.5, s) for s in (1.1, 1.5, 3, 10)]
    coin_flips = [long_run(0.5, 0.5, c, s) for c, s in product((0.5, 0.3), (1.2, 2, 2.5, 6))]
    likeliest_clause = max(max(law.p_ee, law.p_ie, law.p_ei) for law in mostly_zero)
    likeliest_pair = max(law.probability(pair) for law in coin_flips for pair in PAIRS)
    return Section(
        "With noise: one pattern or none",
        (
            _only_inside("a > 1/2 > b, the clause becomes x for s2 < s < s6", "IE", 0.8, 0.3),
            _only_inside("b > 1/2 > a, the clause becomes NOT x for s5 < s < s3", "EI", 0.3, 0.8),
            Finding(
                "When a, b > 1/2 and s < min(s1, s4), the clause stays empty.",
                f"p_ee = {empty:.6f} at a = 0.9, b = 0.8, c = 0.5, s = 1.2.",
                confirmed_if(empty > SURE),
            ),
            Finding(
                "When a, b < 1/2, no clause is learnt.",
                f"At a = 0.3, b = 0.2 and four values of s, the best of EE, IE and EI has "
                f"{likeliest_clause:.3f}.",
                confirmed_if(likeliest_clause < 0.5),
            ),
            Finding(
                "When a = b = 1/2, no pair of actions wins.",
                f"The likeliest at {len(coin_flips)} settings has {likeliest_pair:.3f}.",
                confirmed_if(likeliest_pair < SURE),
            ),
        ),
        pictures=(
            Picture(
                "One pattern. The paper's interval is the band in the middle.",
                lambda figure: plots.regime_map(a=0.8, b=0.3, ax=figure.subplots()),
            ),
        ),
    )


def _only_inside(claim: str, pair: str, a: float, b: float) -> Finding:
    limits = thresholds(a=a, b=b, c=0.5)
    low, high = (limits.s2, limits.s6) if pair == "IE" else (limits.s5, limits.s3)
    inside = min(long_run(a, b, 0.5, s).probability(pair) for s in (1.15 * low, high / 1.15))
    outside = max(long_run(a, b, 0.5, s).probability(pair) for s in (low / 1.15, 1.15 * high))
    return Finding(
        f"When {claim}.",
        f"At a = {a}, b = {b}, c = 0.5 and N = {DEEP}: at least {inside:.5f} when s is 15% inside "
        f"either end, and at most {outside:.3f} when 15% outside.",
        confirmed_if(inside > SURE > outside),
    )


def two_patterns() -> Section:
    favoured = [
        long_run(a, b, 0.5, math.sqrt(limits.s5 * limits.s3), 20)
        for a, b in product((0.75, 0.85, 0.95), (0.55, 0.62, 0.7))
        for limits in [thresholds(a=a, b=b, c=0.5)]
    ]
    wins = sum(law.p_ie > law.p_ei for law in favoured)
    bistable = experiment(0.9, 0.7, 0.5, 4)
    final, early = Chain(bistable).stationary(), Chain(bistable).after(10_000)
    names = [regime.name for regime in regimes(a=0.9, b=0.7, c=0.5, s=4)]
    upset, upset_names = long_run(0.8, 0.7, 0.35, 3.2), regimes(a=0.8, b=0.7, c=0.35, s=3.2)
    return Section(
        "With noise: two patterns, a > b > 1/2",
        (
            _order_of_intervals(0.9, 0.7),
            Finding(
                "At c = 1/2, IE and EI are both stable where the intervals overlap, and the more "
                "accurate IE is favoured.",
                f"The stationary law favours IE at {wins} of {len(favoured)} settings.",
                confirmed_if(wins == len(favoured) and names == ["IE", "EI"]),
            ),
            Finding(
                "A run converges to the pattern whose interval holds s.",
                f"That is local stability. At a = 0.9, b = 0.7, c = 0.5, s = 4, N = {DEEP}, p_ie = "
                f"{final.p_ie:.6f}, yet {early.p_ei:.1%} of runs are in EI after 10,000 samples.",
                corrected_if(final.p_ie > SURE and early.p_ei > 0.1),
            ),
            Finding(
                "The more accurate of two patterns is selected.",
                f"Not at every c. At a = 0.8, b = 0.7, c = 0.35, s = 3.2 both are stable, and the "
                f"less accurate has p_ei = {upset.p_ei:.3f}.",
                corrected_if(
                    {each.name for each in upset_names} == {"IE", "EI"} and upset.p_ei > 0.5
                ),
            ),
        ),
        pictures=(
            Picture(
                "Two patterns. Stripes mark where two regimes are stable.",
                lambda figure: plots.regime_map(a=0.9, b=0.7, ax=figure.subplots()),
            ),
            Picture(
                "The stationary law has a peak in each stable regime.",
                lambda figure: plots.state_law(long_run(0.9, 0.7, 0.5, 4, 8), ax=figure.subplots()),
            ),
            Picture(
                "Runs fall into either regime, and stay.",
                lambda figure: plots.trajectories(
                    simulate(bistable, 600, n_runs=5, n_checkpoints=600, random_state=0),
                    ax=figure.subplots(),
                ),
            ),
        ),
    )


def _order_of_intervals(a: float, b: float) -> Finding:
    points = crossings(a=a, b=b)
    orders = []
    for low, high in pairwise((0, *points, 1)):
        limits = thresholds(a=a, b=b, c=(low + high) / 2)._asdict()
        orders.append(" ".join(sorted(("s2", "s3", "s5", "s6"), key=limits.__getitem__)))
    return Finding(
        "As c passes c1 to c4, the interval of NOT x moves from below that of x, through it, to "
        "above it.",
        f"At a = {a}, b = {b} they are {', '.join(f'{c:.4g}' for c in points)}. Around them the "
        f"ends rise as {'; '.join(orders)}.",
        confirmed_if(orders == _PAPERS_ORDERS),
    )


def rare_patterns() -> Section:
    a, b, c = 0.9, 0.7, 0.05
    limits = thresholds(a=a, b=b, c=c)
    chains = {s: Chain(experiment(a, b, c, s)) for s in (16, 18, 20, 25, 80)}
    final = {s: chain.stationary().p_ie for s, chain in chains.items()}
    early = {s: chain.after(10_000).p_ie for s, chain in chains.items()}
    best = advise(a=a, b=b, c=c).best
    rarer = {
        rate: long_run(a, b, rate, math.sqrt(each.s2 * each.s6), 10).p_ie
        for rate in (1e-2, 1e-3, 1e-4)
        for each in [thresholds(a=a, b=b, c=rate)]
    }
    frequent = long_run(a, b, c, 2).p_ei
    return Section(
        f"Rare patterns: a = {a}, b = {b}",
        (
            Finding(
                "s selects between a frequent pattern and an arbitrarily rare one.",
                f"At c = {c}, s = 2 gives p_ei = {frequent:.5f} and s = 80 p_ie = {final[80]:.5f}. "
                "With N = 10 and s in the middle of its interval, p_ie is "
                + ", ".join(f"{p:.4f} at c = {rate:g}" for rate, p in rarer.items())
                + ".",
                confirmed_if(min(frequent, final[80], *rarer.values()) > SURE),
            ),
            Finding(
                f"Any s in (s2, s6), here ({limits.s2:.2f}, {limits.s6:.0f}), captures it.",
                f"s must be well above s2: s = 16 gives p_ie = {final[16]:.4f} at N = {DEEP}. "
                f"Depth can hurt: s = 80 has {early[80]:.2f} after 10,000 samples, while "
                f"s = {best.s}, N = {best.n_states} reaches 0.95 after {best.n_samples}.",
                corrected_if(limits.s2 < 16 and final[16] < 0.5 and final[80] > SURE),
            ),
        ),
        (
            (f"s (c = {c}, N = {DEEP})", "stationary p_ie", "after 10,000 samples"),
            *((str(s), f"{final[s]:.4f}", f"{early[s]:.4f}") for s in chains),
        ),
    )
