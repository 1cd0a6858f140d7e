"""A table model as one SELECT that SQLite and DuckDB both run."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._base.parameters import BOOLEAN
from tsetlinkit._base.text import printable
from tsetlinkit._export.ensemble import Form
from tsetlinkit._export.sql.query import Names, Query, identifier
from tsetlinkit._export.sql.select import results

_CONTRACT = """\
-- One row for each row of the table, in its order. NULL is missing: on it, only IS NULL is true.
-- Numbers are read as doubles, dates as ISO text without a zone, and text in Unicode form NFKC.
-- The first steps read the cells as training did. The rules follow, one a line.
"""


def files(
    form: Form,
    path: Path,
    *,
    table: str = "data",
    keep: Sequence[str] = (),
    probabilities: bool = False,
) -> dict[Path, bytes]:
    kept = _checked_keep(keep)
    _check(form, table, probabilities)
    query = Query(table)
    # The model's columns get their names first, as the rules show those.
    found = results(query, form, probabilities=bool(probabilities))
    own = {name.lower() for name, _ in found}
    if clashes := [name for name in kept if name.lower() in own]:
        raise InputError(
            f"keep names {listed(clashes)}, which is also a column of the result. Leave it out, "
            "or rename it in a view of the table."
        )
    found = [(name, query.add(name, query.source(name)).name) for name in kept] + found
    names = Names()
    select = query.select([f"{value} AS {identifier(names.new(name))}" for name, value in found])
    subject = f" of {printable(form.target.name)}" if form.target.name else ""
    heading = f"-- A {form.estimator}{subject}, exported by tsetlinkit for SQLite and DuckDB.\n"
    return {path: (heading + _CONTRACT + select).encode(errors="backslashreplace")}


def _checked_keep(keep: object) -> list[str]:
    names = list(keep) if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"keep must be a list of column names, not {keep!r}.")
    return list(dict.fromkeys(map(str, names)))


def _check(form: Form, table: object, probabilities: object) -> None:
    if not isinstance(table, str):
        raise InputError(f"table must be a name such as 'data' or 'sales.orders', not {table!r}.")
    BOOLEAN.check("probabilities", probabilities)
    if probabilities and form.target.classes is None:
        raise InputError(
            "probabilities needs classes, but this model predicts a number. Leave it out."
        )
    if any(member.image for member in form.members):
        raise InputError(
            "A model of images or signals cannot be exported to SQL, which is for tables. Export "
            "it to ONNX or C."
        )
