"""An evaluation as it is printed, and the words that its page shares."""

from collections.abc import Mapping
from typing import Any

from tsetlinkit._evaluation.plain import aligned, figure_text
from tsetlinkit._evaluation.scoring import COVERAGE
from tsetlinkit._model.metrics import score_text
from tsetlinkit._model.task import Binary, Task
from tsetlinkit._rules.rules import outcome_text, percent

Found = Mapping[str, Any]
"""As from `Evaluation.to_dict`, or a part of that."""

_MOST_LINES = 40


def evaluation_lines(found: Found, task: Task) -> list[str]:
    weight, exposure = found["settings"]["weight"], found["settings"]["exposure"]
    how = f", weighted by {weight}" * bool(weight) + f", with exposure {exposure}" * bool(exposure)
    rows = _score_rows(found, task)
    lines = [f"Score on {found['rows']} rows{how}:", *aligned(rows[:_MOST_LINES], n_texts=1)]
    lines += [f"  and {len(rows) - _MOST_LINES} more"] * (len(rows) > _MOST_LINES)
    if further := further_scores(found):
        of_class = f"For {positive_text(task)}: " if isinstance(task, Binary) else ""
        lines.append(of_class + ", ".join(" ".join(pair) for pair in further.items()) + ".")
    for name, segments in found["segments"].items():
        cells = segment_rows(name, segments, found, task)
        lines += ["", *aligned([[*row, ""] for row in cells], n_texts=1)]
    return lines + found["notes"]


def score_texts(scores: Found) -> dict[str, str]:
    return {name: score_text(name, x) for name, x in scores.items() if isinstance(x, float)}


def further_scores(found: Found) -> dict[str, str]:
    """Those beside the task's own metrics."""
    calibration = found["calibration"] or {}
    scores = dict(found["discrimination"]) | {
        "Brier": calibration.get("Brier"),
        f"share in the {COVERAGE:.0%} interval": calibration.get("interval_coverage"),
    }
    own = score_texts(found["scores"])
    return {name: text for name, text in score_texts(scores).items() if own.get(name) != text}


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
    texts = score_texts(found["scores"])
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
