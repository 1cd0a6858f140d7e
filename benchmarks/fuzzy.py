"""The fuzzy machine on packed MNIST. Given Tsetlin.jl's figures, also the ratios to them.

Tsetlin.jl is run by hand, on the same data. `--tsetlin-jl` names a JSON file of its figures:

    curve                   [seconds, accuracy] after each of 50 epochs of `FUZZY` on one thread
    predictions_per_second  of that model, on one thread
    races                   for several runs on two threads, such a curve up to `GOAL`
"""

import json
from collections.abc import Iterator
from math import inf
from statistics import median
from typing import Any

from harness.jobs import each_epoch
from harness.measuring import measure, options
from harness.targets import Target
from machines import FUZZY

SIDE_BY_SIDE = FUZZY.but(
    epochs=(10, 50), data_options={"copies": (10, 1)}, rows=60_000, predictions=9
)
"""The test rows come ten times, as predicting them once is too brief to time."""
GOAL = 97.5
TUNED = {"n_clauses": 134, "T": 19, "s": 200, "max_literals": 16, "tolerance": 8}
RACER = FUZZY.but(settings=FUZZY.settings | TUNED, threads=2)
"""The quickest to `GOAL` in a search on the training rows: 50,000 to train, 10,000 to score."""
RACE = RACER.but(epochs=each_epoch(100), goal=GOAL)
N_RACES = 5


def tsetlin_jl() -> dict[str, Any] | None:
    return json.loads(options.tsetlin_jl.read_text()) if options.tsetlin_jl else None


def race(seed: int) -> float:
    """A seed fixes the model: one run finds the epochs needed, and one fit of as many is timed."""
    needed = measure(RACE.but(seed=seed)).curve[-1].epoch
    result = measure(RACER.but(seed=seed, epochs=(needed,)))
    return result.fit_s if result.score >= GOAL else inf


def run() -> Iterator[Target]:
    peer = tsetlin_jl()
    ours = measure(SIDE_BY_SIDE)
    rate, race_s = ours.test_rows / ours.predict_s, median(map(race, range(N_RACES)))
    report("tsetlinkit", ours.fit_s, ours.curve[0].score, ours.score, rate, race_s)
    if peer is None:
        print("For the ratios, pass Tsetlin.jl's figures with --tsetlin-jl.")
        return
    (_, early), (fit_s, score) = peer["curve"][9], peer["curve"][49]
    peer_rate = peer["predictions_per_second"]
    peer_race_s = median(curve[-1][0] if curve[-1][1] >= GOAL else inf for curve in peer["races"])
    report("Tsetlin.jl", fit_s, early, score, peer_rate, peer_race_s)
    yield Target("training, times as fast", fit_s / ours.fit_s, at_least=1.5)
    yield Target("training, points of accuracy ahead", ours.score - score, at_least=-0.3)
    yield Target("prediction, times as fast", rate / peer_rate, at_least=4)
    yield Target(f"from nothing to {GOAL}%, times as fast", peer_race_s / race_s, at_least=2)


def report(name: str, fit_s: float, early: float, late: float, rate: float, race_s: float) -> None:
    print(
        f"{name}: {fit_s / 50:.3f} s an epoch, {early:.2f}% after 10 and {late:.2f}% after 50, "
        f"{rate / 1e6:.2f} million predictions a second, {race_s:.2f} s to {GOAL}%"
    )
