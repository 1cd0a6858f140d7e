"""What all plots share."""

import io
import textwrap
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tsetlinkit._base.extras import require
from tsetlinkit._base.text import printable
from tsetlinkit._rules.factors import factor_ticks, tick_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

LONGEST_NAME = 28


def require_matplotlib(module: str = "figure") -> ModuleType:
    """A plot that computes much calls this first, so that a missing extra is told at once."""
    return require(f"matplotlib.{module}", extra="plots", purpose="Plotting")


def axes_or_new(ax: "Axes | None", inches: tuple[float, float] | None = None) -> "Axes":
    if ax is None:
        ax = require_matplotlib("pyplot").subplots(figsize=inches, layout="constrained")[1]
    return ax


def rendered(
    plot: Callable[..., object], inches: tuple[float, float], panels: tuple[int, int], **saving: Any
) -> bytes:
    """A picture file of what `plot` draws on its `ax`. It needs no pyplot, and so no display."""
    figure = require_matplotlib().Figure(inches, dpi=150, layout="constrained")
    content = io.BytesIO()
    plot(ax=figure.subplots(*panels))
    figure.savefig(content, **saving)
    return content.getvalue()


def as_text(text: object) -> str:
    """Keeps matplotlib from reading users' text between dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def short_text(text: object, longest: int = LONGEST_NAME) -> str:
    whole = printable(text)
    return as_text(whole if len(whole) <= longest else f"{whole[: longest - 3]}...")


def wrapped_text(text: str, width: int = 40, n_lines: int = 2) -> str:
    return as_text(textwrap.fill(printable(text), width, max_lines=n_lines, placeholder="..."))


def mark_factors(axis: "Axis", lead: str = "x") -> None:
    """An axis of scores on the log scale shows what they stand for. Its limits are final."""
    axis.set_ticks(factor_ticks(*axis.get_view_interval()))
    axis.set_major_formatter(lambda tick, _: tick_text(tick, lead))
