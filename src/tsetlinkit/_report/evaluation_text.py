"""An evaluation as it is printed, and the words that its page shares."""

from collections.abc import Mapping
from typing import Any

from tsetlinkit._base.text import aligned
from tsetlinkit._evaluation.plain import figure_text
from tsetlinkit._evaluation.scoring import COVERAGE
from tsetlinkit._model.metrics import score_text
from tsetlinkit._model.task import Binary, Task
from tsetlinkit._rules.rules import outcome_text, percent

Found = Mapping[str, Any]
"""As from `Evaluation.to_dict`, or a part of that."""

IN_INTERVAL = f"share in the {COVERAGE:.0%} interval"
_MOST_LINES = 40


def evaluation_lines(found: Found, task: Task) -> list[str]:
    weight, exposure = found["settings"]["weight"], found["settings"]["exposure"]
    how = f", weighted by {weight}" * bool(weight) + f", with exposure {exposure}" * bool(exposure)
    rows = _score_rows(found, task)
    lines = [f"Score on {found['rows']} rows{how}:", *aligned(rows[:_MOST_LINES])]
    lines += [f"  and {len(rows) - _MOST_LINES} more"] * (len(rows) > _MOST_LINES)
    if further := scores_shown(found, task)[1]:
        of_class = f"For {positive_text(task)}: " if isinstance(task, Binary) else ""
        lines.append(of_class + ", ".join(" ".join(pair) for pair in further.items()) + ".")
    for name, segments in found["segments"].items():
        cells = segment_rows(name, segments, found, task)
        lines += ["", *aligned([[*row, ""] for row in cells])]
    return lines + found["notes"]


def score_texts(scores: Found) -> dict[str, str]:
    return {name: score_text(name, x) for name, x in scores.items() if isinstance(x, float)}


def scores_shown(found: Found, task: Task) -> tuple[dict[str, str], dict[str, str]]:
    """The task's own metrics, and the further ones."""
    calibration = found["calibration"] or {}
    more = {"Brier": calibration.get("Brier"), IN_INTERVAL: calibration.get("interval_coverage")}
    own, further = score_texts(found["scores"]), score_texts(found["discrimination"] | more)
    if found["rare_class"] not in (None, found["positive_class"]):
        own = _naming(own, outcome_text(task.name, found["rare_class"]))
        further = _naming(further, outcome_text(task.name, found["positive_class"]))
    return own, {name: text for name, text in further.items() if own.get(name) != text}


def _naming(texts: dict[str, str], outcome: str) -> dict[str, str]:
    """With the class that the average precision is of."""
    return {name + f" of {outcome}" * (name == "average precision"): texts[name] for name in texts}


def positive_text(task: Binary) -> str:
    return outcome_text(task.name, task.classes[task.positive])


def mean_text(value: float | None, task: Task) -> str:
    """Of an amount, or of whether rows have a class."""
    if value is None or task.is_regression:
        return figure_text(value)
    return f"{value:.1%}" if 0.01 <= value <= 0.99 else percent(value)


def amount_text(weight: float, style: str = "") -> str:
    return f"{weight:{style}.0f}" if weight >= 1000 else f"{weight:.4g}"


def segment_rows(name: str, segments: list[Found], found: Found, task: Task) -> list[list[str]]:
    """A header, and a row for each."""
    columns = {name: [one["segment"] for one in segments]}
    cells = {"rows": [f"{one['rows']:,}" for one in segments]}
    if title := weight_title(found):
        cells[title] = [amount_text(one["weight"], ",") for one in segments]
    for key in ("observed", "expected", "flagged") if task.n_outputs == 1 else ():
        if segments[0][key] is not None:
            cells[key] = [mean_text(one[key], task) for one in segments]
    scores = [score_texts(one["scores"]) for one in segments]
    main = list(found["scores"])
    for metric in [name for name in main if name != "R2"][: 1 if isinstance(task, Binary) else 2]:
        cells[metric] = [own.get(metric, "") for own in scores]
    if "cost" in main:
        cells["cost"] = [own["cost"] for own in scores]
    titled = [[title, *own] for title, own in (*columns.items(), *cells.items())]
    return [list(row) for row in zip(*titled, strict=True)]


def weight_title(found: Found) -> str:
    """What the weights of rows are called, if they have any."""
    settings = found["settings"]
    return "weight" if settings["weight"] else "exposure" if settings["exposure"] else ""


def _score_rows(found: Found, task: Task) -> list[tuple[str, str]]:
    texts, _ = scores_shown(found, task)
    if task.is_regression:
        return list(texts.items())
    classes = found["decision"]["classes"]
    if task.is_multilabel:
        texts["accuracy"] += "  (every label of a row right)"
        return [*texts.items(), *((str(one["class"]), _recall(one)) for one in classes)]
    commonest = max(one["actual"] for one in classes) / found["weight"]
    texts["accuracy"] += f"  (always the commonest class: {commonest:.3f})"
    met = (one for one in classes if one["actual"] or one["predicted"])
    return [*texts.items(), *((outcome_text(task.name, one["class"]), _recall(one)) for one in met)]


def _recall(one: Found) -> str:
    rates = ", ".join(
        f"{name} {one[name]:.3f}" for name in ("recall", "precision") if one[name] is not None
    )
    correct, actual, false = one["correct"], one["actual"], one["predicted"] - one["correct"]
    counts = f"{amount_text(correct)} of {amount_text(actual)} found, {amount_text(false)} false"
    return f"{rates}  ({counts})" if rates else counts
