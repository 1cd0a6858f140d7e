"""What the header offers for filling a row: names of places, and helpers for text."""

from collections.abc import Iterator

from tsetlinkit._export import spellings
from tsetlinkit._export.c import syntax
from tsetlinkit._export.c.inputs import Inputs, Slot
from tsetlinkit._export.c.syntax import Names


def declarations(inputs: Inputs, names: Names) -> str:
    roles = inputs.roles
    return syntax.sections(
        _places(inputs, names) if inputs.constants else "",
        names.fill("floats" if inputs.are_floats else "integers", size=inputs.dtype.itemsize),
        names.fill("characters") if roles & {"category", "text"} else "",
        _categories(inputs, names) if "category" in roles else "",
        _words(inputs, names) if "text" in roles else "",
        names.fill("dates") if "date" in roles else "",
    )


def _places(inputs: Inputs, names: Names) -> str:
    lines, last = [], next(reversed(inputs.constants))
    for slot in inputs.constants:
        column = inputs.columns[slot]
        meaning = f"{column.name}: {slot.role}" + f" in {column.zone}" * bool(column.zone)
        entry = f"{inputs.constant(slot, names)} = {inputs.places[slot]}" + "," * (slot != last)
        lines.append(f"    {entry} {syntax.comment(meaning)}")
    return names.fill("names", names="\n".join(lines))


def _categories(inputs: Inputs, names: Names) -> str:
    def line(slot: Slot, category: str, spelling: str, text: str) -> str:
        # A C string ends at a NUL, so the text would match its own beginning.
        literal = "NULL" if "\0" in text else syntax.string(text)
        fields = inputs.constant(slot, names), inputs.codes[slot][category], names.code(spelling)
        is_clear = literal == f'"{text}"'
        return f"    {{{', '.join(map(str, fields))}, {literal}}}," + (
            "" if is_clear else f" {syntax.comment(category)}"
        )

    lines = [
        line(slot, category, "MODEL_AS_IS", category)
        for slot, codes in inputs.codes.items()
        for category in codes
    ]
    if others := [line(slot, *one) for slot in inputs.codes for one in _respellings(slot, inputs)]:
        lines += ["    /* Failing those, other spellings of them. */", *others]
    return names.fill(
        "categories",
        other=inputs.other_code,
        place_type=inputs.place_type,
        code_type=syntax.unsigned_type(inputs.other_code),
        categories="\n".join(lines) or "    {0, 0, 0, NULL},",
    )


def _respellings(slot: Slot, inputs: Inputs) -> Iterator[tuple[str, str, str]]:
    """A category, how a value is compared, and with what; in the order in which Python tries."""
    if slot in inputs.disputed:
        return
    column = inputs.columns[slot]
    for one in spellings.alike(column):
        yield one.category, "MODEL_ANY_CASE" if one.any_case else "MODEL_ANY_SPACING", one.texts[-1]
    numbers, dates = spellings.short(column)
    for number, category in numbers.items():
        yield category, "MODEL_ANY_ZEROS", number
    for date, category in dates.items():
        for time in ("", " 00:00:00", "T00:00:00"):
            yield category, "MODEL_AS_IS", date + time


def _words(inputs: Inputs, names: Names) -> str:
    lines, column = [], ""
    for slot, place in inputs.places.items():
        if slot.role == "text":
            column = inputs.constant(slot, names) if slot in inputs.constants else column
            spelled = "" if slot.word.isascii() else f" {syntax.comment(slot.word)}"
            lines.append(f"    {{{column}, {place}, {syntax.string(slot.word)}}},{spelled}")
    return names.fill("words", place_type=inputs.place_type, words="\n".join(lines))
