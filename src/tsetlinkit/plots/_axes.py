"""What all plots share."""

import io
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tsetlinkit._base.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def require_matplotlib(module: str = "figure") -> ModuleType:
    """A plot that computes much calls this first, so that a missing extra is told at once."""
    return require(f"matplotlib.{module}", extra="plots", purpose="Plotting")


def axes_or_new(ax: "Axes | None") -> "Axes":
    return require_matplotlib("pyplot").subplots(layout="constrained")[1] if ax is None else ax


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
