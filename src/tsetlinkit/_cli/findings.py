"""What `tsetlin fit` finds out about its model, for the terminal and for the report."""

from argparse import Namespace
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from tsetlinkit._answers.labels import class_indices
from tsetlinkit._assessment.doubts import about_columns, about_failures, about_scores
from tsetlinkit._assessment.folds import Folds, make_folds
from tsetlinkit._assessment.outliers import about_outliers, gross_outliers
from tsetlinkit._assessment.validation import Trials, Validation, free_text_columns
from tsetlinkit._cli.arguments import wants_machine
from tsetlinkit._cli.estimator import constraint_flags
from tsetlinkit._cli.examples import Examples
from tsetlinkit._cli.target import CLASSIFICATION
from tsetlinkit._cli.tuning import disclosed
from tsetlinkit._rules.rules import Rules
from tsetlinkit._rules.summary import main_rules

_MAIN_RULES_PER_CLASS = 3
_MAIN_RULES = 10
_ROWS_TO_CHOOSE_ON = 10_000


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
            fires, truth = model.transform(X.iloc[rows]).view(bool), self._truth[rows]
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
        folds, verbose = self._folds, not self.arguments.quiet
        X, weights = self.examples.X, self.examples.weights
        if weights is not None:
            how = f"{folds.description}, weighted by {self.arguments.weight}"
            folds = replace(folds, description=how)
        folds = disclosed(self.arguments, folds)
        return Trials(X, self._truth, len(self.classes), folds, weights, verbose)

    @cached_property
    def validation(self) -> Validation | None:
        return self.trials.validate(self.model) if self._folds.splits else None

    @cached_property
    def doubts(self) -> list[str]:
        texts = free_text_columns(self.model)
        found = about_columns(self.examples.X, self._truth, texts, self.arguments.seed)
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
        dominate = bool(self._folds.splits) and self.trials.is_dominated_by(values)
        said = about_outliers(y, values, left_out=left_out is not None, dominate=dominate)
        return [said], dominate

    @cached_property
    def _truth(self) -> NDArray[Any]:
        y = self.examples.y.to_numpy()
        return class_indices(y, self.model.classes_) if self.classes else y

    @cached_property
    def _folds(self) -> Folds:
        examples = self.examples
        return make_folds(
            self._truth,
            self.arguments.folds,
            self.arguments.seed,
            group=examples.group,
            time=examples.time,
            n_rows=examples.n_rows,
        )
