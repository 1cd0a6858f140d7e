"""`shrink`"""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, r2_score

from tsetlinkit._base.errors import InputError, warn
from tsetlinkit._base.parameters import NONE, whole
from tsetlinkit._deploy.export import form_of
from tsetlinkit._estimators.base import ClauseEstimator, check_is_ours
from tsetlinkit._estimators.composite import CompositeClassifier
from tsetlinkit._export.c import table_bytes
from tsetlinkit._model.measurements import Shrinkage
from tsetlinkit._model.model import Model
from tsetlinkit._shrink.budget import pruned
from tsetlinkit._shrink.states import without_loss


def shrink(model: Any, X: Any = None, y: Any = None, *, max_bytes: int | None = None) -> Any:
    """A smaller copy of a fitted model, for inference only. Its `shrinkage_` says what changed.

    The copy has no automata, no clauses that are empty, impossible, repeated or cancelled out, and
    no literals that others imply. Every score stays the same.

    With `max_bytes`, clauses are also dropped until the tables of the exported C fit in that many
    bytes, and the rest are weighed anew to imitate the model on the validation rows X. Their
    answers y serve only to score it before and after.
    """
    (whole(1) | NONE).check("max_bytes", max_bytes)
    if X is None and y is not None:
        raise InputError("shrink was given y without X. Pass both, or X alone.")
    if X is None and max_bytes is not None:
        raise InputError("Pruning to max_bytes needs rows to judge the clauses on. Pass X too.")
    if isinstance(model, CompositeClassifier):
        return _composite(model, X, y, max_bytes)
    check_is_ours(model, "shrunk")

    def size_of(state: Model) -> int:
        return table_bytes(form_of(_holding(model, state)))

    before = model._fitted
    bits, truth = (None, None) if X is None else model._labelled_bits(X, y)
    after = without_loss(before)
    sizes, engine, losses = [size_of(after)] * 2, model._engine(), {}
    if bits is not None:
        if max_bytes is not None and sizes[0] > max_bytes:
            after = pruned(after, engine, bits, size_of, max_bytes)
            sizes[1] = size_of(after)
            if not len(after.voter.literals):
                warn(
                    f"No clause fits in max_bytes={max_bytes}, so every row gets the same "
                    "prediction. Raise it."
                )
        old, new = (_answers(one, engine.class_sums(one.voter, bits)) for one in (before, after))
        losses = _losses(old, new, truth, before)
    n_clauses = len(before.rule_voter.literals), len(after.rule_voter.literals)
    n_literals = len(before.rule_voter.literals.items), len(after.rule_voter.literals.items)
    shrinkage = Shrinkage(*n_clauses, *n_literals, *sizes, **losses)
    return copy(model)._adopt(replace(after, shrinkage=shrinkage), copy(model.booleanizer_))


def _holding(model: ClauseEstimator, state: Model) -> Any:
    return copy(model)._adopt(state)


def _answers(state: Model, sums: Any) -> Any:
    """Predictions, with a class as its position."""
    target = state.target
    is_class = target.classes is not None and not target.multilabel
    return target.class_indices(sums) if is_class else target.predictions(sums)


def _losses(before: Any, after: Any, truth: Any, state: Model) -> dict[str, Any]:
    losses = {"changed": float((before != after).reshape(len(before), -1).any(axis=1).mean())}
    is_quantity = state.target.classes is None
    if truth is not None and len(truth) > is_quantity:  # one row has no R²
        score = r2_score if is_quantity else accuracy_score
        losses["score_before"] = float(score(truth, before))
        losses["score_after"] = float(score(truth, after))
    return losses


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
    other._state = members
    if any(isinstance(member.estimator, FrozenEstimator) for member in members.values()):
        # The parameter holds a frozen member's automata as well.
        other.estimators = [
            (name, members[name].estimator if isinstance(given, FrozenEstimator) else given)
            for name, given in model._given().items()
        ]
    return other
