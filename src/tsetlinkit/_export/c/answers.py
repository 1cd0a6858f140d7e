"""From the sums to the scores and the prediction."""

from itertools import accumulate

from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.syntax import Names
from tsetlinkit._export.form import Form


def n_scores(form: Form) -> int:
    """Two classes have one, the lead of the second."""
    classes = form.target.classes
    return (
        1 if classes is None or (len(classes) == 2 and not form.target.multilabel) else len(classes)
    )


def first_sums(form: Form) -> list[int]:
    """Where each member's sums begin; and last, how many there are in all."""
    return [0, *accumulate(len(member.voter.bias) for member in form.members)]


def answers(form: Form, names: Names) -> str:
    target = form.target
    scores = _composite_scores(form, names) if form.is_composite else _scores(form, names)
    if target.classes is None:
        return syntax.sections(
            scores, names.fill("quantity"), names.fill("predict", answer="double")
        )
    labels = names.fill(
        "labels",
        n_labels=len(target.classes),
        logit_scale=names.double(form.logit_scale or 0),
        labels="\n".join(f"        {syntax.string(str(one))}," for one in target.classes.tolist()),
    )
    if target.multilabel:
        return syntax.sections(labels, scores, names.fill("multilabel"))
    if form.is_composite:
        is_higher = names.code("model_total(sums, i) > model_total(sums, best)")
    else:
        is_higher = "sums[i] > sums[best]"
    lone = first_sums(form)[-1] == 1 and not form.is_composite
    decide = names.fill("sign" if lone else "highest", is_higher=is_higher)
    return syntax.sections(labels, scores, decide, names.fill("predict", answer="int"))


def _scores(form: Form, names: Names) -> str:
    target, total = form.target, "(double)sums[i]"
    if n_scores(form) < first_sums(form)[-1]:
        total = "((double)sums[1] - (double)sums[0])"
    elif limit := target.vote_limit:
        most = names.double(limit)
        total = f"(sums[i] < 0 ? 0 : {total} > {most} ? {most} : {total})"
    scale, offset = names.double(target.scale), names.double(target.offset)
    return names.fill("scores", scale=scale, offset=offset, sum=total)


def _composite_scores(form: Form, names: Names) -> str:
    shares = []
    for member, first in zip(form.members, first_sums(form), strict=False):
        votes = f"(double)sums[{first} + i]"
        if len(member.voter.bias) == 1:
            votes = f"(i ? 1 : -1) * (double)sums[{first}] / 2"
        shares.append(f"    scale = {names.double(member.scale)}; {syntax.comment(member.name)}")
        shares.append(f"    share = {votes};\n    total = total + share / scale;")
    lead = "model_total(sums, 1) - model_total(sums, 0)"
    score = names.code(lead if n_scores(form) == 1 else "model_total(sums, i)")
    return names.fill("composite", shares="\n".join(shares), score=score)
