"""From a fitted estimator to the model that rules and explanations read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._data.targets import class_factors
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain.attribution import Attribution, FuzzyShares, PatchShares, Shapley
from tsetlinkit._explain.model import Model
from tsetlinkit._model.columns import Column, by_input
from tsetlinkit._model.model import Model as Fitted
from tsetlinkit._rules.scored import Remarks, Weighting


def model_of(
    fitted: Fitted, encoder: Encoder, engine: Engine, feature_names: Any, class_weight: Any
) -> Model:
    columns: Sequence[Column] = encoder._columns
    clause_columns: Sequence[Column] = encoder._clause_columns(fitted.voter.matching.patches)
    remarks = Remarks()
    if not fitted.is_machine:
        remarks = Remarks(fitted.if_missing, fitted.stability, weighting_of(fitted, class_weight))
    if feature_names is not None and (names := _new_names(encoder, feature_names)):
        columns = [replace(column, name=names[column.name]) for column in columns]
        clause_columns = columns
        if remarks.if_missing is not None:
            renamed = [{names[old]: own[old] for old in own} for own in remarks.if_missing]
            remarks = replace(remarks, if_missing=renamed)
    return Model(
        columns,
        clause_columns,
        fitted.voter,
        fitted.target,
        engine,
        _rule_form(fitted),
        fitted.rule_voter,
        remarks,
    )


def weighting_of(fitted: Fitted, class_weight: Any) -> Weighting | None:
    """None if the model's probabilities are those of its training rows."""
    if class_weight is None or (classes := fitted.target.classes) is None:
        return None
    totals, is_balanced = (
        fitted.training and fitted.training.class_totals,
        isinstance(class_weight, str),
    )
    if fitted.support:
        totals = np.asarray(fitted.support.totals)[:, -1]
    shift = None
    if totals is not None or not is_balanced:
        factors = class_factors(class_weight, classes, np.asarray(totals))
        if np.allclose(factors, factors[0], atol=0):
            return None
        if len(factors) == 2 and factors.all():
            shift = float(np.log(factors[0] / factors[1]))
    how = "if the classes were equally common" if is_balanced else "under the class weights"
    return Weighting(how, shift)


def attribution_of(model: Model, literal_shares: NDArray[np.float64] | None) -> Attribution:
    matching = model.voter.matching
    if matching.patches:
        return PatchShares(model, matching.patches)
    if matching.tolerance:
        return FuzzyShares(model, matching.tolerance)
    if literal_shares is None:
        raise InputError("This model has seen no rows to compare with. Pass reference=.")
    return Shapley(model, literal_shares)


def _rule_form(fitted: Fitted) -> Literal["by class", "votes", "scores"]:
    if fitted.task.is_regression or not fitted.is_machine:
        return "scores"
    return "votes" if fitted.shared else "by class"


def _new_names(encoder: Encoder, feature_names: Any) -> dict[str, str]:
    """By old name. Empty if the model has these names already."""
    if encoder._image_shape is not None:
        raise InputError("Pixels and samples are named by their position. Leave feature_names out.")
    old = list(by_input(encoder._columns))
    if np.ndim(given := np.asarray(feature_names, dtype=object)) != 1:
        raise InputError(
            "feature_names must be a list with a name for each column, in their order, such as a "
            "vectorizer's get_feature_names_out()."
        )
    names = list(map(str, given))
    if len(names) != len(old):
        raise InputError(
            f"feature_names has {len(names):,} names, but the model has {len(old):,} columns. Give "
            "one for each; in a pipeline, pipeline[:-1].get_feature_names_out()."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"feature_names repeats {listed(repeated)}. Give each column its own name."
        )
    if not hasattr(encoder, "feature_names_in_"):
        return dict(zip(old, names, strict=True))
    if names != old:
        raise InputError(
            f"The model's columns are already named {listed(old)}. Leave feature_names out, or "
            "rename the frame's columns and fit again."
        )
    return {}
