"""From a member's bits to its sums: the tables of literals and votes, and the loop over them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.syntax import Names
from tsetlinkit._export.form import Member
from tsetlinkit._model.conditions import Vocabulary
from tsetlinkit._model.matching import Patches

_MOST_SPELLED_OUT = 8
"""A longer clause gets no comment."""


class _Clause(NamedTuple):
    literals: list[int]
    """As the C has them: twice the bit, plus one for its negation."""
    corners: tuple[int, ...]
    """The top, bottom, left and right of the corners of the patches on which it may fire."""
    meaning: str = ""
    first_sum: int = 0
    votes: tuple[int, ...] = ()


def voting(member: Member, names: Names) -> str:
    """The C of `member_add_votes`."""
    voter = member.voter
    clauses = _smaller(list(_clauses(member)))
    n_clauses = len(clauses)
    # C has no empty array.
    clauses = clauses or [_Clause([], (0, 0, 0, 0) if voter.matching.patches else (), votes=(0,))]
    literal_type = syntax.unsigned_type(max(max(one.literals, default=0) for one in clauses))
    votes = [vote for clause in clauses for vote in clause.votes]
    fields = [
        f"{syntax.unsigned_type(max(len(clause.literals) for clause in clauses))} length",
        f"{syntax.unsigned_type(len(voter.bias))} first_sum",
        f"{syntax.signed_type(*set(votes))} votes[{len(clauses[0].votes)}]",
    ]
    if patches := voter.matching.patches:
        fields.append(f"{syntax.unsigned_type(max(patches.positions))} top, bottom, left, right")
        matching = names.fill(
            "patches", literal_type=literal_type, n_planes=patches.planes, width=patches.width
        )
    else:
        tolerance = voter.matching.tolerance
        template = "fuzzy" if tolerance else "strict"
        matching = names.fill(template, literal_type=literal_type, tolerance=tolerance)
    return names.fill(
        "clauses",
        literal_type=literal_type,
        literals="\n".join(_literal_line(one) for one in clauses if one.literals) or "    0,",
        fields="\n".join(f"    {field};" for field in fields),
        clauses=syntax.items(map(_entry, clauses)),
        bias=syntax.items(voter.bias.tolist()),
        matching=matching,
        n_sums=len(voter.bias),
        n_clauses=n_clauses,
        n_votes=len(clauses[0].votes),
    )


def _clauses(member: Member) -> Iterator[_Clause]:
    """Each with a vote for every sum."""
    voter, votes = member.voter, member.voter.matrix().toarray()
    vocabulary = None if member.image else Vocabulary(member.columns)
    shares, n_bits = member.literal_shares, member.n_bits
    for at in range(len(voter.literals)):
        literals, meaning = voter.literals[at].astype(np.int64), ""
        if patches := voter.matching.patches:
            literals, corners = _in_image(literals, patches)
            if corners[0] > corners[1] or corners[2] > corners[3]:
                continue
        else:
            corners = ()
        if shares is not None:  # the sooner a false one comes, the less work
            literals = literals[np.argsort(shares[literals], kind="stable")]
        if vocabulary and len(literals) <= _MOST_SPELLED_OUT:
            conditions = (vocabulary.separate_conditions([one])[0] for one in literals.tolist())
            meaning = (", " if voter.matching.tolerance else " AND ").join(map(str, conditions))
        negated, bits = np.divmod(literals, n_bits)
        yield _Clause((2 * bits + negated).tolist(), corners, meaning, 0, tuple(votes[at].tolist()))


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
    single = [
        clause._replace(first_sum=at, votes=(vote,))
        for clause in clauses
        for at, vote in enumerate(clause.votes)
        if vote
    ]

    def size(table: list[_Clause]) -> int:
        return sum(2 + len(one.literals) + len(one.corners) + len(one.votes) for one in table)

    return min(clauses, single, key=size)


def _literal_line(clause: _Clause) -> str:
    line = syntax.items(clause.literals)
    return f"{line} {syntax.comment(clause.meaning)}" if clause.meaning else line


def _entry(clause: _Clause) -> str:
    votes = f"{{{', '.join(map(str, clause.votes))}}}"
    fields = len(clause.literals), clause.first_sum, votes, *clause.corners
    return f"{{{', '.join(map(str, fields))}}}"
