"""The claims of the convergence paper, held to the exact chain and to the native engine."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from tsetlinkit import plots
from tsetlinkit._reproduce.findings import Picture, Section, Verdict
from tsetlinkit.theory import (
    Chain,
    Experiment,
    Problem,
    advise,
    crossings,
    include_probability,
    regimes,
    scenarios,
    simulate,
    thresholds,
)
from tsetlinkit.theory._chain import Law
from tsetlinkit.theory._feedback import PAIRS, SCENARIO_HEADER

TITLE = "On the Convergence of Tsetlin Machines for the IDENTITY- and NOT Operators"

DEEP = 50
"""The N that stands in for the paper's infinitely deep automata."""

SURE = 0.99
"""The stationary probability that counts as convergence at that depth."""

# The clause column of the paper's tables, and its errata.
_PRINTED_WITHOUT_NOISE = (1, 1, 0, 1, 1, 0, 0, 0)
_PRINTED_WITH_NOISE = (1, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1)
_KNOWN_MISPRINTS = [6, 8, 13, 14, 15, 16]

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

_NOISE = (0.05, 0.1, 0.2, 0.3, 0.4)
_DEEPEST = 40


# Many short runs: a wrong s shows most while the automata are still on their way.
_RUNS = 100_000
_SAMPLES = 40
_DEPTH = 5
_LEVEL = 1e-4
_WRONG_S = 1.05


def sections() -> Iterator[Section]:
    yield scenario_tables()
    yield theorem()
    yield lemma_and_thresholds()
    yield one_pattern_or_none()
    yield two_patterns()
    yield rare_patterns()
    yield remarks()
    yield gates()
    yield against_the_chain()


def _experiment(a: float, b: float, c: float, s: float, n: int = DEEP, **more: Any) -> Experiment:
    return Experiment(Problem.one_bit(a=a, b=b, c=c), s=s, n_states=n, **more)


def _long_run(a: float, b: float, c: float, s: float, n: int = DEEP, **more: Any) -> Law:
    return Chain(_experiment(a, b, c, s, n, **more)).stationary()


def scenario_tables() -> Section:
    section = Section("The scenarios")
    clean, noisy = tuple(row.clause for row in scenarios(noisy=False)), scenarios()
    section.confirm(
        "The clause values of the eight noise-free scenarios are as printed.",
        f"The feedback rules give {', '.join(map(str, clean))}.",
        clean == _PRINTED_WITHOUT_NOISE,
    )
    differing = [row.number for row in noisy if row.clause != _PRINTED_WITH_NOISE[row.number - 1]]
    section.correct(
        "The clause values of the 16 noisy scenarios (Tables 6 and 7) are as printed.",
        f"The rules give the other value in scenarios {', '.join(map(str, differing))}.",
        differing == _KNOWN_MISPRINTS,
    )
    section.table = [("scenario", *SCENARIO_HEADER), *(tuple(vars(row).values()) for row in noisy)]
    return section


def theorem() -> Section:
    section = Section("Theorem 1: without noise")
    grid = list(product((0.01, 0.5, 0.99), (1.1, 4, 100), (1, 2, 5, 20)))
    for clause, a, b in ("x", 1, 0), ("NOT x", 0, 1):
        # If the only recurrent state is the right corner, every start leads there.
        right = sum(
            Chain(_experiment(a, b, c, s, n)).recurrent_states().tolist()
            == [[a * (2 * n - 1), b * (2 * n - 1)]]
            for c, s, n in grid
        )
        section.confirm(
            f"When y = {clause}, the clause becomes {clause} from any start (with probability 1).",
            f"Its deepest state is the only recurrent one at {right} of {len(grid)} settings.",
            right == len(grid),
        )
    stuck = Chain(_experiment(1, 0, 1, 1, 5)).absorption().outcomes
    section.correct(
        "The theorem holds for any s when x is always 1.",
        f"It needs s > 1. At s = 1 runs end in {', '.join(stuck)}.",
        list(stuck) == ["EE"],
    )
    never_set = Chain(_experiment(1, 0, 0, 4, 5, start=(0, 9))).absorption().outcomes
    section.correct(
        "When x is never 1, the automaton of x keeps its first action.",
        f"Not if NOT x is included: from EI, runs end in {', '.join(never_set)}.",
        list(never_set) == ["II"],
    )
    section.table = [("N (c = 0.5, s = 4)", "mean samples to absorption", "from a random start")]
    for n in 1, 2, 5, 20, 50:
        chains = (Chain(_experiment(1, 0, 0.5, 4, n, start=at)) for at in ("boundary", "random"))
        section.table.append((n, *(f"{chain.absorption().mean_samples:.6f}" for chain in chains)))
    return section


def lemma_and_thresholds() -> Section:
    section = Section("Lemma 1 and the thresholds")
    rises, falls = (
        include_probability(down=down, up_including=0.3, up_excluding=0.4, n_states=DEEP)
        for down in (0.2, 0.5)
    )
    section.confirm(
        "A deep automaton takes the action towards which it drifts on both sides.",
        f"At N = {DEEP}, P(include) is {rises:.9f} drifting up and {falls:.2g} down.",
        rises > SURE and falls < 1 - SURE,
    )
    limits = thresholds(a=0.8, b=0.7, c=0.45)._asdict()
    drift = max(abs(_drift(0.8, 0.7, 0.45, s, *_THRESHOLD_STATES[k])) for k, s in limits.items())
    section.confirm(
        "The drifts of the two automata change sign at s1 to s6.",
        f"The largest mean step of the exact chain at its threshold is {drift:.1g}.",
        drift < 1e-12,
    )
    section.table = [("regime", "a, b, c, s", "x included", "limit", "NOT x included", "limit")]
    miss = 0.0
    for a, b, c, s in ONE_OF_EACH_REGIME.values():
        law, (regime,) = _long_run(a, b, c, s), regimes(a=a, b=b, c=c, s=s)
        x, not_x = law.p_ie + law.p_ii, law.p_ei + law.p_ii
        miss = max(miss, abs(x - regime.x_included), abs(not_x - regime.not_x_included))
        cells = [f"{p:.6f}" for p in (x, regime.x_included, not_x, regime.not_x_included)]
        section.table.append((regime.name, f"{a}, {b}, {c}, {s}", *cells))
    section.correct(
        "The machine ends in EE, IE or EI according to three intervals of s.",
        "Five more regimes, in which an automaton hovers, fill the gaps. The chain at "
        f"N = {DEEP} is within {miss:.1g} of the limits of all eight.",
        miss < 1e-4,
    )
    return section


def _drift(a: float, b: float, c: float, s: float, automaton: int, pair: str) -> float:
    start = [3 if action == "I" else 2 for action in pair]
    states = Chain(_experiment(a, b, c, s, 3, start=start)).after(1).states
    return float(states.sum(axis=1 - automaton) @ np.arange(6)) - start[automaton]


def one_pattern_or_none() -> Section:
    section = Section("With noise: one pattern or none")
    for claim, pair, a, b in [
        ("a > 1/2 > b, the clause becomes x for s2 < s < s6", "IE", 0.8, 0.3),
        ("b > 1/2 > a, the clause becomes NOT x for s5 < s < s3", "EI", 0.3, 0.8),
    ]:
        low, high = thresholds(a=a, b=b, c=0.5)._interval(pair)
        inside = min(_long_run(a, b, 0.5, s).probability(pair) for s in (1.15 * low, high / 1.15))
        outside = max(_long_run(a, b, 0.5, s).probability(pair) for s in (low / 1.15, 1.15 * high))
        section.confirm(
            f"When {claim}.",
            f"At a = {a}, b = {b}, c = 0.5 and N = {DEEP}: at least {inside:.5f} when s is 15% "
            f"inside either end, and at most {outside:.3f} when 15% outside.",
            inside > SURE > outside,
        )
    empty = _long_run(0.9, 0.8, 0.5, 1.2).p_ee
    section.confirm(
        "When a, b > 1/2 and s < min(s1, s4), the clause stays empty.",
        f"p_ee = {empty:.6f} at a = 0.9, b = 0.8, c = 0.5, s = 1.2.",
        empty > SURE,
    )
    mostly_zero = [_long_run(0.3, 0.2, 0.5, s) for s in (1.1, 1.5, 3, 10)]
    best = max(max(law.p_ee, law.p_ie, law.p_ei) for law in mostly_zero)
    section.confirm(
        "When a, b < 1/2, no clause is learnt.",
        f"At a = 0.3, b = 0.2 and four values of s, the best of EE, IE and EI has {best:.3f}.",
        best < 0.5,
    )
    coin_flips = [_long_run(0.5, 0.5, c, s) for c, s in product((0.5, 0.3), (1.2, 2, 2.5, 6))]
    likeliest = max(law.probability(pair) for law in coin_flips for pair in PAIRS)
    section.confirm(
        "When a = b = 1/2, no pair of actions wins.",
        f"The likeliest at {len(coin_flips)} settings has {likeliest:.3f}.",
        likeliest < SURE,
    )
    caption = "One pattern. The paper's interval is the band in the middle."
    section.pictures = [Picture(caption, partial(plots.regime_map, a=0.8, b=0.3))]
    return section


def two_patterns() -> Section:
    section = Section("With noise: two patterns, a > b > 1/2")
    points, orders = crossings(a=0.9, b=0.7), []
    for low, high in pairwise((0, *points, 1)):
        limits = thresholds(a=0.9, b=0.7, c=(low + high) / 2)._asdict()
        orders.append(" ".join(sorted(("s2", "s3", "s5", "s6"), key=limits.__getitem__)))
    section.confirm(
        "As c passes c1 to c4, the interval of NOT x moves from below that of x, through it, to "
        "above it.",
        f"At a = 0.9, b = 0.7 they are {', '.join(f'{c:.4g}' for c in points)}. Around them the "
        f"ends rise as {'; '.join(orders)}.",
        orders == _PAPERS_ORDERS,
    )
    grid = product((0.75, 0.85, 0.95), (0.55, 0.62, 0.7))
    favoured = [_in_the_middle("EI", a, b, 0.5, 20) for a, b in grid]
    wins = sum(law.p_ie > law.p_ei for law in favoured)
    section.confirm(
        "At c = 1/2, IE and EI are both stable where the intervals overlap, and the more accurate "
        "IE is favoured.",
        f"The stationary law favours IE at {wins} of {len(favoured)} settings.",
        wins == len(favoured) and _is_bistable(0.9, 0.7, 0.5, 4),
    )
    chain = Chain(_experiment(0.9, 0.7, 0.5, 4))
    final, early = chain.stationary(), chain.after(10_000)
    section.correct(
        "A run converges to the pattern whose interval holds s.",
        f"That is local stability. At a = 0.9, b = 0.7, c = 0.5, s = 4, N = {DEEP}, p_ie = "
        f"{final.p_ie:.6f}, yet {early.p_ei:.1%} of runs are in EI after 10,000 samples.",
        final.p_ie > SURE and early.p_ei > 0.1,
    )
    upset = _long_run(0.8, 0.7, 0.35, 3.2)
    section.correct(
        "The more accurate of two patterns is selected.",
        "Not at every c. At a = 0.8, b = 0.7, c = 0.35, s = 3.2 both are stable, and the less "
        f"accurate has p_ei = {upset.p_ei:.3f}.",
        _is_bistable(0.8, 0.7, 0.35, 3.2) and upset.p_ei > 0.5,
    )
    runs = simulate(chain.experiment, 600, n_runs=5, n_checkpoints=600, random_state=0)
    regime_map = partial(plots.regime_map, a=0.9, b=0.7)
    state_law = partial(plots.state_law, _long_run(0.9, 0.7, 0.5, 4, 8))
    section.pictures = [
        Picture("Two patterns. Stripes mark where two regimes are stable.", regime_map),
        Picture("The stationary law has a peak in each stable regime.", state_law),
        Picture("Runs fall into either regime, and stay.", partial(plots.trajectories, runs)),
    ]
    return section


def _is_bistable(a: float, b: float, c: float, s: float) -> bool:
    return [regime.name for regime in regimes(a=a, b=b, c=c, s=s)] == ["IE", "EI"]


def _in_the_middle(pair: str, a: float, b: float, c: float, n: int) -> Law:
    """The long run with s at the geometric mean of the interval in which the pair is stable."""
    return _long_run(a, b, c, math.sqrt(math.prod(thresholds(a=a, b=b, c=c)._interval(pair))), n)


def rare_patterns() -> Section:
    a, b, c = 0.9, 0.7, 0.05
    section = Section(f"Rare patterns: a = {a}, b = {b}")
    chains = {s: Chain(_experiment(a, b, c, s)) for s in (16, 18, 20, 25, 80)}
    final = {s: chain.stationary().p_ie for s, chain in chains.items()}
    early = {s: chain.after(10_000).p_ie for s, chain in chains.items()}
    rarer = {rate: _in_the_middle("IE", a, b, rate, 10).p_ie for rate in (1e-2, 1e-3, 1e-4)}
    frequent = _long_run(a, b, c, 2).p_ei
    section.confirm(
        "s selects between a frequent pattern and an arbitrarily rare one.",
        f"At c = {c}, s = 2 gives p_ei = {frequent:.5f} and s = 80 p_ie = {final[80]:.5f}. "
        "With N = 10 and s in the middle of its interval, p_ie is "
        f"{', '.join(f'{p:.4f} at c = {rate:g}' for rate, p in rarer.items())}.",
        min(frequent, final[80], *rarer.values()) > SURE,
    )
    limits, best = thresholds(a=a, b=b, c=c), advise(a=a, b=b, c=c).best
    section.correct(
        f"Any s in (s2, s6), here ({limits.s2:.2f}, {limits.s6:.0f}), captures it.",
        f"s must be well above s2: s = 16 gives p_ie = {final[16]:.4f} at N = {DEEP}. "
        f"Depth can hurt: s = 80 has {early[80]:.2f} after 10,000 samples, while "
        f"s = {best.s}, N = {best.n_states} reaches 0.95 after {best.n_samples}.",
        limits.s2 < 16 and final[16] < 0.5 and final[80] > SURE,
    )
    section.table = [(f"s (c = {c}, N = {DEEP})", "stationary p_ie", "after 10,000 samples")]
    section.table += [(s, f"{final[s]:.4f}", f"{early[s]:.4f}") for s in chains]
    return section


def remarks() -> Section:
    """What the paper remarks without proof."""
    section = Section("The remarks")
    grid = list(product((0.9, 0.99), (1.5, 4, 10)))
    both = {(p, s, T): _both_captured(p, s, T) for p, s in grid for T in (1, 2)}
    one, two = (max(both[p, s, T] for p, s in grid) for T in (1, 2))
    highest = np.argwhere(_long_run(0.9, 0.9, 0.5, 4, 5, n_clauses=2, T=1).states).max()
    section.correct(
        "When a, b > 1/2, two clauses with T = 1 capture both x and NOT x.",
        f"With T = 1 that has a probability of at most {one:.3f} at {len(grid)} settings: "
        f"a firing clause never gets Type I, and no state passes {highest} of 0 to 9. "
        f"With T = 2 it reaches {two:.4f}.",
        one < 0.5 and two > SURE,
    )
    plain, swapped = (_long_run(0.1, 0.3, 0.5, 2.2, swap_feedback=on).p_ie for on in (False, True))
    section.confirm(
        "Swapping Type I and Type II makes a, b < 1/2 learnable.",
        f"At a = 0.1, b = 0.3, c = 0.5, s = 2.2, p_ie is {plain:.3f} as it is and "
        f"{swapped:.6f} when swapped, where x predicts y = 0.",
        plain < 0.5 and swapped > SURE,
    )
    depths = [_least_depth(noise) for noise in _NOISE]
    least = ", ".join(f"{n} at {noise:.0%}" for n, noise in zip(depths, _NOISE, strict=True))
    section.confirm(
        "More noise needs deeper automata.",
        f"For p_ie > {SURE} at c = 0.5 and s = 2, the least N is {least} of labels flipped.",
        depths == sorted(depths) and depths[0] < depths[-1],
    )
    section.table = [("a = b (c = 0.5, N = 5)", "s", "both captured, T = 1", "T = 2")]
    section.table += [(p, s, f"{both[p, s, 1]:.4f}", f"{both[p, s, 2]:.4f}") for p, s in grid]
    return section


def _both_captured(accuracy: float, s: float, T: int) -> float:
    law = _long_run(accuracy, accuracy, 0.5, s, 5, n_clauses=2, T=T)
    return law.probability("IE EI") + law.probability("EI IE")


def _least_depth(noise: float) -> float:
    enough = (n for n in range(1, _DEEPEST) if _long_run(1 - noise, noise, 0.5, 2, n).p_ie > SURE)
    return next(enough, float("inf"))


def gates() -> Section:
    """AND, OR and XOR, which the paper leaves to future work."""
    header = "gate", "machine", "N", "absorbing states", "mean samples", "long-run accuracy"
    section = Section("Past the paper: two bits", table=[header])
    for gate in "AND", "OR", "XOR":
        problem, summaries = Problem.gate(gate.lower()), []
        for name, n_clauses, T in ("one clause", 1, None), ("two clauses, T = 1", 2, 1):
            for n in 1, 2:
                chain = Chain(Experiment(problem, s=4, n_states=n, n_clauses=n_clauses, T=T))
                count, time = len(chain.absorbing_states()), chain.absorption().mean_samples
                accuracy = chain.stationary().accuracy(empty_fires=True)
                section.table.append((gate, name, n, count, f"{time:.4f}", f"{accuracy:.6f}"))
            end = f"ends after {time:.1f} samples on average" if time < math.inf else "never ends"
            summaries.append(f"With {name}, learning {end}, at accuracy {accuracy:.3f}.")
        claim = f"Left open: {gate} of two bits (here without noise, s = 4, N = 2)."
        section.add(Verdict.MEASURED, claim, " ".join(summaries))
    return section


def against_the_chain() -> Section:
    section = Section("The native engine against the exact chain")
    settings = ONE_OF_EACH_REGIME | {"IE and EI": (0.9, 0.7, 0.5, 4)}
    right, wrong = {}, {}
    for seed, (name, (a, b, c, s)) in enumerate(settings.items()):
        true = _experiment(a, b, c, s, _DEPTH)
        law = Chain(true).after(_SAMPLES)
        right[name], wrong[name] = (
            simulate(run, _SAMPLES, n_runs=_RUNS, random_state=seed).p_value(law)
            for run in (true, replace(true, s=_WRONG_S * s))
        )
    section.confirm(
        "The engine is the machine that the paper analyses, in every regime.",
        f"{_RUNS:,} runs of {_SAMPLES} samples at N = {_DEPTH}: the least of {len(right)} p-values "
        f"is {min(right.values()):.2g}. With s 5% too high the largest is "
        f"{max(wrong.values()):.2g}.",
        min(right.values()) > _LEVEL > max(wrong.values()),
    )
    section.table = [("regime", "p-value", "with s 5% too high")]
    section.table += [(name, f"{right[name]:.3f}", f"{wrong[name]:.2g}") for name in settings]
    runs = simulate(_experiment(0.9, 0.7, 0.5, 4, _DEPTH), 600, n_checkpoints=30, random_state=0)
    caption = "The exact chain, and runs of the engine with 95% intervals."
    section.pictures = [Picture(caption, partial(plots.theory_against_simulation, runs))]
    return section
