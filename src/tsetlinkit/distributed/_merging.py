"""Merging models that were fitted apart. This needs no Dask."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.parameters import LEGAL
from tsetlinkit._estimators.rule_models import RuleClassifier, RuleRegressor
from tsetlinkit.distributed._means import mean_of_rules, pooled_machine
from tsetlinkit.distributed._summaries import Summary, rules_from

_RULE_MODELS = RuleClassifier, RuleRegressor


def merge(
    models: Iterable[Any],
    summaries: Iterable[Summary] | None = None,
    *,
    max_rules: int | None = None,
) -> Any:
    """One new model from those of sites that cannot share their rows.

    Rule models give the mean of their scores, each weighted by its training rows. They need the
    same columns and classes; their thresholds, categories and words may differ. With `summaries`,
    which are what `summarize` gives for that mean at each site, the best `max_rules` of its rules
    are chosen and weighed for all the rows. None keeps each that helps, up to 200.

    TsetlinClassifiers with the same bits give one machine with all their clauses.
    """
    models = _listed(models, "models", "fitted models")
    LEGAL["max_rules"].check("max_rules", max_rules)
    _check_alike(models)
    if isinstance(models[0], TsetlinClassifier):
        if summaries is not None or max_rules is not None:
            raise InputError("Machines are pooled whole. Leave summaries and max_rules out.")
        _check_parameters(models, ("n_states", "negations", "patch_shape", "weighted"))
        return pooled_machine(models)
    if summaries is None and max_rules is not None:
        raise InputError(
            "To choose max_rules rules, merge needs summaries. Call summarize(merge(models), X, y) "
            "at each site, and pass the results."
        )
    _check_parameters(models, ("monotonic_cst", "class_weight"))
    lengths = [model.max_conditions for model in models]
    limits = {"max_rules": max_rules, "max_conditions": None if None in lengths else max(lengths)}
    merged = type(models[0])(**models[0].get_params(deep=False) | limits)
    merged._adopt(*mean_of_rules(models))
    if summaries is not None:
        given = _listed(summaries, "summaries", "what summarize gave at each site")
        merged._adopt(rules_from(merged, given, max_rules))
    return merged


def _listed(items: Any, name: str, what: str) -> list[Any]:
    is_many = isinstance(items, Iterable) and not isinstance(items, Mapping | str)
    if not (found := list(items) if is_many else []):
        raise InputError(f"{name} must be a list of {what}, with at least one.")
    return found


def _check_alike(models: list[Any]) -> None:
    for model in models:
        if not isinstance(model, (*_RULE_MODELS, TsetlinClassifier)):
            raise InputError(
                f"A {type(model).__name__} cannot be merged. Pass RuleClassifiers, RuleRegressors "
                "or TsetlinClassifiers; from a file, load(path)."
            )
    if len(kinds := {model._saved_as for model in models}) > 1:
        raise InputError(f"The models are {listed(sorted(kinds))}. Merge those of one kind.")
    first, *others = (model._model.task.classes.tolist() for model in models)
    if odd := [classes for classes in others if classes != first]:
        raise InputError(
            f"One model has the classes {listed(first, 10)} and another {listed(odd[0], 10)}. "
            "Each needs the same. A site that lacks a class can still add a summary."
        )


def _check_parameters(models: list[Any], names: tuple[str, ...]) -> None:
    for name in filter(vars(models[0]).__contains__, names):
        first, *others = (getattr(model, name) for model in models)
        if odd := [value for value in others if not np.array_equal(value, first)]:
            raise InputError(
                f"One model has {name}={first!r} and another {odd[0]!r}. Fit them all alike."
            )
