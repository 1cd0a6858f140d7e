"""What the paper remarks without proof."""

from itertools import pairwise, product

import numpy as np

from tsetlinkit._reproduce.convergence.one_bit import SURE, long_run
from tsetlinkit._reproduce.findings import Finding, Section, confirmed_if, corrected_if

_NOISE = (0.05, 0.1, 0.2, 0.3, 0.4)
_DEEPEST = 40


def remarks() -> Section:
    grid = list(product((0.9, 0.99), (1.5, 4, 10)))
    both = {(p, s, T): _both_captured(p, s, T) for p, s in grid for T in (1, 2)}
    one, two = (max(both[p, s, T] for p, s in grid) for T in (1, 2))
    plain, swapped = (
        long_run(0.1, 0.3, 0.5, 2.2, swap_feedback=swap).p_ie for swap in (False, True)
    )
    states = long_run(0.9, 0.9, 0.5, 4, 5, n_clauses=2, T=1).states
    highest = int(np.argwhere(states).max())
    depths = [_least_depth(noise) for noise in _NOISE]
    return Section(
        "The remarks",
        (
            Finding(
                "When a, b > 1/2, two clauses with T = 1 capture both x and NOT x.",
                f"With T = 1 that has a probability of at most {one:.3f} at {len(grid)} settings: "
                f"a firing clause never gets Type I, and no state passes {highest} of 0 to 9. "
                f"With T = 2 it reaches {two:.4f}.",
                corrected_if(one < 0.5 and two > SURE),
            ),
            Finding(
                "Swapping Type I and Type II makes a, b < 1/2 learnable.",
                f"At a = 0.1, b = 0.3, c = 0.5, s = 2.2, p_ie is {plain:.3f} as it is and "
                f"{swapped:.6f} when swapped, where x predicts y = 0.",
                confirmed_if(plain < 0.5 and swapped > SURE),
            ),
            Finding(
                "More noise needs deeper automata.",
                f"For p_ie > {SURE} at c = 0.5 and s = 2, the least N is "
                + ", ".join(f"{n} at {noise:.0%}" for n, noise in zip(depths, _NOISE, strict=True))
                + " of labels flipped.",
                confirmed_if(
                    all(low <= high for low, high in pairwise(depths)) and depths[0] < depths[-1]
                ),
            ),
        ),
        (
            ("a = b (c = 0.5, N = 5)", "s", "both captured, T = 1", "T = 2"),
            *((str(p), str(s), f"{both[p, s, 1]:.4f}", f"{both[p, s, 2]:.4f}") for p, s in grid),
        ),
    )


def _both_captured(accuracy: float, s: float, T: int) -> float:
    law = long_run(accuracy, accuracy, 0.5, s, 5, n_clauses=2, T=T)
    return law.probability("IE EI") + law.probability("EI IE")


def _least_depth(noise: float) -> float:
    enough = (n for n in range(1, _DEEPEST) if long_run(1 - noise, noise, 0.5, 2, n).p_ie > SURE)
    return next(enough, float("inf"))
