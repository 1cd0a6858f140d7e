"""`shrink`: a smaller copy of a fitted estimator, for inference only."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.parameters import NONE, whole
from tsetlinkit._data.exposure import for_one_unit
from tsetlinkit._deploy.pruning import pruned, with_clauses
from tsetlinkit._estimators.base import check_is_ours
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._export import LANGUAGES
from tsetlinkit._export.c import table_bytes
from tsetlinkit._export.ensemble import Ensemble
from tsetlinkit._export.lossless import lossless
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.metrics import explained
from tsetlinkit._model.missing_values import compared_inputs
from tsetlinkit._model.model import Model, Shrinkage
from tsetlinkit._model.task import Task


def shrink(
    model: Any, X: Any = None, y: Any = None, *, exposure: Any = None, max_bytes: int | None = None
) -> Any:
    """A smaller copy of a fitted model, for inference only. Its `shrinkage_` says what changed.

    The copy has no automata, no clauses that are empty, impossible, repeated or cancelled out, and
    no literals that others imply. Every score stays the same.

    With `max_bytes`, clauses are also dropped until the tables of the exported C fit in that many
    bytes, and the rest are weighed anew to imitate the model on the validation rows X. Their
    targets y, with their `exposure` if training had one, serve only to score it before and after.
    """
    (whole(1) | NONE).check("max_bytes", max_bytes)
    if X is None and y is not None:
        raise InputError("shrink was given y without X. Pass both, or X alone.")
    if X is None and max_bytes is not None:
        raise InputError("Pruning to max_bytes needs rows to judge the clauses on. Pass X too.")
    if exposure is not None and (y is None or not is_regressor(model)):
        raise InputError("exposure serves only to score a regressor on y. Leave it out.")
    if isinstance(model, CompositeClassifier):
        return _composite(model, X, y, max_bytes)
    check_is_ours(model, "shrunk")

    before, engine = model._model, model._engine()
    bits, y = (None, None) if X is None else model._labelled_bits(X, y)
    answers = None if y is None else for_one_unit(before.task, y, np.ones(len(y)), exposure)
    after = _without_loss(before)
    sizes, changes = [_size_of(after)] * 2, {}
    if bits is not None:
        if max_bytes is not None and sizes[0] > max_bytes:
            after = pruned(after, engine, bits, _size_of, max_bytes)
            sizes[1] = _size_of(after)
            if not len(after.clauses.literals):
                warn(
                    f"No clause fits in max_bytes={max_bytes}, so every row gets the same "
                    "prediction. Raise it."
                )
        old, new = (m.predict_encoded(engine.class_sums(m.clauses, bits)) for m in (before, after))
        changes = _changes(before.task, old, new, answers)
    n_clauses = len(before.rule_clauses.literals), len(after.rule_clauses.literals)
    n_literals = len(before.rule_clauses.literals.items), len(after.rule_clauses.literals.items)
    shrinkage = Shrinkage(*n_clauses, *n_literals, *sizes, **changes)
    small = copy(model)._adopt(replace(after, shrinkage=shrinkage), copy(model.booleanizer_))
    if sizes[0] == sizes[1]:  # pruning makes another model, of which the notes may be untrue
        small.metadata_ = deepcopy(model.metadata_)
    return small


def _without_loss(model: Model) -> Model:
    """Without automata, and with the same sums on every row."""
    if model.training and not model.clauses.is_plain:  # only Shapley values need them
        model = replace(model, literal_frequencies=None)
    shrunk = lossless(model.rule_clauses, model.clause_columns)
    if any(model.if_missing or ()) and not _compare_the_same_columns(model, *shrunk):
        return model
    return with_clauses(replace(model, training=None), *shrunk)


def _compare_the_same_columns(model: Model, clauses: Clauses, origins: NDArray[np.intp]) -> bool:
    """Rules that say the same of filled cells can differ on empty ones, so none may merge."""
    old, columns = model.rule_clauses.literals, model.columns
    is_whole = len(origins) == len(old)
    return is_whole and compared_inputs(clauses.literals, columns) == compared_inputs(old, columns)


def _size_of(model: Model) -> int:
    return table_bytes(Ensemble("", (model,), model.logit_scale).prepared(LANGUAGES["c"]))


def _changes(
    task: Task, before: Any, after: Any, answers: tuple[Any, Any] | None
) -> dict[str, Any]:
    """Those fields of `Shrinkage` that compare the encoded predictions."""
    changes = {"changed": float((before != after).reshape(len(before), -1).any(axis=1).mean())}
    if answers is not None and np.count_nonzero(answers[1]) > task.is_regression:  # for R², two
        scores = [_score(task, predicted, *answers) for predicted in (before, after)]
        if np.isfinite(scores).all():  # a y of zeros has no deviance to explain
            changes["score_before"], changes["score_after"] = scores
    return changes


def _score(task: Task, predicted: Any, y: Any, weights: Any) -> float:
    if task.is_regression:
        return explained(task.loss, y, predicted, weights)
    return float(accuracy_score(y, predicted, sample_weight=weights))


def _composite(model: CompositeClassifier, X: Any, y: Any, max_bytes: int | None) -> Any:
    if max_bytes is not None:
        raise InputError(
            "A CompositeClassifier cannot be pruned as a whole. Shrink each of its estimators_ to "
            "a part of max_bytes, wrap them in FrozenEstimator, and fit a new composite on them."
        )
    other, members = copy(model), {}
    for name, member in model._members.items():
        small = shrink(member.machine, None if X is None else member.inputs(X), y)
        # A copy of whatever wraps the machine, with the small one in its place.
        members[name] = replace(
            member, estimator=deepcopy(member.estimator, {id(member.machine): small})
        )
    other._state, other.metadata_ = members, deepcopy(model.metadata_)
    if any(isinstance(member.estimator, FrozenEstimator) for member in members.values()):
        # The parameter holds a frozen member's automata as well.
        other.estimators = [
            (name, members[name].estimator if isinstance(given, FrozenEstimator) else given)
            for name, given in model._given().items()
        ]
    return other
