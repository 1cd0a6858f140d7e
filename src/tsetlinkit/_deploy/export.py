"""`tsetlinkit.export`"""

import inspect
import os
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from tsetlinkit._base.atomic import check_writable, is_replaceable, write_together
from tsetlinkit._base.errors import InputError, listed, suggestion
from tsetlinkit._base.signatures import EXPORTS
from tsetlinkit._export.ensemble import form_of

TARGETS = ("c", "verilog", "onnx", "sql")


def export(
    model: Any,
    to: Literal["c", "verilog", "onnx", "sql"],
    path: str | os.PathLike[str],
    **options: Any,
) -> None:
    """Write a fitted model in a form that predicts without Python, and exactly as Python does.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of tsetlinkit. A target refuses by name a family that it cannot hold.
    to : "c", "verilog", "onnx" or "sql"
    path : str or path
        The file to write. It is replaced whole or not at all.
    **options
        Those of the target. See its page of the manual.
    """
    files = files_of(model, to, path, options)
    for beside in files.keys() - {Path(path)}:
        check_writable(beside)
        if not is_replaceable(beside, EXPORTS[to].pattern):
            raise InputError(
                f"The export also writes {beside}, which exists and is not from tsetlinkit. "
                "Move it, or choose another path."
            )
    write_together(files)


def files_of(
    model: Any, to: str, path: str | os.PathLike[str], options: dict[str, Any]
) -> dict[Path, bytes]:
    if not isinstance(to, str) or to not in TARGETS:
        raise InputError(f"There is no target {to!r}. {suggestion(str(to), TARGETS)}")
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name, not a {type(path).__name__}.")
    files = _exporter(to)
    _check_options(to, files, options)
    form = form_of(model)
    check_writable(path)
    return files(form, Path(path), **options)


def _exporter(to: str) -> Callable[..., dict[Path, bytes]]:
    """Imported on demand, as a target may need an extra."""
    return import_module(f"tsetlinkit._export.{to}").files


def _check_options(to: str, files: Callable[..., object], given: Iterable[str]) -> None:
    known = list(inspect.signature(files).parameters)[2:]
    for name in given:
        if name not in known:
            cure = f"Its options are {listed(known, 12)}." if known else "It takes none."
            raise InputError(f"The target {to!r} has no option {name!r}. {cure}")
