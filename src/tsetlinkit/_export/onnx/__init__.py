"""A model as an ONNX graph of standard operators, from raw columns to labels and probabilities."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.ensemble import Form
from tsetlinkit._export.onnx.graph import Graph, texts, whole
from tsetlinkit._export.onnx.inputs import Inputs, declare_inputs
from tsetlinkit._export.onnx.sums import sums
from tsetlinkit._model.target import Target


def files(form: Form, path: Path, *, missing_text: str = "") -> dict[Path, bytes]:
    if not isinstance(missing_text, str):
        raise InputError(
            f"missing_text must be a string to stand for an empty cell, not {missing_text!r}."
        )
    graph = Graph()
    inputs = declare_inputs(graph, form, missing_text)
    declare_outputs(graph, inputs, form)
    properties = {"inputs": json.dumps(inputs.names), "missing_text": json.dumps(missing_text)}
    if form.target.classes is not None:
        properties["classes"] = json.dumps(form.target.classes.tolist(), default=str)
    description = f"A {form.estimator}. Each input says how to pass its values and empty cells."
    return {path: graph.serialized(form.estimator, description, properties)}


def declare_outputs(graph: Graph, inputs: Inputs, form: Form) -> None:
    target, member = form.target, form.members[0]
    if form.is_composite:
        _classes(graph, form, _composite_totals(graph, inputs, form), len(_labels(target)))
        return
    totals, width = sums(graph, inputs, member), len(member.voter.bias)
    if target.classes is None:
        votes = totals
        if target.vote_limit is not None:
            votes = graph("Clip", totals, np.float64(0), np.float64(target.vote_limit))
        graph.output("value", graph("Squeeze", _scaled(graph, target, votes), whole(1)), float, ())
    elif target.multilabel:
        scores = _scaled(graph, target, totals)
        chosen = graph.cast(graph("GreaterOrEqual", totals, np.float64(0)), np.int64)
        logits = graph("Unsqueeze", _logits(graph, form, scores), whole(2))
        chances = graph("Gather", _pair_softmax(graph, logits), np.int64(1), axis=2)
        graph.output("label", chosen, np.int64, [width])
        graph.output("probabilities", chances, float, [width])
        graph.output("scores", scores, float, [width])
    else:
        _classes(graph, form, totals, width)
    graph.output("sums", graph.cast(totals, np.int64), np.int64, [width])


def _classes(graph: Graph, form: Form, totals: str, width: int) -> None:
    labels = _labels(form.target)
    if width == 2:
        first, second = (graph("Gather", totals, whole(at), axis=1) for at in (0, 1))
        totals = graph("Sub", second, first)
    scores = totals if form.is_composite else _scaled(graph, form.target, totals)
    logits = _logits(graph, form, scores)
    if width <= 2:
        leads = graph("Greater", graph("Squeeze", totals, whole(1)), np.float64(0))
        winners, chances = graph.cast(leads, np.int64), _pair_softmax(graph, logits)
        scores = graph("Squeeze", scores, whole(1))
    else:
        winners, chances = graph("ArgMax", totals, axis=1, keepdims=0), graph("Softmax", logits)
    graph.output("label", graph("Gather", labels, winners), labels.dtype, ())
    graph.output("probabilities", chances, float, [len(labels)])
    graph.output("scores", scores, float, [width] * (width > 2))


def _composite_totals(graph: Graph, inputs: Inputs, form: Form) -> str:
    shares = []
    for member in form.members:
        votes = sums(graph, inputs, member)
        if len(member.voter.bias) == 1:
            votes = graph("Mul", votes, np.array([-0.5, 0.5]))
        shares.append(graph("Div", votes, np.float64(member.scale)))
    total, *others = shares
    for share in others:
        total = graph("Add", total, share)
    return total


def _scaled(graph: Graph, target: Target, votes: str) -> str:
    return graph("Add", graph("Mul", votes, np.float64(target.scale)), np.float64(target.offset))


def _logits(graph: Graph, form: Form, scores: str) -> str:
    return graph("Mul", scores, np.float64(form.logit_scale or 1.0))


def _pair_softmax(graph: Graph, logits: str) -> str:
    """The logistic function, and before it its complement, along the last axis."""
    return graph("Softmax", graph("Mul", logits, np.array([0.0, 1.0])))


def _labels(target: Target) -> NDArray[Any]:
    values = np.asarray(target.classes).tolist()
    if all(isinstance(value, int | float) for value in values):
        return np.array(values)
    return texts(list(map(str, values)))
