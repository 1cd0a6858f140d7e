"""The native engine, held to the exact chain."""

from dataclasses import replace

from tsetlinkit import plots
from tsetlinkit._reproduce.convergence.noisy import ONE_OF_EACH_REGIME
from tsetlinkit._reproduce.convergence.one_bit import experiment
from tsetlinkit._reproduce.findings import Finding, Picture, Section, confirmed_if
from tsetlinkit.theory import Chain, simulate

# Many short runs: a wrong s shows most while the automata are still on their way.
_RUNS = 100_000
_SAMPLES = 40
_DEPTH = 5
_LEVEL = 1e-4
_WRONG_S = 1.05


def against_the_chain() -> Section:
    settings = ONE_OF_EACH_REGIME | {"IE and EI": (0.9, 0.7, 0.5, 4)}
    right, wrong = {}, {}
    for seed, (name, (a, b, c, s)) in enumerate(settings.items()):
        true = experiment(a, b, c, s, _DEPTH)
        law = Chain(true).after(_SAMPLES)
        right[name], wrong[name] = (
            simulate(run, _SAMPLES, n_runs=_RUNS, random_state=seed).p_value(law)
            for run in (true, replace(true, s=_WRONG_S * s))
        )
    return Section(
        "The native engine against the exact chain",
        (
            Finding(
                "The engine is the machine that the paper analyses, in every regime.",
                f"{_RUNS:,} runs of {_SAMPLES} samples at N = {_DEPTH}: the least of "
                f"{len(right)} p-values is {min(right.values()):.2g}. With s 5% too high the "
                f"largest is {max(wrong.values()):.2g}.",
                confirmed_if(min(right.values()) > _LEVEL > max(wrong.values())),
            ),
        ),
        (
            ("regime", "p-value", "with s 5% too high"),
            *((name, f"{right[name]:.3f}", f"{wrong[name]:.2g}") for name in settings),
        ),
        (
            Picture(
                "The exact chain, and runs of the engine with 95% intervals.",
                lambda figure: plots.theory_against_simulation(
                    simulate(
                        experiment(0.9, 0.7, 0.5, 4, _DEPTH), 600, n_checkpoints=30, random_state=0
                    ),
                    ax=figure.subplots(),
                ),
            ),
        ),
    )
