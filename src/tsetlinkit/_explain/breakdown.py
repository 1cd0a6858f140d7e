"""One score of one row, from its baseline through each column: as text, and as bars in HTML."""

from dataclasses import dataclass
from itertools import accumulate

from tsetlinkit._rules.factors import exp_text, factor_text
from tsetlinkit._rules.notebook import cell_style, escaped, paragraph

RAISES, LOWERS = "#e07b22", "#2f7fc1"
"""Orange and blue, as in the report."""


@dataclass(frozen=True)
class Breakdown:
    head: str
    baseline: float
    steps: list[tuple[str, float]]
    """A name and a contribution, the largest first."""
    score: float
    decimals: int
    multiplies: bool
    """The numbers are logarithms, and are shown as a product."""

    @property
    def levels(self) -> list[float]:
        """The score before the first step, and after each."""
        return list(accumulate((value for _, value in self.steps), initial=self.baseline))

    def level_text(self, score: float) -> str:
        return exp_text(score, 4) if self.multiplies else self.step_text(score)

    def step_text(self, value: float) -> str:
        return factor_text(value) if self.multiplies else f"{value:+.{self.decimals}f}"

    def lines(self) -> list[str]:
        rows = [(self.level_text(self.baseline), "baseline")]
        rows += [(self.step_text(value), name) for name, value in self.steps]
        return [self.head, *(f"  {number:>10}  {name}" for number, name in rows)]

    def html(self) -> str:
        """A waterfall."""
        levels = self.levels
        low, width = min(levels), max(levels) - min(levels) or 1

        def row(name: str, number: str, start: float, end: float, colour: str) -> str:
            place = f"margin-left:{(min(start, end) - low) / width:.1%}"
            size = f"width:{abs(end - start) / width:.1%};min-width:2px;height:1em"
            return (
                f'<tr><td style="{cell_style("left")}">{escaped(name)}</td>'
                f'<td style="{cell_style("right")}">{number}</td>'
                '<td><div style="width:min(16em,30vw)">'
                f'<div style="{place};{size};background:{colour}"></div></div></td></tr>'
            )

        rows = [row("baseline", self.level_text(self.baseline), levels[0], levels[0], "gray")]
        for (name, value), start in zip(self.steps, levels, strict=False):
            colour = RAISES if value > 0 else LOWERS
            rows.append(row(name, self.step_text(value), start, start + value, colour))
        total = "prediction" if self.multiplies else "score"
        rows.append(row(total, self.level_text(self.score), levels[-1], levels[-1], "gray"))
        return f"{paragraph(self.head)}<table>{''.join(rows)}</table>"
