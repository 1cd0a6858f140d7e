"""A model as an ONNX graph of standard operators, from raw columns to labels and probabilities."""

import json
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.text import as_sentence, printable
from tsetlinkit._export.ensemble import Ensemble, prediction_notes
from tsetlinkit._export.onnx.graph import Graph, texts, whole
from tsetlinkit._export.onnx.inputs import GraphInputs, declare_inputs
from tsetlinkit._export.onnx.sums import class_sums
from tsetlinkit._model.losses import Link
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Binary, Regression, Task

MEETS = {
    *("identity link", "log link", "logit link", "softmax link"),
    *("cut-off", "multilabel", "clipped sums"),
    *("numbers", "categories", "dates", "free text", "images", "adaptive pixels"),
    *("fuzzy clauses", "filled cells", "lines", "patches", "composite"),
}


def files(ensemble: Ensemble, path: Path, *, missing_text: str = "") -> dict[Path, bytes]:
    if not isinstance(missing_text, str):
        raise InputError(
            f"missing_text must be a string to stand for an empty cell, not {missing_text!r}."
        )
    graph = Graph()
    inputs = declare_inputs(graph, ensemble, missing_text)
    _declare_outputs(graph, inputs, ensemble)
    facts = {"inputs": inputs.names, "missing_text": missing_text} | _facts(ensemble.task)
    properties = {name: json.dumps(value, default=str) for name, value in facts.items()}
    lines = [f"A {ensemble.title}. Each input says how to pass its values and empty cells."]
    lines += [
        f"{as_sentence(heading)}: {note}" for heading, note in prediction_notes(ensemble.task)
    ]
    description = "\n".join(map(printable, lines)).encode(errors="backslashreplace").decode()
    return {path: graph.serialized(ensemble.title, description, properties)}


def _facts(task: Task) -> dict[str, Any]:
    if isinstance(task, Regression):
        return {} if task.exposure is None else {"exposure": task.exposure}
    facts: dict[str, Any] = {"classes": (classes := task.classes.tolist())}
    if isinstance(task, Binary):
        facts |= {"pos_label": classes[task.positive], "threshold": task.threshold}
    return facts


def _declare_outputs(graph: Graph, inputs: GraphInputs, ensemble: Ensemble) -> None:
    task, model = ensemble.task, ensemble.models[0]
    if ensemble.is_composite:
        _classes(graph, ensemble, _composite_totals(graph, inputs, ensemble), len(task.classes))
        return
    totals, width = class_sums(graph, inputs, model), len(model.clauses.bias)
    if task.is_regression:
        votes = totals
        if model.vote_limit is not None:
            votes = graph("Clip", totals, np.float64(0), np.float64(model.vote_limit))
        values = _inverse_link(graph, task.link, _scores(graph, model, votes))
        graph.output("value", graph("Squeeze", values, whole(1)), float, ())
    elif task.is_multilabel:
        scores = _scores(graph, model, totals)
        chosen = graph.cast(graph("GreaterOrEqual", totals, np.float64(0)), np.int64)
        logits = graph(
            "Unsqueeze", graph("Mul", scores, np.float64(ensemble.logit_scale)), whole(2)
        )
        pairs = _inverse_link(graph, task.link, logits)
        probabilities = graph("Gather", pairs, np.int64(1), axis=2)
        graph.output("label", chosen, np.int64, [width])
        graph.output("probabilities", probabilities, float, [width])
        graph.output("scores", scores, float, [width])
    else:
        _classes(graph, ensemble, totals, width)
    graph.output("sums", graph.cast(totals, np.int64), np.int64, [width])


def _classes(graph: Graph, ensemble: Ensemble, totals: str, width: int) -> None:
    labels = _labels(ensemble.task.classes.tolist())
    if width == 2:
        first, second = (graph("Gather", totals, whole(at), axis=1) for at in (0, 1))
        totals = graph("Sub", second, first)
    scores = totals if ensemble.is_composite else _scores(graph, ensemble.models[0], totals)
    logits = graph("Mul", scores, np.float64(ensemble.logit_scale))
    if width <= 2:
        cut = np.float64(ensemble.models[0].cut)
        leads = graph("Greater", graph("Squeeze", totals, whole(1)), cut)
        winners = graph.cast(leads, np.int64)
    else:
        winners = graph("ArgMax", totals, axis=1, keepdims=0)
    probabilities = _inverse_link(graph, ensemble.task.link, logits)
    scores = graph("Squeeze", scores, whole(1)) if width <= 2 else scores
    graph.output("label", graph("Gather", labels, winners), labels.dtype, ())
    graph.output("probabilities", probabilities, float, [len(labels)])
    graph.output("scores", scores, float, [width] * (width > 2))


def _composite_totals(graph: Graph, inputs: GraphInputs, ensemble: Ensemble) -> str:
    contributions = []
    for model, scale in zip(ensemble.models, ensemble.scales, strict=True):
        votes = class_sums(graph, inputs, model)
        if len(model.clauses.bias) == 1:
            votes = graph("Mul", votes, np.array([-0.5, 0.5]))
        contributions.append(graph("Div", votes, np.float64(scale)))
    return reduce(partial(graph, "Add"), contributions)


def _scores(graph: Graph, model: Model, votes: str) -> str:
    scaled = graph("Mul", votes, np.float64(model.score_scale))
    return graph("Add", scaled, np.float64(model.score_offset))


def _inverse_link(graph: Graph, link: Link, values: str) -> str:
    """Along the last axis. The logistic function comes after its complement."""
    match link:
        case "identity":
            return values
        case "log":
            return graph("Exp", values)
        case "logit":
            return graph("Softmax", graph("Mul", values, np.array([0.0, 1.0])))
        case "softmax":
            return graph("Softmax", values)


def _labels(classes: list[Any]) -> NDArray[Any]:
    if all(isinstance(label, int | float) for label in classes):
        return np.array(classes)
    return texts(list(map(str, classes)))
