"""Small SVG charts. The style sheet gives the colours."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tsetlinkit._report.markup import Markup, tag

_WIDTH, _HEIGHT = 400, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 62.0, 384.0, 12.0, 244.0
_TICKS = 5
_NO_SPREAD = 1e-3


def figure(name: str, title: str, content: Markup, caption: str) -> Markup:
    return tag("figure", tag("h2", title), content, tag("figcaption", caption), id=name)


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]
    """Rising."""
    low: float
    high: float
    write: Callable[[float], str] | None = None

    @classmethod
    def around(
        cls, title: str, values: Any, least_step: float = 0, within: tuple[int, int] | None = None
    ) -> "Axis":
        """With round ticks that take in the values."""
        if within and np.ptp(values) < _NO_SPREAD:
            values = np.clip([np.min(values) / 2, np.max(values) * 2 or 1], *within)
        low, high = float(np.min(values)), float(np.max(values))
        rough = max(high - low, 1e-6 * abs(high)) / _TICKS if high > low else abs(high) / 10 or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(n * power for n in (1, 2, 5, 10, 20) if n * power >= rough), least_step)
        return cls.in_steps(title, values, step)

    @classmethod
    def in_steps(
        cls, title: str, values: Any, step: float, write: Callable[[float], str] | None = None
    ) -> "Axis":
        first = math.floor(np.min(values) / step)
        last = max(math.ceil(np.max(values) / step), first + 1)
        ticks = [n * step for n in range(first, last + 1)]
        return cls(title, ticks, ticks[0], ticks[-1], write)

    def trimmed(self, low: float, high: float) -> "Axis":
        ticks = [tick for tick in self.ticks if low <= tick <= high]
        return replace(self, ticks=ticks, low=low, high=high) if len(ticks) > 1 else self

    def place(self, value: float, start: float, end: float) -> float:
        fraction = (value - self.low) / (self.high - self.low)
        return float(start + fraction * (end - start))


class Chart:
    def __init__(self, x: Axis, y: Axis) -> None:
        self._x, self._y = x, y
        self._marks: list[Markup] = []
        for tick in x.ticks:
            self.line([(tick, y.low), (tick, y.high)], "grid")
            self._text((x.write or _short)(tick), self._at(tick, 0)[0], _BOTTOM + 18, "middle")
        for tick in y.ticks:
            self.line([(x.low, tick), (x.high, tick)], "grid")
            self._text((y.write or _short)(tick), _LEFT - 7, self._at(0, tick)[1] + 4, "end")
        self._text(x.title, (_LEFT + _RIGHT) / 2, _HEIGHT - 6, "middle")
        self._text(y.title, -(_TOP + _BOTTOM) / 2, 13, "middle", transform="rotate(-90)")

    def line(self, points: Iterable[tuple[float, float]], kind: str) -> None:
        path = " ".join("{:.1f},{:.1f}".format(*self._at(*point)) for point in points)
        self._marks.append(tag("polyline", points=path, class_=kind))

    def level(self, value: float, kind: str) -> None:
        self.line([(self._x.low, value), (self._x.high, value)], kind)

    def dot(self, x: float, y: float, kind: str, radius: float = 4, note: str = "") -> None:
        across, down = self._at(x, y)
        title = [tag("title", note)] * bool(note)
        self._marks.append(tag("circle", *title, cx=across, cy=down, r=radius, class_=kind))

    def label(self, text: str, x: float, y: float) -> None:
        """Above a point."""
        across, down = self._at(x, y)
        self._text(text, min(across, _RIGHT - 4), down - 9, "middle")

    def svg(self) -> Markup:
        label = f"{self._y.title} against {self._x.title}"
        box = f"0 0 {_WIDTH} {_HEIGHT}"
        return tag("svg", *self._marks, viewBox=box, role="img", aria_label=label)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return self._x.place(x, _LEFT, _RIGHT), self._y.place(y, _BOTTOM, _TOP)

    def _text(self, text: str, x: float, y: float, anchor: str, **more: str) -> None:
        self._marks.append(tag("text", text, x=x, y=y, text_anchor=anchor, **more))


def _short(value: float) -> str:
    for size, suffix in (1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e4, "k"):
        if abs(value) >= size:
            unit = {"": 1, "k": 1e3}.get(suffix, size)
            return f"{value / unit:.7g}{suffix}"
    return f"{value:z.7g}"
