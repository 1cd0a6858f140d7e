"""The scenario tables and Theorem 1."""

from itertools import product

from tsetlinkit._reproduce.convergence.one_bit import experiment
from tsetlinkit._reproduce.findings import Finding, Section, confirmed_if, corrected_if
from tsetlinkit.theory import Chain, scenarios

# The clause column of the paper's tables, and its errata.
_PRINTED_WITHOUT_NOISE = (1, 1, 0, 1, 1, 0, 0, 0)
_PRINTED_WITH_NOISE = (1, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1)
_KNOWN_MISPRINTS = [6, 8, 13, 14, 15, 16]


def scenario_tables() -> Section:
    clean, noisy = tuple(row.clause for row in scenarios(noisy=False)), scenarios()
    differing = [row.number for row in noisy if row.clause != _PRINTED_WITH_NOISE[row.number - 1]]
    rows = [
        (row.number, row.pair, row.x, row.y, row.clause, row.move_x, row.move_not_x)
        for row in noisy
    ]
    header = ("scenario", "pair", "x", "y", "clause", "move of x", "move of NOT x")
    return Section(
        "The scenarios",
        (
            Finding(
                "The clause values of the eight noise-free scenarios are as printed.",
                f"The feedback rules give {', '.join(map(str, clean))}.",
                confirmed_if(clean == _PRINTED_WITHOUT_NOISE),
            ),
            Finding(
                "The clause values of the 16 noisy scenarios (Tables 6 and 7) are as printed.",
                f"The rules give the other value in scenarios {', '.join(map(str, differing))}.",
                corrected_if(differing == _KNOWN_MISPRINTS),
            ),
        ),
        (header, *(tuple(map(str, row)) for row in rows)),
    )


def theorem() -> Section:
    times = [
        (str(n), *(f"{_mean_time(n, start):.6f}" for start in ("boundary", "random")))
        for n in (1, 2, 5, 20, 50)
    ]
    stuck = Chain(experiment(1, 0, 1, 1, 5)).absorption().outcomes
    never_set = Chain(experiment(1, 0, 0, 4, 5, start=(0, 9))).absorption().outcomes
    return Section(
        "Theorem 1: without noise",
        (
            _sure_convergence("x", a=1, b=0),
            _sure_convergence("NOT x", a=0, b=1),
            Finding(
                "The theorem holds for any s when x is always 1.",
                f"It needs s > 1. At s = 1 runs end in {', '.join(stuck)}.",
                corrected_if(list(stuck) == ["EE"]),
            ),
            Finding(
                "When x is never 1, the automaton of x keeps its first action.",
                f"Not if NOT x is included: from EI, runs end in {', '.join(never_set)}.",
                corrected_if(list(never_set) == ["II"]),
            ),
        ),
        (("N (c = 0.5, s = 4)", "mean samples to absorption", "from a random start"), *times),
    )


def _mean_time(n: int, start: str) -> float:
    return Chain(experiment(1, 0, 0.5, 4, n, start=start)).absorption().mean_samples


def _sure_convergence(clause: str, a: int, b: int) -> Finding:
    """If the only recurrent state is the right corner, every start leads there."""
    grid = list(product((0.01, 0.5, 0.99), (1.1, 4, 100), (1, 2, 5, 20)))
    right = sum(
        Chain(experiment(a, b, c, s, n)).recurrent_states().tolist()
        == [[a * (2 * n - 1), b * (2 * n - 1)]]
        for c, s, n in grid
    )
    return Finding(
        f"When y = {clause}, the clause becomes {clause} from any start (with probability 1).",
        f"Its deepest state is the only recurrent one at {right} of {len(grid)} settings.",
        confirmed_if(right == len(grid)),
    )
