"""`tsetlin fit`"""

import warnings
from argparse import Namespace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from tsetlinkit._base.errors import DataWarning, InputError
from tsetlinkit._base.text import printable
from tsetlinkit._cli import files
from tsetlinkit._cli.columns import print_columns
from tsetlinkit._cli.printing import print_scores
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.labels import class_indices
from tsetlinkit._estimators.training import stratified_split
from tsetlinkit._rules.summary import main_rules

_HELD_OUT = 0.2
_MAIN_RULES = 3
_ROWS_TO_CHOOSE_ON = 10_000
_FEW_CLASSES = 20
_MACHINE_FLAGS = ("n_clauses", "T", "s", "n_epochs", "max_literals")


def run(arguments: Namespace) -> None:
    files.check_output(arguments.output, arguments.table)
    X, y = _read(arguments)
    flags = {name: getattr(arguments, name) for name in _MACHINE_FLAGS}
    model = TsetlinClassifier(
        **{name: value for name, value in flags.items() if value is not None},
        class_weight="balanced" if arguments.balanced else None,
        random_state=arguments.seed,
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
    )
    model.fit(X, y).set_params(verbose=False)
    if arguments.output is not None:  # at once, so that nothing after this can lose the model
        model.save(arguments.output)

    print(printable(f"Predicting {y.name} ({len(model.classes_)} classes) from {len(X)} rows of"))
    print_columns(model.booleanizer_._columns)
    truth = class_indices(np.asarray(y), model.classes_)
    _print_held_out_score(model, X, truth, verbose=not arguments.quiet)
    _print_main_rules(model, X, truth)
    if arguments.output is None:
        print("The model was not saved. Add -o MODEL to keep it.")
    else:
        print(printable(f"Saved {arguments.output}, trained on all {len(X)} rows."))


def _read(arguments: Namespace) -> tuple[pd.DataFrame, pd.Series]:
    target = arguments.target
    frame = files.read(
        arguments, dict.fromkeys([target, *arguments.text, *arguments.ignore], "text")
    )
    X = frame.drop(columns=list({target, *arguments.ignore}))
    if X.columns.empty:
        raise InputError(f"There is no column to learn from beside {target!r}. Check --separator.")
    _refuse_quantities(frame[target].dropna())
    as_text = [name for name in arguments.text if name in X]
    return X.astype(dict.fromkeys(as_text, "category")), files.labels_of(frame[target])


def _refuse_quantities(labels: pd.Series) -> None:
    distinct = pd.Series(labels.unique())
    numbers = pd.to_numeric(distinct.str.replace(",", "."), errors="coerce")
    fractional = numbers.notna().all() and (numbers % 1 != 0).any()
    if len(distinct) > _FEW_CLASSES and (fractional or 2 * len(distinct) > len(labels)):
        raise InputError(
            f"The target {labels.name!r} has {len(distinct)} different values in {len(labels)} "
            "rows, so it is a quantity or an ID rather than a class. Group it into a few classes."
        )


def _print_held_out_score(
    model: TsetlinClassifier, X: pd.DataFrame, truth: NDArray[np.intp], *, verbose: bool
) -> None:
    seen, held_out = stratified_split(truth, _HELD_OUT, model._fitted.seed)
    if not len(held_out):
        print("\nThere are too few rows to hold any out for a score.")
        return
    print(f"\nScore of a second model on {len(held_out)} held-out rows:", flush=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # a split is bound to cut off rare categories
        trial = (
            clone(model).set_params(verbose=verbose).fit(X.iloc[seen], model.classes_[truth[seen]])
        )
        print_scores(trial, X.iloc[held_out], truth[held_out])


def _print_main_rules(model: TsetlinClassifier, X: pd.DataFrame, truth: NDArray[np.intp]) -> None:
    rules = model.rules(X, model.classes_[truth])
    sample = slice(None, None, 1 + len(X) // _ROWS_TO_CHOOSE_ON)
    fires = model.transform(X.iloc[sample]).view(bool)
    main = main_rules(rules, fires, truth[sample], model.classes_.tolist(), _MAIN_RULES)
    print(f"\nThe main rules, of {len(rules)} that vote:\n{main}\n")
