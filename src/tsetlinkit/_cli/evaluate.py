"""`tsetlin evaluate`"""

import math
from argparse import Namespace

from tsetlinkit._base.text import printable
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._cli.printing import print_aligned
from tsetlinkit._data.detection import all_zero
from tsetlinkit._model.metrics import ClassCounts, ClassMetrics, Metrics, score_text
from tsetlinkit._model.task import Task
from tsetlinkit._rules.rules import outcome_text


def run(arguments: Namespace) -> None:
    model, weight, n_rows = open_table_model(arguments.model), arguments.weight, 0
    reader, task = ModelReader(arguments, model), model._model.task
    metrics = task.metrics()
    predict = model.predict_proba if isinstance(metrics, ClassMetrics) else model.predict
    for X, y, weights in reader.labelled(task, weight, chunked=reader.wants_chunks()):
        if (rows := weights > 0).any():
            n_rows += int(rows.sum())
            metrics.add(y[rows], predict(X)[rows], weights[rows])
    if not n_rows:
        raise all_zero(weight)
    print(printable(f"Score on {n_rows} rows{f', weighted by {weight}' * (weight is not None)}:"))
    print_aligned(_lines(task, metrics))


def _lines(task: Task, metrics: Metrics) -> list[tuple[str, str]]:
    texts = {name: score_text(name, x) for name, x in metrics.values().items() if not math.isnan(x)}
    if not isinstance(metrics, ClassCounts):
        return list(texts.items())
    counts = zip(task.classes, metrics.actual, metrics.predicted, metrics.correct, strict=True)
    if task.is_multilabel:
        texts["accuracy"] += "  (every label of a row right)"
        return [*texts.items(), *((str(label), _recall(*own)) for label, *own in counts)]
    commonest = metrics.actual.max() / metrics.actual.sum()
    texts["accuracy"] += f"  (always the commonest class: {commonest:.3f})"
    lines = [(outcome_text(task.name, label), _recall(*own)) for label, *own in counts if any(own)]
    return [*texts.items(), *lines]


def _recall(actual: float, predicted: float, correct: float) -> str:
    totals = {"recall": actual, "precision": predicted}
    rates = ", ".join(f"{name} {correct / total:.3f}" for name, total in totals.items() if total)
    counts = f"{_amount(correct)} of {_amount(actual)} found, {_amount(predicted - correct)} false"
    return f"{rates}  ({counts})" if rates else counts


def _amount(weight: float) -> str:
    return f"{weight:.0f}" if weight >= 1000 else f"{weight:.4g}"
