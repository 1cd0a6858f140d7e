import pytest

from tsetlinkit import InputError
from tsetlinkit._model.model import Model

READINGS = {
    "rules": lambda model, X: model.rules(),
    "explain": lambda model, X: model.explain(X),
    "importance": lambda model, X: model.importance(X),
    "feature_importances_": lambda model, X: model.feature_importances_,
    "effects": lambda model, X: model.effects(),
    "counterfactual": lambda model, X: model.counterfactual(X[:1]),
    "formulas": lambda model, X: model.formulas(X),
}


@pytest.mark.parametrize("read", READINGS.values(), ids=READINGS)
def test_a_requirement_that_a_reader_does_not_list_is_refused_by_name(
    read, birds, small, monkeypatch
):
    X, y = birds
    model = small(n_clauses=2, n_epochs=1).fit(X, y)
    known = Model.requirements.fget
    monkeypatch.setattr(Model, "requirements", property(lambda own: known(own) | {"ramps"}))
    with pytest.raises(InputError, match=r"There are no \w+ for a model with 'ramps'"):
        read(model, X)
