"""A model as one header of C99."""

from dataclasses import replace
from pathlib import Path

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import one_of
from tsetlinkit._export.c.header import header
from tsetlinkit._export.c.inputs import INPUT_TYPES, Inputs
from tsetlinkit._export.c.syntax import Names, is_prefix
from tsetlinkit._export.form import Form


def files(
    form: Form, path: Path, *, name: str = "model", input_type: str = "float64"
) -> dict[Path, bytes]:
    if not is_prefix(name):
        raise InputError(
            f"name={name!r} cannot begin a C identifier. Use up to 30 ASCII letters and digits "
            "that begin with a letter, with single underscores between them."
        )
    one_of(*INPUT_TYPES).check("input_type", input_type)
    if not input_type.startswith("float"):  # an integer cannot be NaN
        form = replace(form, members=tuple(member.for_filled_cells() for member in form.members))
    return {path: header(form, Inputs.of(form, input_type), Names(name, name)).encode()}
