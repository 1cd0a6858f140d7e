"""An estimator's parameters and fitted state, to and from the contents of a model file."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.parameters import BOOLEAN, FINITE, TEXT, list_of
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._engines.base import get_engine
from tsetlinkit._files import container, voter_arrays
from tsetlinkit._files.container import Part
from tsetlinkit._fitted.checks import check_machine, check_model
from tsetlinkit._model.automata import Machine, TrainingState
from tsetlinkit._model.calibration import Calibration
from tsetlinkit._model.clauses import STRICT, Matching
from tsetlinkit._model.images import Patches
from tsetlinkit._model.measurements import Shrinkage, Stability, Support
from tsetlinkit._model.model import Model
from tsetlinkit._model.task import Multilabel, Regression, Task, classification
from tsetlinkit._model_file.booleanizers import describe_booleanizer, restore_booleanizer

_MACHINE_ARRAYS = ("states", "weights", "thresholds", "polarity")
_OPTIONAL_LAYOUT = ("negations", "shared", "include_threshold")
_WIDEST_PADDING = 1024

Description = Mapping[str, Any]


def save(
    path: str | os.PathLike[str],
    estimator: str,
    parameters: Mapping[str, Any],
    booleanizer: Encoder,
    model: Model,
) -> None:
    container.write(path, *contents(estimator, parameters, booleanizer, model))


def save_parts(
    path: str | os.PathLike[str], estimator: str, parameters: Mapping[str, Any], parts: list[Part]
) -> None:
    """Several models in one file."""
    members, arrays = container.joined(parts)
    own = {name: _describe(value) for name, value in parameters.items()}
    container.write(path, {"estimator": estimator, "parameters": own, "members": members}, arrays)


def contents(
    estimator: str, parameters: Mapping[str, Any], booleanizer: Encoder, model: Model
) -> Part:
    task = model.task
    labels = {"dtype": task.classes.dtype.str, "values": task.classes.tolist()}
    description = {
        "estimator": estimator,
        "parameters": {name: _describe(value) for name, value in parameters.items()},
        "booleanizer": _describe(booleanizer),
        "target": {
            "classes": None if task.is_regression else labels,
            "name": task.name,
            "scale": model.score_scale,
            "offset": model.score_offset,
            "vote_limit": model.vote_limit,
            "multilabel": task.is_multilabel,
        },
        "seed": model.seed,
    }
    arrays: container.Arrays = {}
    if model.literal_frequencies is not None:
        arrays["literal_shares"] = model.literal_frequencies
    if model.shrinkage:
        description["shrinkage"] = asdict(model.shrinkage)
    if calibration := model.calibration:
        description["calibration"] = {
            "default_scale": calibration.default_scale,
            "n_rows": calibration.n_rows,
        }
        arrays["calibration_losses"] = calibration.losses
    if training := model.training:
        description |= {
            **_layout(training.machine),
            "weight_unit": training.weight_unit,
            "history": training.history,
        }
        arrays |= {name: getattr(training.machine, name) for name in _MACHINE_ARRAYS}
        arrays["class_totals"] = training.class_totals
        if training.machine.stuck is not None:
            arrays["stuck"] = np.packbits(training.machine.stuck, bitorder="little")
    elif model.is_machine:
        description |= {"inference_only": True, "shared": model.shared}
        description |= asdict(model.clauses.matching)
        arrays |= voter_arrays.narrowed(voter_arrays.of(model.clauses))
    else:
        arrays |= voter_arrays.of(model.rule_clauses)
        if model.if_missing is not None:
            description["if_missing"] = model.if_missing
        if model.stability:
            arrays |= vars(model.stability)
        if model.support:
            arrays["support_rows"] = model.support.rows
            arrays["support_totals"] = np.asarray(model.support.totals)
            if model.support.weights is not None:
                arrays["support_weights"] = model.support.weights
    return description, arrays


def restore(
    description: Description, arrays: container.Arrays
) -> tuple[dict[str, Any], Encoder, Model]:
    """The parameters and the state. Contents that do not fit together raise a built-in error."""
    parameters = {
        name: dict(value["pairs"]) if isinstance(value, dict) and "pairs" in value else value
        for name, value in description["parameters"].items()
    }
    if isinstance(parameters.get("patch_shape"), list):
        parameters["patch_shape"] = tuple(parameters["patch_shape"])
    if parameters["booleanizer"] is not None:
        parameters["booleanizer"] = restore_booleanizer(parameters["booleanizer"])
    arrays = {name: np.array(array) for name, array in arrays.items()}  # aligned, and our own
    booleanizer, target = restore_booleanizer(description["booleanizer"]), description["target"]
    if not booleanizer.__sklearn_is_fitted__():
        raise ValueError("the booleanizer is not fitted")
    shared: dict[str, Any] = {
        "task": _task(target),
        "inputs": booleanizer._inputs,
        "has_names": bool(booleanizer._trained_names),
        "score_scale": target["scale"],
        "score_offset": target["offset"],
        "vote_limit": target.get("vote_limit"),
        "seed": description["seed"],
        "literal_frequencies": arrays.get("literal_shares"),
    }
    if "shrinkage" in description:
        shared["shrinkage"] = Shrinkage(**description["shrinkage"])
    read = _machine if "states" in arrays else _votes if "inference_only" in description else _rules
    model = read(description, arrays, shared)
    check_model(model)
    return parameters, booleanizer, model


def _task(target: Description) -> Task:
    labels, name, multilabel = target["classes"], target["name"], target.get("multilabel", False)
    BOOLEAN.check("multilabel", multilabel)
    if labels is None and not multilabel:
        return Regression(name=name)
    classes = _classes(labels["values"], np.dtype(labels["dtype"]))
    return (Multilabel if multilabel else classification)(classes, name)


def _classes(values: list[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind not in "biufUO":
        raise ValueError(f"classes cannot be of the type {dtype}")
    is_text = dtype.kind in "UO"
    list_of(TEXT if is_text else FINITE | BOOLEAN).check("The classes", values)
    if dtype.kind == "U":  # the file's word for the width must not decide the memory of predict
        width = max(_WIDEST_PADDING, *map(len, values))
        dtype = min(dtype, np.dtype(f"U{width}"), key=lambda one: one.itemsize)
    with np.errstate(all="ignore"):
        classes = np.array(values, dtype=dtype)
    if classes.tolist() != values or len(set(values)) < len(values):
        raise ValueError(f"the classes are not distinct values of the type {dtype}")
    return classes


def _layout(machine: Machine) -> dict[str, Any]:
    """How the arrays are to be read."""
    layout = {name: getattr(machine, name) for name in ("n_states", *_OPTIONAL_LAYOUT)}
    return layout | asdict(machine.matching)


def _machine(description: Description, arrays: container.Arrays, shared: dict[str, Any]) -> Model:
    machine: dict[str, Any] = {name: arrays[name] for name in _MACHINE_ARRAYS}
    machine |= {name: description[name] for name in _OPTIONAL_LAYOUT if name in description}
    for name in ("negations", "shared"):
        BOOLEAN.check(name, machine.get(name, False))
    machine["regression"] = shared["task"].is_regression
    if "stuck" in arrays:
        states, stuck = arrays["states"], arrays["stuck"]
        if stuck.shape != ((states.size + 7) // 8,):
            raise ValueError("there must be a bit for each automaton that says if it is stuck")
        stuck = np.unpackbits(stuck, count=states.size, bitorder="little")
        machine["stuck"] = stuck.view(bool).reshape(states.shape)
    built = Machine(**machine, n_states=description["n_states"], matching=_matching(description))
    check_machine(built, shared["inputs"])
    history = tuple(description["history"])
    return Model(
        rule_clauses=get_engine().clauses(built),
        shared=built.shared,
        calibration=_calibration(description, arrays),
        training=TrainingState(built, arrays["class_totals"], description["weight_unit"], history),
        **shared,
    )


def _votes(description: Description, arrays: container.Arrays, shared: dict[str, Any]) -> Model:
    return Model(
        rule_clauses=voter_arrays.restored(arrays, _matching(description)),
        calibration=_calibration(description, arrays),
        shared=description["shared"],
        **shared,
    )


def _rules(description: Description, arrays: container.Arrays, shared: dict[str, Any]) -> Model:
    support = stability = None
    if arrays.keys() & {"support_rows", "support_totals", "support_weights"}:
        weights = arrays.get("support_weights")
        support = Support(arrays["support_rows"], arrays["support_totals"], weights)
    if arrays.keys() & {"standard_errors", "frequencies"}:
        stability = Stability(arrays["standard_errors"], arrays["frequencies"])
    return Model(
        rule_clauses=voter_arrays.restored(arrays, STRICT),
        support=support,
        if_missing=tuple(description["if_missing"]) if "if_missing" in description else None,
        stability=stability,
        **shared,
    )


def _matching(description: Description) -> Matching:
    patches = description.get("patches")
    return Matching(None if patches is None else Patches(**patches), description.get("tolerance"))


def _calibration(description: Description, arrays: container.Arrays) -> Calibration:
    return Calibration(**description["calibration"], losses=arrays["calibration_losses"])


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_describe, value))
    if isinstance(value, Mapping):  # as pairs, because JSON would turn the keys into text
        return {"pairs": _describe(list(value.items()))}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # it has given the seed, which is saved
    return describe_booleanizer(value) if isinstance(value, Encoder) else value
