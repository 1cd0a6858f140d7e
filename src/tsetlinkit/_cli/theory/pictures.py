"""Writing the picture that a flag asks for."""

import io
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tsetlinkit._base.atomic import write_atomically
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.extras import require
from tsetlinkit._base.signatures import PICTURE, PICTURE_CREATOR
from tsetlinkit._cli import outputs

_PICTURE_FORMATS = (".png", ".svg", ".pdf")


def check_pictures(arguments: Namespace) -> None:
    given = {flag: vars(arguments).get(flag[2:]) for flag in ("--plot", "--trajectories")}
    paths = {flag: path for flag, path in given.items() if path is not None}
    for flag, path in paths.items():
        if Path(path).suffix.lower() not in _PICTURE_FORMATS:
            raise InputError(f"{path} names no picture format. End it in .png, .svg or .pdf.")
        outputs.check_file(arguments, flag, path, PICTURE)
        require("matplotlib", extra="plots", purpose="Plotting")
    if len({Path(path).resolve() for path in paths.values()}) < len(paths):
        raise InputError("--plot and --trajectories are the same file. Give two different names.")


def draw(path: str | None, plot: Callable[..., object]) -> None:
    if path is None:
        return
    figures = require("matplotlib.figure", extra="plots", purpose="Plotting")
    figure, content = figures.Figure((7.5, 4.5), dpi=150, layout="constrained"), io.BytesIO()
    plot(ax=figure.subplots())
    figure.savefig(
        content, format=Path(path).suffix[1:].lower(), metadata={"Creator": PICTURE_CREATOR}
    )
    write_atomically(path, content.getvalue())
