"""From a machine's heaviest clauses to formulas, measured against the machine."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits, RaggedArray
from tsetlinkit._engines.base import Engine
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.model import Model
from tsetlinkit._rules.formulas import Formula, Formulas, require_sympy
from tsetlinkit._rules.simplification import CaseSpace, Term, absorbed, simplified


def formulas_of(
    model: Model,
    engine: Engine,
    bits: AnyBits,
    y: NDArray[np.intp] | None,
    k: int,
    seconds: float,
) -> Formulas:
    require_sympy()  # whether or not these clauses turn out to need it
    columns, n_classes = model.columns, len(model.clauses.bias)
    space, vocabulary = CaseSpace(columns), Vocabulary(columns)
    with_missing = frozenset(column.name for column in columns if column.has_missing)
    predicted = engine.class_sums(model.clauses, bits).argmax(axis=1)
    formulas, holds = {}, np.zeros((len(bits), n_classes), dtype=bool)
    for bank, label in enumerate(model.task.classes.tolist()):
        terms = absorbed(space, _heaviest(model, space, bank, k))
        shorter = simplified(space, terms, seconds / n_classes)
        clauses = sorted(map(space.literals, terms if shorter is None else shorter), key=len)
        holds[:, bank] = _any_fires(engine, clauses, bits)
        formulas[label] = Formula(
            float(np.mean(holds[:, bank] == (predicted == bank))),
            shorter is not None,
            tuple(one for one in map(vocabulary.conditions, clauses) if one is not None),
            with_missing,
        )
    named = np.where(holds.sum(axis=1) == 1, holds.argmax(axis=1), -1)
    accuracy = None if y is None else float(np.mean(named == y))
    return Formulas(formulas, float(np.mean(named == predicted)), accuracy)


def _heaviest(model: Model, space: CaseSpace, bank: int, k: int) -> list[Term]:
    """Of the clauses that vote for the class and can fire."""
    votes = model.clauses.matrix()[:, [bank]].toarray()[:, 0]
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes > 0)]
    terms = (space.term(model.clauses.literals[j].tolist()) for j in order)
    return list(islice(filter(None, terms), k))


def _any_fires(engine: Engine, clauses: list[list[int]], bits: AnyBits) -> NDArray[np.bool_]:
    """Here a clause without literals is true."""
    if not all(clauses):
        return np.ones(len(bits), dtype=bool)
    outputs = engine.clause_outputs(Clauses.without_votes(RaggedArray.joined(clauses)), bits)
    return outputs.sum(axis=1) > 0
