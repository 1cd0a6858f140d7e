"""From a machine's heaviest clauses to formulas, measured against the machine."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.model import Model
from tsetlinkit._rules.formulas import Formula, Formulas
from tsetlinkit._rules.simplification import CaseSpace, Term, absorbed, simplified


def formulas_of(
    fitted: Model,
    engine: Engine,
    bits: AnyBits,
    labels: NDArray[np.intp] | None,
    k: int,
    seconds: float,
) -> Formulas:
    columns, n_classes = fitted.columns, len(fitted.voter.bias)
    space, vocabulary = CaseSpace(columns), Vocabulary(columns)
    with_gaps = frozenset(column.name for column in columns if column.has_gaps)
    predicted = engine.class_sums(fitted.voter, bits).argmax(axis=1)
    formulas, holds = {}, np.zeros((len(bits), n_classes), dtype=bool)
    for bank, label in enumerate(np.asarray(fitted.target.classes).tolist()):
        terms = absorbed(space, _heaviest(fitted, space, bank, k))
        shorter = simplified(space, terms, seconds / n_classes)
        clauses = sorted(map(space.literals, terms if shorter is None else shorter), key=len)
        holds[:, bank] = _any_fires(engine, clauses, bits)
        formulas[label] = Formula(
            float(np.mean(holds[:, bank] == (predicted == bank))),
            shorter is not None,
            tuple(one for one in map(vocabulary.conditions, clauses) if one is not None),
            with_gaps,
        )
    answers = np.where(holds.sum(axis=1) == 1, holds.argmax(axis=1), -1)
    accuracy = None if labels is None else float(np.mean(answers == labels))
    return Formulas(formulas, float(np.mean(answers == predicted)), accuracy)


def _heaviest(fitted: Model, space: CaseSpace, bank: int, k: int) -> list[Term]:
    """Of the clauses that vote for the class and can fire."""
    votes = fitted.voter.matrix()[:, [bank]].toarray()[:, 0]
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes > 0)]
    terms = (space.term(fitted.voter.literals[j].tolist()) for j in order)
    return list(islice(filter(None, terms), k))


def _any_fires(engine: Engine, clauses: list[list[int]], bits: AnyBits) -> NDArray[np.bool_]:
    """Here a clause without literals is true."""
    if not all(clauses):
        return np.ones(len(bits), dtype=bool)
    return engine.clause_outputs(RaggedArray.joined(clauses), bits).sum(axis=1) > 0
