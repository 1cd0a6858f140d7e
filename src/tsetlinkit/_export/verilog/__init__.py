"""A model as a synthesizable Verilog-2005 module, and a test bench for it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import BOOLEAN
from tsetlinkit._export.form import Form
from tsetlinkit._export.verilog.bench import bench
from tsetlinkit._export.verilog.design import design_of
from tsetlinkit._export.verilog.header import header
from tsetlinkit._export.verilog.inputs import Inputs
from tsetlinkit._export.verilog.module import module
from tsetlinkit._export.verilog.names import module_name
from tsetlinkit._export.verilog.vectors import vectors_of


def files(
    form: Form,
    path: Path,
    *,
    name: str | None = None,
    pipelined: bool = False,
    missing: bool = False,
    rows: Any = None,
) -> dict[Path, bytes]:
    BOOLEAN.check("pipelined", pipelined)
    BOOLEAN.check("missing", missing)
    member = form.only_member("Verilog")
    if member.voter.matching.patches:
        raise InputError(
            "A convolutional machine cannot be exported to Verilog. Export it to C, or train "
            "without patch_shape."
        )
    if isinstance(rows, str | Path):
        raise InputError("rows must be an X as for predict, not a file's name. Use read_table.")
    inputs = Inputs(member, missing=missing)
    design = design_of(module_name(name, path.stem), inputs, form.target, pipelined=pipelined)
    written = {path: _text([*header(design, form.estimator), "", *module(design)])}
    if rows is not None:
        vectors = vectors_of(design, form.model, rows)
        written[path.with_name(f"{path.stem}_tb{path.suffix}")] = _text(bench(design, vectors))
    return written


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
