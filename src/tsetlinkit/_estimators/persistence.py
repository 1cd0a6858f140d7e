"""An estimator's parameters and fitted state, to and from the contents of a model file."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import Fitted
from tsetlinkit._files import container
from tsetlinkit._model.columns import Column
from tsetlinkit._model.machine import Machine

_MACHINE_ARRAYS = ("states", "weights", "thresholds", "polarity")


def save(
    path: str | os.PathLike[str], estimator: str, parameters: Mapping[str, Any], fitted: Fitted
) -> None:
    description = {
        "estimator": estimator,
        "parameters": {name: _describe(value) for name, value in parameters.items()},
        "booleanizer": _describe(fitted.booleanizer),
        "classes": {"dtype": fitted.classes.dtype.str, "values": fitted.classes.tolist()},
        "target_name": fitted.target_name,
        "n_states": fitted.machine.n_states,
        "seed": fitted.seed,
        "weight_unit": fitted.weight_unit,
        "history": fitted.history,
        "calibration": {
            "default_scale": fitted.calibration.default_scale,
            "n_rows": fitted.calibration.n_rows,
        },
    }
    arrays = {name: getattr(fitted.machine, name) for name in _MACHINE_ARRAYS}
    arrays |= {"calibration_losses": fitted.calibration.losses, "class_totals": fitted.class_totals}
    container.write(path, description, arrays)


def restore(
    description: Mapping[str, Any], arrays: container.Arrays
) -> tuple[dict[str, Any], Fitted]:
    """The parameters and the state. Contents that do not fit together raise a built-in error."""
    parameters = dict(description["parameters"])
    if isinstance(parameters["class_weight"], list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    if parameters["booleanizer"] is not None:
        parameters["booleanizer"] = _booleanizer(parameters["booleanizer"])
    machine = {name: np.array(arrays[name]) for name in _MACHINE_ARRAYS}
    fitted = Fitted(
        booleanizer=_booleanizer(description["booleanizer"]),
        classes=np.array(description["classes"]["values"], dtype=description["classes"]["dtype"]),
        machine=Machine(**machine, n_states=description["n_states"]),
        seed=description["seed"],
        calibration=Calibration(**description["calibration"], losses=arrays["calibration_losses"]),
        class_totals=arrays["class_totals"],
        weight_unit=description["weight_unit"],
        target_name=description["target_name"],
        history=tuple(description["history"]),
    )
    fitted.check()
    return parameters, fitted


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):  # as pairs, because JSON would turn the keys into text
        return [[_describe(key), _describe(item)] for key, item in value.items()]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # it has given the seed, which is saved
    if isinstance(value, Booleanizer):
        fitted = value.__sklearn_is_fitted__()
        return {
            "parameters": {name: _describe(item) for name, item in value.get_params().items()},
            "columns": [asdict(column) for column in value._columns] if fitted else None,
            "named": hasattr(value, "feature_names_in_"),
        }
    return value


def _booleanizer(description: Mapping[str, Any]) -> Booleanizer:
    booleanizer = Booleanizer(**description["parameters"])
    if description["columns"] is None:
        return booleanizer
    columns = tuple(
        Column(**column | {name: tuple(column[name]) for name in ("thresholds", "categories")})
        for column in description["columns"]
    )
    return booleanizer._adopt(columns, named=description["named"])
