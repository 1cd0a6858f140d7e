"""`tsetlin fit --tune`"""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from tsetlinkit._assessment.folds import Folds
from tsetlinkit._cli.arguments import MACHINE_FLAGS, TUNED
from tsetlinkit._cli.examples import Examples
from tsetlinkit._training.parameters import learning_of
from tsetlinkit._tuning.function import SECONDS, tune
from tsetlinkit._tuning.judge import Judge
from tsetlinkit._tuning.result import as_arguments
from tsetlinkit._tuning.search import load_optuna
from tsetlinkit._tuning.splits import default_splits


def check_tuning(arguments: Namespace) -> None:
    """Before the table is read."""
    if arguments.tune is not None:
        SECONDS.check("--tune", arguments.tune)
        load_optuna()


def tuned(arguments: Namespace, examples: Examples, model: Any) -> Any:
    """The unfitted model, with the settings that --tune finds if it was given."""
    if arguments.tune is None:
        return model
    X, y = examples.X, examples.y
    truth = Judge.read(model, y, len(X)).truth
    found = tune(
        model,
        X,
        y,
        sample_weight=examples.weights,
        seconds=arguments.tune,
        fixed=[name for name in TUNED if getattr(arguments, name) is not None],
        cv=default_splits(truth, arguments.seed, examples.originals, examples.group, examples.time),
    )
    learning = learning_of(found.estimator._checked_parameters())
    model = found.estimator.set_params(T=learning.T, s=learning.s)  # to show defaults as well
    print(f"{found._summary} To get this model again, in place of --tune:")
    print(f"  {_as_flags(model)}\n  {_as_call(model)}\n", flush=True)
    return model


def disclosed(arguments: Namespace, folds: Folds) -> Folds:
    """The score must not pass off the rows that chose the settings as unseen."""
    if arguments.tune is None:
        return folds
    caution = "; optimistic for this model, as its settings were chosen on the same table"
    return replace(folds, description=folds.description + caution)


def _as_flags(model: Any) -> str:
    values = {flag: getattr(model, name) for flag, name in MACHINE_FLAGS.items()}
    return " ".join(f"{flag} {value}" for flag, value in values.items() if value is not None)


def _as_call(model: Any) -> str:
    names = *MACHINE_FLAGS.values(), "class_weight", "booleanizer", "random_state"
    given = {name: value for name in names if (value := getattr(model, name, None)) is not None}
    return f"{type(model).__name__}({as_arguments(given)})"
