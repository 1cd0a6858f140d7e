"""Which way of explaining suits a model."""

from tsetlinkit._base.bits import Floats
from tsetlinkit._base.errors import InputError
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain import check_has
from tsetlinkit._explain.attribution import Attribution, FuzzyAttribution, PatchAttribution
from tsetlinkit._explain.fuzzy_shapley import FuzzyShapley
from tsetlinkit._explain.shapley import Shapley
from tsetlinkit._model.model import Model


def has_shapley_values(model: Model) -> bool:
    return model.clauses.is_plain or not model.is_machine


def check_takes_reference(model: Model) -> None:
    if not has_shapley_values(model):
        raise InputError(
            "A convolutional machine or a FuzzyTsetlinClassifier is explained by its votes, not "
            "against other rows. Leave reference out."
        )


def attribution_of(model: Model, engine: Engine, frequencies: Floats | None) -> Attribution:
    """`frequencies` say how often each literal is true on the reference rows."""
    check_has(model, "contributions")
    if patches := model.clauses.patches:
        return PatchAttribution(model, engine, patches)
    if not has_shapley_values(model):
        return FuzzyAttribution(model, engine)
    if frequencies is None:
        raise InputError("This model has seen no rows to compare with. Pass reference=.")
    return (FuzzyShapley if model.clauses.is_fuzzy else Shapley)(model, engine, frequencies)
