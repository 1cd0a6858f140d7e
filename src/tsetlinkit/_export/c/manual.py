"""The comment at the top of the header, which says how to call this model."""

import textwrap
from collections.abc import Iterator

from tsetlinkit._export.c.inputs import Inputs
from tsetlinkit._export.c.syntax import Names, inert
from tsetlinkit._export.form import Form

_ROLES = {
    "category": "A category is its code. model_code finds it from UTF-8 as Python does, also in "
    "another case or spacing.",
    "date": "A date is seconds since 1970-01-01 00:00 on the wall clock; for a column with a time "
    "zone, on the clock of that zone.",
    "text": "A column of text has a place for each of model_words, 1 if the text contains it and "
    "else 0. model_set_text fills them all in from UTF-8. It returns 0 if the text is in another "
    "encoding, and has then read the strange bytes as U+FFFD.",
}
_EXAMPLES = {
    "number": "row[{}] = 1;",
    "category": 'row[{0}] = model_code({0}, "...");',
    "date": "row[{}] = 1700000000;",
    "text": 'model_set_text(row, {}, "...");',
}
_OTHER_CALLS = """\
  model_vote(row, sums)                 the integer votes, model_sum[MODEL_N_SUMS]
  model_scores(sums, scores)            the scores, double[MODEL_N_SCORES]
  {decide:38}the prediction
  model_vote_bits(bits, unknown, sums)  the votes from packed bits, uint8_t[MODEL_N_BYTES]
  {predict:37} the prediction from those"""


def manual(form: Form, inputs: Inputs, names: Names, first_bytes: list[int]) -> str:
    def paragraph(text: str) -> list[str]:
        return [*textwrap.wrap(names.code(text), 96), ""]

    target = form.target
    subject = f' of "{inert(target.name)}"' if target.name else ""
    lines = [f"A {form.estimator}{subject}, written by tsetlinkit.", ""]
    lines += [*(f"  {line}" for line in _example(form, inputs, names)), ""]
    for text in _row(form, inputs):
        lines += paragraph(text)
    labels = ", labels" * target.multilabel
    calls = _OTHER_CALLS.format(
        decide=f"model_decide(sums{labels})", predict=f"model_predict_bits(bits, unknown{labels})"
    )
    lines += [*names.code(calls).splitlines(), ""]
    lines += paragraph(_bits(form, first_bytes))
    if not inputs.are_floats and any(c.gaps_are_new for m in form.members for c in m.columns):
        lines += paragraph("With this type of input no cell may be empty, in packed bits either.")
    lines += paragraph("Nothing is allocated and no state is kept, so any thread may call these.")
    return "/* " + "\n * ".join(lines[:-1]).replace(" * \n", " *\n") + "\n */"


def _example(form: Form, inputs: Inputs, names: Names) -> Iterator[str]:
    yield names.code("model_input row[MODEL_N_INPUTS];")
    shown = {slot.role: slot for slot in reversed(inputs.constants)}
    for slot in sorted(shown.values()):
        yield names.code(_EXAMPLES[slot.role]).format(inputs.constant(slot, names))
    yield "... and so on, for every column" if shown else "... fill it in"
    if form.target.classes is None:
        yield names.code("double value = model_predict(row);")
    elif form.target.multilabel:
        yield names.code("uint8_t labels[MODEL_N_LABELS];")
        yield names.code("model_predict(row, labels);  // 1 at i if it has model_label(i)")
    else:
        yield names.code("int index = model_predict(row);")
        yield names.code("const char *label = model_label(index);")


def _row(form: Form, inputs: Inputs) -> Iterator[str]:
    if image := next((member.image for member in form.members if member.image), None):
        order = "row, column and channel" if len(image.extent) == 3 else "step and channel"
        shape = " x ".join(map(str, image.extent))
        yield f"A row is {shape} finite values by {order}, on the scale of training."
    else:
        gaps = " An empty cell is MODEL_MISSING, or any other NaN." * inputs.are_floats
        yield f"A row has the columns of training, in their order. A Boolean is 0 or 1.{gaps}"
    yield from (text for role, text in _ROLES.items() if role in inputs.roles)
    if any(column.is_duration for column in inputs.columns.values()):
        yield "A duration is its seconds, and a time of day the seconds since midnight."


def _bits(form: Form, first_bytes: list[int]) -> str:
    text = (
        "Packed bits are those of the booleanizer: bit i is (bits[i / 8] >> i % 8) & 1. `unknown` "
        "is NULL, or marks in the same way the bits that come from an empty cell, but for words."
    )
    if form.is_composite:
        text += f" The members' bits begin at the bytes {', '.join(map(str, first_bytes[:-1]))}."
    return text
