"""Opening a saved model."""

from typing import Any

from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator

from tsetlinkit._estimators.classifier import TsetlinClassifier
from tsetlinkit._estimators.coalesced import CoalescedTsetlinClassifier
from tsetlinkit._estimators.composite import CompositeClassifier, Member
from tsetlinkit._estimators.fuzzy import FuzzyTsetlinClassifier
from tsetlinkit._estimators.machine import MachineEstimator
from tsetlinkit._estimators.regressor import TsetlinRegressor
from tsetlinkit._estimators.rule_classifier import RuleClassifier
from tsetlinkit._estimators.rule_regressor import RuleRegressor
from tsetlinkit._files.streams import File, name_of
from tsetlinkit._model_file import SavedComposite, SavedModel
from tsetlinkit._model_file.read import read_model, reporting_damage

_ESTIMATORS: dict[str, Any] = {
    kind._saved_as: kind
    for kind in (
        CoalescedTsetlinClassifier,
        FuzzyTsetlinClassifier,
        RuleClassifier,
        RuleRegressor,
        TsetlinClassifier,
        TsetlinRegressor,
    )
}


def load(path: File) -> Any:
    """Open a file written by `save` or `tsetlin fit`, as the estimator that it was.

    `path` may be a binary file object, which is read from its position to its end and stays open.

    Raises ModelFileError if the file is damaged, foreign, or newer than this release.
    """
    saved = read_model(path, _ESTIMATORS)
    with reporting_damage(name_of(path)):
        model = _composite(saved) if isinstance(saved, SavedComposite) else _estimator(saved)
    model.metadata_ = dict(saved.metadata)
    return model


def _estimator(saved: SavedModel) -> Any:
    name, parameters, booleanizer, model, _ = saved
    estimator = _ESTIMATORS[name](**parameters)
    estimator._checked_parameters()
    if isinstance(estimator, MachineEstimator):
        is_its_kind = model.is_machine and estimator._family().holds(model)
    else:
        is_its_kind = not model.is_machine and model.task.is_regression == is_regressor(estimator)
    if not is_its_kind:
        raise ValueError(f"the clauses are not those of a {name}")
    return estimator._adopt(model, booleanizer)


def _composite(saved: SavedComposite) -> CompositeClassifier:
    members = {}
    for name, scale, frozen, own in saved.members:
        machine = _estimator(own)
        members[name] = Member(FrozenEstimator(machine) if frozen else machine, scale)
    return CompositeClassifier._of(saved.parameters, members)
