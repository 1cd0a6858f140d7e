"""Optuna proposes settings, and says which trials to give up."""

import logging
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.extras import require
from tsetlinkit._tuning.fold import Fold, Settings
from tsetlinkit._tuning.judge import Losses
from tsetlinkit._tuning.looks import evaluations
from tsetlinkit._tuning.space import SearchSpace
from tsetlinkit._tuning.timing import OutOfTime, TimeBudget

FINISHED, PRUNED, TOO_SLOW, TOO_LARGE = "finished", "pruned", "out of time", "out of memory"

_RANDOM_TRIALS = 8
_TRIALS_BEFORE_PRUNING = 2
_MOST_REPEATS = 30
"""So many proposals in a row that were all tried before end the search."""
_FRACTION_FOR_ONE_TRIAL = 1 / 3


@dataclass(frozen=True)
class Trial:
    settings: Settings
    outcome: str
    n_epochs: int
    """After which it was last evaluated; 0 if never."""
    losses: Losses | None

    @property
    def loss(self) -> float:
        return math.nan if self.losses is None else float(self.losses.mean())


def load_optuna() -> ModuleType:
    return require("optuna", extra="tune", purpose="Tuning")


def trials(folds: list[Fold], space: SearchSpace, time: TimeBudget, seed: int) -> Iterator[Trial]:
    """First the estimator's own settings, which all others must beat; then the defaults."""
    optuna = load_optuna()
    study = _study(optuna, seed)
    axes = {
        name: optuna.distributions.FloatDistribution(low, high, log=True)
        for name, (low, high) in space.ranges.items()
    }
    waiting = [space.own] + [space.defaults] * (space.defaults != space.own)
    for settings in waiting:
        study.enqueue_trial(space.point_of(settings))
    tried: dict[tuple[Any, ...], Trial] = {}
    n_repeats, longest = 0, math.inf
    while n_repeats < _MOST_REPEATS and time.left > 0:
        proposal = study.ask(axes)
        settings = waiting.pop(0) if waiting else space.settings_at(proposal.params)
        key = tuple(folds[0].in_effect(settings).values())
        n_repeats = n_repeats + 1 if key in tried else 0
        if not n_repeats:
            budget = TimeBudget(min(time.left, longest), forecast=bool(tried))
            tried[key] = _run(folds, settings, proposal, budget)
            yield tried[key]
            if len(tried) == 1:
                if tried[key].outcome != FINISHED:
                    return
                longest = max(_FRACTION_FOR_ONE_TRIAL * time.seconds, 2 * budget.spent)
        if tried[key].outcome == FINISHED:
            study.tell(proposal, tried[key].loss)
        else:
            study.tell(proposal, state=optuna.trial.TrialState.PRUNED)


def _run(folds: list[Fold], settings: Settings, proposal: Any, time: TimeBudget) -> Trial:
    outcome, epoch, losses = FINISHED, 0, None
    try:
        for evaluation in evaluations(folds, settings, time):
            epoch, losses = evaluation.epoch, evaluation.losses
            proposal.report(float(losses.mean()), evaluation.stage)
            if not evaluation.is_last and proposal.should_prune():
                outcome = PRUNED
                break
    except OutOfTime:
        outcome = TOO_SLOW
    except (InputError, MemoryError):  # the data and the settings are known to be legal
        if not proposal.number:
            raise
        outcome = TOO_LARGE
    return Trial(settings, outcome, epoch, losses)


def _study(optuna: ModuleType, seed: int) -> Any:
    logger = logging.getLogger("optuna")
    level = logger.level
    logger.setLevel(logging.WARNING)  # it announces a new study, and is silent from then on
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS, multivariate=True, seed=seed % 2**32
            )
        pruner = optuna.pruners.MedianPruner(n_startup_trials=_TRIALS_BEFORE_PRUNING)
        return optuna.create_study(sampler=sampler, pruner=pruner)
    finally:
        logger.setLevel(level)
