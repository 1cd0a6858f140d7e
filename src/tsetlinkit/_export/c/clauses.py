"""From a model's bits to its sums: the tables of literals and votes, and the loop over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.syntax import Field, Prefixes, declared, size_of
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.images import Patches
from tsetlinkit._model.model import Model

_MOST_SPELLED_OUT = 8
"""A longer clause gets no comment."""


class _Clause(NamedTuple):
    literals: list[int]
    """As the C has them: twice the bit, plus one for its negation."""
    corners: tuple[int, ...]
    """The top, bottom, left and right of the corners of the patches on which it may fire."""
    votes: tuple[int, ...]
    first_sum: int = 0
    tolerance: tuple[int, ...] = ()
    """Its own, where the clauses have no common one."""


def voting_code(model: Model, names: Prefixes) -> str:
    """The C of `member_add_votes`."""
    clauses, bias = _smaller(list(_clauses(model))), model.clauses.bias
    patches, is_fuzzy = model.clauses.patches, model.clauses.is_fuzzy
    stored = clauses or [_placeholder(model)]
    literal_type = _literal_type(stored)
    if patches:
        matching = names.fill(
            "patches", literal_type=literal_type, n_planes=patches.planes, width=patches.width
        )
    else:
        template = "fuzzy" if is_fuzzy else "strict"
        tolerance = model.clauses.common_tolerance or "clause->tolerance"
        matching = names.fill(template, literal_type=literal_type, tolerance=tolerance)
    return names.fill(
        "clauses",
        literal_type=literal_type,
        literals="\n".join(_literal_lines(stored, model, ", " if is_fuzzy else " AND "))
        or "    0,",
        fields=declared(_fields(stored, model)),
        clauses=syntax.items(map(_entry, stored)),
        bias=syntax.items(bias.tolist()),
        matching=matching,
        n_sums=len(bias),
        n_clauses=len(clauses),
        n_votes=len(stored[0].votes),
    )


def voting_bytes(model: Model) -> int:
    """The size of the tables of literals and clauses."""
    stored = _smaller(list(_clauses(model))) or [_placeholder(model)]
    literals = Field(_literal_type(stored), "literals", sum(len(one.literals) for one in stored))
    return size_of(literals) + len(stored) * size_of(*_fields(stored, model))


def _placeholder(model: Model) -> _Clause:
    """C has no empty array."""
    return _Clause([], (0, 0, 0, 0) if model.clauses.patches else (), (0,))


def _literal_type(clauses: list[_Clause]) -> str:
    return syntax.unsigned_type(max(max(clause.literals, default=0) for clause in clauses))


def _fields(clauses: list[_Clause], model: Model) -> list[Field]:
    votes = {vote for clause in clauses for vote in clause.votes}
    fields = [
        Field(syntax.unsigned_type(max(len(clause.literals) for clause in clauses)), "length"),
        Field(syntax.unsigned_type(len(model.clauses.bias)), "first_sum"),
        Field(syntax.signed_type(*votes), "votes", len(clauses[0].votes)),
    ]
    if patches := model.clauses.patches:
        corner_type = syntax.unsigned_type(max(patches.positions))
        fields += [Field(corner_type, side) for side in ("top", "bottom", "left", "right")]
    if tolerances := [one for clause in clauses for one in clause.tolerance]:
        fields.append(Field(syntax.unsigned_type(max(tolerances)), "tolerance"))
    return fields


def _clauses(model: Model) -> Iterator[_Clause]:
    """Each with a vote for every sum."""
    clauses, frequencies, n_bits = model.clauses, model.literal_frequencies, model.n_bits
    own_tolerances = None if clauses.common_tolerance else clauses.tolerances
    for at, votes in enumerate(clauses.matrix().toarray().tolist()):
        literals, corners = clauses.literals[at].astype(np.int64), tuple[int, ...]()
        if patches := clauses.patches:
            literals, corners = _in_image(literals, patches)
        if frequencies is not None:  # the sooner a false one comes, the less work
            literals = literals[np.argsort(frequencies[literals], kind="stable")]
        negated, bits = np.divmod(literals, n_bits)
        tolerance = () if own_tolerances is None else (int(own_tolerances[at]),)
        yield _Clause((2 * bits + negated).tolist(), corners, tuple(votes), tolerance=tolerance)


def _in_image(
    literals: NDArray[np.int64], patches: Patches
) -> tuple[NDArray[np.int64], tuple[int, ...]]:
    """A patch's literals as those of the image's top left patch, and as a range of corners."""
    negated, bits = np.divmod(literals, patches.n_bits)
    corners: list[int] = []
    for first, n_places in zip((0, patches.positions[0] - 1), patches.positions, strict=True):
        own = (first <= bits) & (bits < first + n_places - 1)
        above, at_most = (bits[own & (negated == side)] - first for side in (0, 1))
        corners += [int(above.max(initial=-1)) + 1, int(at_most.min(initial=n_places - 1))]
    of_pixels = bits >= patches.n_position_bits
    line_bits = patches.window_width * patches.planes
    line, within = np.divmod(bits[of_pixels] - patches.n_position_bits, line_bits)
    in_image = line * patches.width * patches.planes + within
    return in_image + negated[of_pixels] * patches.n_image_bits, tuple(corners)


def _smaller(clauses: list[_Clause]) -> list[_Clause]:
    """The clauses as they are, or repeated for each vote that is not 0, whichever stores less."""
    together = apart = 0
    for clause in clauses:
        size = 2 + len(clause.literals) + len(clause.corners) + len(clause.tolerance)
        together += size + len(clause.votes)
        apart += (size + 1) * (len(clause.votes) - clause.votes.count(0))
    if together <= apart:
        return clauses
    return [
        clause._replace(first_sum=at, votes=(vote,))
        for clause in clauses
        for at, vote in enumerate(clause.votes)
        if vote
    ]


def _literal_lines(clauses: list[_Clause], model: Model, between: str) -> Iterator[str]:
    vocabulary, n_bits = None if model.image else Vocabulary(model.columns), model.n_bits
    for literals in filter(None, (clause.literals for clause in clauses)):
        line = syntax.items(literals)
        if vocabulary and len(literals) <= _MOST_SPELLED_OUT:
            own = ([one // 2 + one % 2 * n_bits] for one in literals)
            meanings = (str(vocabulary.separate_conditions(one)[0]) for one in own)
            line += f" {syntax.comment(between.join(meanings))}"
        yield line


def _entry(clause: _Clause) -> str:
    votes = f"{{{', '.join(map(str, clause.votes))}}}"
    fields = len(clause.literals), clause.first_sum, votes, *clause.corners, *clause.tolerance
    return f"{{{', '.join(map(str, fields))}}}"
