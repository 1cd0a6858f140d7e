"""What `tsetlin fit` finds out about its model, for the terminal and for the report."""

import warnings
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._base.errors import DataWarning
from tsetlinkit._booleanize.inputs import as_table
from tsetlinkit._cli.arguments import wants_machine
from tsetlinkit._cli.fit_estimator import constraint_flags, disclosed
from tsetlinkit._cli.fit_table import Examples
from tsetlinkit._data.detection import CLASSIFICATION
from tsetlinkit._evaluation.cross_validation import Trials, Validation, free_text_columns
from tsetlinkit._evaluation.diagnostics import (
    about_columns,
    about_failures,
    about_folds,
    about_outliers,
    about_repeats,
    about_scores,
    gross_outliers,
)
from tsetlinkit._evaluation.findings import as_read
from tsetlinkit._evaluation.folds import MOST_ROWS, Folds, make_folds, spread_over
from tsetlinkit._model.task import class_indices
from tsetlinkit._rules.rules import Rules, main_rules
from tsetlinkit._training.row_weights import WeightCensus

_MAIN_RULES_PER_CLASS = 3
_MAIN_RULES = 10
_ROWS_TO_CHOOSE_ON = 10_000
_FOLDS_FOR_COLUMNS = 3


@dataclass
class Findings:
    """Each is worked out when first read, so the quick ones can be printed before the slow."""

    arguments: Namespace
    examples: Examples
    model: Any
    warned: list[str]
    """What the model's fit warned of."""

    @cached_property
    def classes(self) -> list[Any]:
        """Empty for a quantity."""
        return self.model.classes_.tolist() if self.examples.task == CLASSIFICATION else []

    @cached_property
    def rules(self) -> tuple[Rules, int]:
        """Those to show, and how many the model has."""
        model, X, is_machine = self.model, self.examples.X, wants_machine(self.arguments)
        # A rule model has counted its support on all rows.
        y, weights = self.examples.y, self.examples.weights
        rules = model.rules(X, y, sample_weight=weights) if is_machine else model.rules()
        if is_machine and self.classes:
            rows = self.examples.drawn(_ROWS_TO_CHOOSE_ON, self.arguments.seed)
            fires, truth = (
                model.transform(X.iloc[rows]).view(bool),
                self._truth(self.examples)[rows],
            )
            return main_rules(rules, fires, truth, self.classes, _MAIN_RULES_PER_CLASS), len(rules)
        is_large = is_machine or self.arguments.unlimited
        return rules.top(_MAIN_RULES) if is_large else rules, len(rules)

    @property
    def no_rule(self) -> list[str]:
        """What to say of a rule model that has none."""
        if wants_machine(self.arguments) or self.rules[1]:
            return []
        flags = constraint_flags(self.arguments)
        within = f" within {flags}" * bool(flags)
        return [f"No rule{within} beats chance, so every row gets the same answer."]

    @property
    def n_counted(self) -> int | None:
        """The size of the sample on which the rules' support was counted, if not on all rows."""
        n_held = len(self.examples.X)
        return n_held if wants_machine(self.arguments) and n_held < self.examples.n_rows else None

    @cached_property
    def trials(self) -> Trials:
        arguments, examples = self.arguments, self._repeated or self.examples
        folds = self._folds(arguments.folds, examples.time)
        if self.examples.weights is not None:
            how = f"{folds.description}, weighted by {arguments.weight}"
            folds = replace(folds, description=how)
        folds, truth = disclosed(arguments, folds), self._truth(examples)
        verbose = not arguments.quiet
        return Trials(examples.X, truth, len(self.classes), folds, examples.weights, verbose)

    @cached_property
    def validation(self) -> Validation | None:
        return self.trials.validate(self.model) if self.trials.folds.splits else None

    @cached_property
    def doubts(self) -> list[str]:
        examples, texts = self._typed, free_text_columns(self.model)
        # Not in order of time, in which a tree could not follow a leak that has a trend.
        folds = self._folds(_FOLDS_FOR_COLUMNS, None)
        found = about_folds(self.trials.folds, examples.n_rows)
        if examples.group is None and (
            repeats := about_repeats(examples.X, self._truth(examples), self.trials.folds)
        ):  # on rows that it has seen, any column would seem to give the target away
            found, folds = found + repeats, replace(folds, splits=[])
        found += about_columns(examples.X, self._truth(examples), texts, folds)
        outliers, dominate = self._outliers
        if self.validation is None:
            return outliers + found
        found += about_failures(self.validation)
        if not dominate:  # or the scores say nothing of the models
            flags = constraint_flags(self.arguments)
            found += about_scores(self.validation, flags, has_rules=not self.no_rule)
        return outliers + found

    @property
    def _outliers(self) -> tuple[list[str], bool]:
        """What to say of any, and whether they dominate the cross-validated score."""
        if self.classes:
            return [], False
        y = pd.concat([self.examples.y, self.examples.extremes])
        y, left_out = y[~y.index.duplicated()], getattr(self.model, "outliers_", None)
        # A model that looks for outliers knows better: a rule may explain a far value.
        values = gross_outliers(y).tolist() if left_out is None else list(left_out)
        if not values:
            return [], False
        dominate = bool(self.trials.folds.splits) and self.trials.is_dominated_by(values)
        said = about_outliers(y, values, left_out=left_out is not None, dominate=dominate)
        return [said], dominate

    @cached_property
    def _repeated(self) -> Examples | None:
        """The rows that weights count, if new rows will be like them: folds must share those."""
        examples, weights = self.examples, self.examples.weights
        if weights is None or examples.group is not None or examples.time is not None:
            return None
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # the fit has warned
            census = WeightCensus.of(as_table(examples.X), weights)
            if not census.reading(self.arguments.weight_type or "auto").are_counts:
                return None
        rows = spread_over(weights, int(min(weights.sum(), MOST_ROWS)), self.arguments.seed)
        if (examples.originals(rows) != np.arange(len(rows))).any():
            return None
        n_rows = round(weights.sum() * (examples.n_rows / len(weights)))
        X, y = examples.X.iloc[rows], examples.y.iloc[rows]
        return replace(examples, X=X, y=y, weights=None, n_rows=n_rows)

    @cached_property
    def _typed(self) -> Examples:
        examples = self._repeated or self.examples
        return replace(examples, X=as_read(examples.X, self.model.booleanizer_))

    def _truth(self, examples: Examples) -> NDArray[Any]:
        y = examples.y.to_numpy()
        return class_indices(y, self.model.classes_) if self.classes else y

    def _folds(self, n_folds: int, time: pd.Series | None) -> Folds:
        examples = self._typed
        return make_folds(
            self._truth(examples),
            n_folds,
            self.arguments.seed,
            group=examples.group,
            time=time,
            n_rows=examples.n_rows,
            originals=examples.originals,
        )
