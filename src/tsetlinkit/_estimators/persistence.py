"""An estimator's parameters and fitted state, to and from the contents of a model file."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tsetlinkit._base.lists import Lists
from tsetlinkit._base.parameters import BOOLEAN
from tsetlinkit._booleanize.encoder import Encoder, restore_encoder
from tsetlinkit._estimators.calibration import Calibration
from tsetlinkit._estimators.fitted import Fitted, FittedMachine, FittedRules
from tsetlinkit._files import container
from tsetlinkit._model.machine import Machine
from tsetlinkit._model.matching import Matching, Patches
from tsetlinkit._model.target import Target
from tsetlinkit._model.voter import Voter
from tsetlinkit._rules.extraction import Support

_MACHINE_ARRAYS = ("states", "weights", "thresholds", "polarity")
_OPTIONAL_LAYOUT = ("negations", "shared", "include_threshold")

Description = Mapping[str, Any]
Part = tuple[dict[str, Any], container.Arrays]


def save(
    path: str | os.PathLike[str], estimator: str, parameters: Mapping[str, Any], fitted: Fitted
) -> None:
    container.write(path, *contents(estimator, parameters, fitted))


def save_parts(
    path: str | os.PathLike[str], estimator: str, parameters: Mapping[str, Any], parts: list[Part]
) -> None:
    """Several models in one file. The arrays of part i have names that begin with `i/`."""
    description = {
        "estimator": estimator,
        "parameters": {name: _describe(value) for name, value in parameters.items()},
        "members": [entry for entry, _ in parts],
    }
    arrays = {f"{at}/{name}": own[name] for at, (_, own) in enumerate(parts) for name in own}
    container.write(path, description, arrays)


def parts_of(description: Description, arrays: container.Arrays) -> list[Part]:
    return [
        (entry, {name.split("/")[1]: arrays[name] for name in arrays if name.startswith(f"{at}/")})
        for at, entry in enumerate(description["members"])
    ]


def contents(estimator: str, parameters: Mapping[str, Any], fitted: Fitted) -> Part:
    classes = fitted.target.classes
    labels = None if classes is None else {"dtype": classes.dtype.str, "values": classes.tolist()}
    description = {
        "estimator": estimator,
        "parameters": {name: _describe(value) for name, value in parameters.items()},
        "booleanizer": _describe(fitted.booleanizer),
        "target": vars(fitted.target) | {"classes": labels},
        "seed": fitted.seed,
    }
    arrays = {} if fitted.literal_shares is None else {"literal_shares": fitted.literal_shares}
    if isinstance(fitted, FittedMachine):
        calibration = fitted.calibration
        description |= {
            **_layout(fitted.machine),
            "weight_unit": fitted.weight_unit,
            "history": fitted.history,
            "calibration": {
                "default_scale": calibration.default_scale,
                "n_rows": calibration.n_rows,
            },
        }
        arrays |= {name: getattr(fitted.machine, name) for name in _MACHINE_ARRAYS}
        arrays |= {"calibration_losses": calibration.losses, "class_totals": fitted.class_totals}
    elif isinstance(fitted, FittedRules):
        arrays |= _rule_arrays(fitted)
    return description, arrays


def restore(description: Description, arrays: container.Arrays) -> tuple[dict[str, Any], Fitted]:
    """The parameters and the state. Contents that do not fit together raise a built-in error."""
    parameters = {
        name: dict(value["pairs"]) if isinstance(value, dict) and "pairs" in value else value
        for name, value in description["parameters"].items()
    }
    if isinstance(parameters.get("patch_shape"), list):
        parameters["patch_shape"] = tuple(parameters["patch_shape"])
    if parameters["booleanizer"] is not None:
        parameters["booleanizer"] = restore_encoder(parameters["booleanizer"])
    labels = description["target"]["classes"]
    classes = None if labels is None else np.array(labels["values"], dtype=labels["dtype"])
    arrays = {name: np.array(array) for name, array in arrays.items()}  # aligned, and our own
    shared: dict[str, Any] = {
        "booleanizer": restore_encoder(description["booleanizer"]),
        "target": Target(**description["target"] | {"classes": classes}),
        "seed": description["seed"],
        "literal_shares": arrays.get("literal_shares"),
    }
    fitted = _machine(description, arrays, shared) if "states" in arrays else _rules(arrays, shared)
    fitted.check()
    return parameters, fitted


def _layout(machine: Machine) -> dict[str, Any]:
    """How the arrays are to be read."""
    layout = {name: getattr(machine, name) for name in ("n_states", *_OPTIONAL_LAYOUT)}
    return layout | asdict(machine.matching)


def _machine(description: Description, arrays: container.Arrays, shared: dict[str, Any]) -> Fitted:
    machine: dict[str, Any] = {name: arrays[name] for name in _MACHINE_ARRAYS}
    machine |= {name: description[name] for name in _OPTIONAL_LAYOUT if name in description}
    for name in ("negations", "shared"):
        BOOLEAN.check(name, machine.get(name, False))
    patches = description.get("patches")
    matching = Matching(
        None if patches is None else Patches(**patches), description.get("tolerance")
    )
    return FittedMachine(
        machine=Machine(**machine, n_states=description["n_states"], matching=matching),
        calibration=Calibration(**description["calibration"], losses=arrays["calibration_losses"]),
        class_totals=arrays["class_totals"],
        weight_unit=description["weight_unit"],
        history=tuple(description["history"]),
        **shared,
    )


def _rule_arrays(fitted: FittedRules) -> container.Arrays:
    voter = fitted.voter
    return {
        "literal_starts": voter.literals.starts,
        "literals": voter.literals.items,
        "output_starts": voter.outputs.starts,
        "outputs": voter.outputs.items,
        "weights": voter.weights,
        "bias": voter.bias,
        "support_rows": fitted.support.rows,
        "support_totals": np.asarray(fitted.support.totals),
    }


def _rules(arrays: container.Arrays, shared: dict[str, Any]) -> Fitted:
    literals = Lists(arrays["literal_starts"], arrays["literals"])
    outputs = Lists(arrays["output_starts"], arrays["outputs"])
    return FittedRules(
        clauses=Voter(literals, outputs, arrays["weights"], arrays["bias"]),
        support=Support(arrays["support_rows"], arrays["support_totals"]),
        **shared,
    )


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_describe, value))
    if isinstance(value, Mapping):  # as pairs, because JSON would turn the keys into text
        return {"pairs": _describe(list(value.items()))}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # it has given the seed, which is saved
    return value._describe() if isinstance(value, Encoder) else value
