"""The result of a search, to and from the checkpoint in force."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tsetlinkit._files.checkpoint import current_checkpoint, digest
from tsetlinkit._search.limited.features import Term
from tsetlinkit._search.limited.objective import Model, Objective
from tsetlinkit._search.limited.rows import Data, Rows
from tsetlinkit._search.limited.space import Constraints


def remembered(subject: tuple[Data, Constraints, Objective], search: Callable[[], Model]) -> Model:
    """`subject` is all that decides the search."""
    if not (checkpoint := current_checkpoint()):
        return search()
    data, constraints, objective = subject
    groups = None if constraints.groups is None else [sorted(one) for one in constraints.groups]
    settings = (
        repr(replace(constraints, groups=None)),
        groups,
        objective.factors,
        objective.resample,
    )
    slot = checkpoint.next_slot(data.total(_digest), *settings, objective.left_out)
    if "rules" not in slot.description:
        model = search()
        # As text, since JSON has no infinity.
        slot.description["rules"] = [
            [(term.feature, repr(term.low), repr(term.high), *term[3:]) for term in rule]
            for rule in model.rules
        ]
        slot.arrays["weights"] = np.ascontiguousarray(model.weights)
        if checkpoint.is_due:
            checkpoint.save()
    rules = (
        tuple(
            Term(feature, float(low), float(high), tuple(listed), *others)
            for feature, low, high, listed, *others in rule
        )
        for rule in slot.description["rules"]
    )
    return Model(tuple(rules), slot.arrays["weights"].copy())


def _digest(rows: Rows) -> list[str]:
    return [digest(rows.keys, rows.bins, rows.truth, rows.counts, rows.weights)]
