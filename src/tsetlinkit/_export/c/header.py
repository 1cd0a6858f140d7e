"""Putting the header together."""

import hashlib
from itertools import accumulate

from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.answers import answers, first_sums, n_scores
from tsetlinkit._export.c.clauses import voting, voting_bytes
from tsetlinkit._export.c.declarations import declarations
from tsetlinkit._export.c.encoding import encoding, encoding_bytes
from tsetlinkit._export.c.inputs import Inputs
from tsetlinkit._export.c.manual import manual
from tsetlinkit._export.c.structs import Field, size_of
from tsetlinkit._export.c.syntax import Names
from tsetlinkit._export.form import Form


def header(form: Form, inputs: Inputs, names: Names) -> str:
    first_bytes = [0, *accumulate(-(-member.n_bits // 8) for member in form.members)]
    members, encode_calls, vote_calls = [], [], []
    for at, member in enumerate(form.members):
        own, title = names, ""
        if form.is_composite:
            own = Names(names.model, f"{names.model}_m{at}")
            title = syntax.comment(f"---- The member {member.name}. ----")
        members += [title, encoding(member, inputs, own), voting(member, own)]
        bits, unknown = (_from(name, first_bytes[at]) for name in ("bits", "unknown"))
        sums = _from("sums", first_sums(form)[at])
        if_any = f"unknown ? {unknown} : NULL" if at else unknown
        encode_calls.append(
            own.code(f"    any_unknown |= member_set_bits(row, {bits}, {unknown});")
        )
        vote_calls.append(own.code(f"    member_add_votes({bits}, {if_any}, {sums});"))
    parts = {
        "manual": manual(form, inputs, names, first_bytes),
        "n_inputs": len(inputs.columns),
        "n_bytes": first_bytes[-1],
        "n_sums": first_sums(form)[-1],
        "n_scores": n_scores(form),
        "arithmetic": f"\n{names.fill('arithmetic')}\n" if _computes(form) else "",
        "input_type": inputs.c_type,
        "sum_type": _sum_type(form),
        "inputs": declarations(inputs, names),
        "members": syntax.sections(*members),
        "encode_calls": "\n".join(encode_calls),
        "vote_calls": "\n".join(vote_calls),
        "answers": answers(form, names),
    }
    # With a guard by name alone, the second of two models of one name would vanish in silence.
    digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:8].upper()
    return names.fill("header", guard=names.code(f"MODEL_H_{digest}"), **parts) + "\n"


def table_bytes(form: Form) -> int:
    """The size of the tests, literals, clauses and bias. No input type takes more than float64."""
    inputs = Inputs.of(form, "float64")
    bias = size_of(Field(_sum_type(form), "bias", first_sums(form)[-1]))
    return bias + sum(encoding_bytes(one, inputs) + voting_bytes(one) for one in form.members)


def _computes(form: Form) -> bool:
    """Whether the prediction itself needs arithmetic on doubles, and not only the scores."""
    is_adaptive = any(member.image and member.image.is_adaptive for member in form.members)
    return form.target.classes is None or form.is_composite or is_adaptive


def _sum_type(form: Form) -> str:
    bounds = (bound for member in form.members for bound in member.sum_range())
    return syntax.signed_type(*(int(abs(bound).max()) for bound in bounds))


def _from(array: str, first: int) -> str:
    return f"{array} + {first}" if first else array
