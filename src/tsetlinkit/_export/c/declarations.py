"""What the header offers for filling a row: names of places, and helpers."""

from tsetlinkit._export.c import syntax, texts
from tsetlinkit._export.c.inputs import Inputs
from tsetlinkit._export.c.syntax import Names

_FLOATS = {
    "double": {"digits_of": "DBL_MANT_DIG", "digits": 53, "bits": 64, "narrower": "float32"},
    "float": {"digits_of": "FLT_MANT_DIG", "digits": 24, "bits": 32, "narrower": "int32"},
}
_INFINITY = {"double": "0x7ff0000000000000", "float": "0x7f800000"}


def declarations(inputs: Inputs, names: Names) -> str:
    return syntax.sections(
        _places(inputs, names) if inputs.constants else "",
        _floats(inputs.c_type, names) if inputs.are_floats else names.fill("integers"),
        texts.helpers(inputs, names),
        names.fill("dates") if "date" in inputs.roles else "",
    )


def _floats(c_type: str, names: Names) -> str:
    infinity = _INFINITY[c_type]
    return names.fill("floats", type=c_type, infinity=infinity, **_FLOATS[c_type])


def _places(inputs: Inputs, names: Names) -> str:
    lines, last = [], next(reversed(inputs.constants))
    for slot in inputs.constants:
        column = inputs.columns[slot]
        meaning = f"{column.name}: {slot.role}" + f" in {column.zone}" * bool(column.zone)
        meaning += " of seconds" * column.is_duration
        entry = f"{inputs.constant(slot, names)} = {inputs.places[slot]}" + "," * (slot != last)
        lines.append(f"    {entry} {syntax.comment(meaning)}")
    return names.fill("names", names="\n".join(lines))
