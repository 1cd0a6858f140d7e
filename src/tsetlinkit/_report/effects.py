"""The section that shows what the main columns add to the score."""

from collections.abc import Sequence

import numpy as np

from tsetlinkit._explain.effects import Effect, main_scores, score_name
from tsetlinkit._model.columns import MOMENT, duration_text, moment_text
from tsetlinkit._model.model import Model
from tsetlinkit._report.charts import Axis, Chart
from tsetlinkit._report.markup import Markup, section, tag
from tsetlinkit._rules.factors import factor_ticks, tick_text
from tsetlinkit._rules.rules import exponent

_TITLE = "What the main columns add"
_DAY = 86_400
_DECILE_HEIGHT = 0.03


def effect_section(model: Model, effects: Sequence[Effect]) -> Markup:
    if not effects:
        return Markup()
    scores, name = main_scores(effects), score_name(model)
    scale = Axis.around("effect", [effect.limits(scores) for effect in effects])
    does = f"What each value of a column adds to {name}"
    if effects[0].multiplies:
        ends = scale.low, scale.high
        scale = Axis("factor", factor_ticks(*ends), *ends, tick_text)
        does = f"The factor by which each value of a column multiplies {name}"
    panels = [
        tag("div", tag("h3", one.heading), (_curve if one.is_curve else _bars)(one, scores, scale))
        for one in sorted(effects, key=lambda one: not one.is_curve)  # as they differ in height
    ]
    lead = f"{does}, on average over the other columns of the table. All are on one scale."
    lead += " Ticks under a curve part the rows into tenths." * any(e.is_curve for e in effects)
    legend = []
    if (n_scores := model.task.n_outputs) > 1:
        labels = model.task.classes[scores].tolist()
        keys = (tag("span", label, class_=f"class{at}") for at, label in enumerate(labels))
        legend.append(tag("div", *keys, class_="legend"))
        if len(scores) < n_scores:
            lead += f" Of the {n_scores} classes, these are the {len(scores)} that move most."
    content = tag("p", lead), *legend, tag("div", *panels, class_="panels")
    title = "The factors of the main columns" if effects[0].multiplies else _TITLE
    return section("effects", title, *content)


def _curve(effect: Effect, scores: Sequence[int], scale: Axis) -> Markup:
    (values, heights), empty = effect.curve(), effect.seen_empty
    ends = effect.span[0], 1.5 * effect.beside - 0.5 * effect.span[1] if empty else effect.span[1]
    chart = Chart(_axis(effect, ends).trimmed(*ends), scale)
    chart.level(0, "ideal")
    foot, height = scale.low, _DECILE_HEIGHT * (scale.high - scale.low)
    for decile in effect.deciles:
        chart.line([(decile, foot), (decile, foot + height)], "decile")
    for at, score in enumerate(scores):
        chart.line(zip(values, heights[:, score], strict=True), f"class{at}")
        if empty:
            value = empty.effects[score]
            note = f"empty: {effect.text(value, 0) if effect.multiplies else f'{value:+.3g}'}"
            chart.dot(effect.beside, empty.effects[score], f"class{at}", note=note)
    if empty:
        chart.label("empty", effect.beside, empty.effects[list(scores)].max())
    return chart.svg()


def _axis(effect: Effect, ends: Sequence[float]) -> Axis:
    column, width = effect.column, max(ends) - min(ends)
    if column.is_duration:
        return Axis.in_steps(effect.title, ends, effect.clock_step, duration_text)
    if column.part != MOMENT:
        return Axis.around(effect.title, ends)
    if width > 3 * _DAY:
        return Axis.in_steps(effect.title, ends, np.ceil(width / 4 / _DAY) * _DAY, moment_text)
    return Axis.in_steps(effect.title, ends, 2 * effect.clock_step, lambda at: moment_text(at)[5:])


def _bars(effect: Effect, scores: Sequence[int], scale: Axis) -> Markup:
    def colour(at: int, value: float) -> str:
        """With one score, that of a rule's weight of this sign."""
        return f"class{at if len(scores) > 1 else int(value > 0)}"

    def bar(at: int, value: float) -> Markup:
        start, end = sorted(scale.place(one, 0, 1) for one in (0, value))
        style = f"margin-left:{start:.1%};width:{end - start:.1%}"
        return tag("i", class_=colour(at, value), style=style, title=effect.text(value, decimals))

    decimals, rows = max(0, 1 - exponent(scale.ticks[1] - scale.ticks[0])), []
    for cell in (cells := effect.bars(scores)):
        values = cell.effects[list(scores)].tolist()
        bars = tag("span", *map(bar, range(len(values)), values))
        at = int(np.abs(values).argmax())
        largest = tag("span", effect.text(values[at], decimals, ","), class_=colour(at, values[at]))
        rows.append(tag("div", tag("span", cell.name), bars, largest))
    more = [tag("p", f"and {effect.n_seen - len(cells):,} more")] * (effect.n_seen > len(cells))
    style = f"--zero:{scale.place(0, 0, 1):.1%};--bars:{len(scores)}"
    return tag("div", *rows, *more, class_="signed", style=style)
