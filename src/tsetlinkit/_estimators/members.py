"""The members of a composite: machines, perhaps at the end of a Pipeline or frozen."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._estimators.machine_classifier import MachineClassifier

_RESERVED = ("estimators", "random_state", "n_jobs")


def named(estimators: Any) -> dict[str, Any]:
    """From pairs of a name and an estimator. A bare estimator is named by its position."""
    if not isinstance(estimators, list | tuple) or not estimators:
        raise InputError(
            "estimators must be a list of machines or of (name, machine) pairs, "
            f"not {estimators!r}."
        )
    pairs: list[Any] = [
        entry if isinstance(entry, list | tuple) and len(entry) == 2 else (f"member{at}", entry)
        for at, entry in enumerate(estimators)
    ]
    for name, _ in pairs:
        if not isinstance(name, str) or "__" in name or name in _RESERVED:
            raise InputError(
                f"{name!r} cannot name a member. Use text without '__', other than "
                f"{listed(_RESERVED)}."
            )
    if repeated := [name for name, n in Counter(name for name, _ in pairs).items() if n > 1]:
        raise InputError(f"The names of members are repeated: {listed(repeated)}. Rename them.")
    return dict(pairs)


def check_member(name: str, estimator: Any) -> None:
    machine = _layers(estimator)[-1]
    if not isinstance(machine, MachineClassifier):
        raise InputError(
            f"The member {name!r} is a {type(machine).__name__}, which has no class votes. Use a "
            "TsetlinClassifier, CoalescedTsetlinClassifier or FuzzyTsetlinClassifier, or a "
            "Pipeline that ends in one."
        )


def _layers(estimator: Any) -> list[Any]:
    """The estimator, what it wraps, and so on down to the machine."""
    if isinstance(estimator, FrozenEstimator):
        return [estimator, *_layers(estimator.estimator)]
    if isinstance(estimator, Pipeline) and estimator.steps:
        return [estimator, *_layers(estimator.steps[-1][1])]
    return [estimator]


def trained(estimator: Any, X: Any, y: Any, sample_weight: Any, defaults: dict[str, Any]) -> Any:
    """A fitted copy. `defaults` fill in the machine's parameters that are None."""
    estimator = deepcopy(estimator)  # clone would discard a fitted booleanizer, or written rules
    layers = _layers(estimator)
    if any(isinstance(layer, FrozenEstimator) for layer in layers):
        return estimator.fit(X, y)
    machine = layers[-1]
    machine.set_params(
        **{key: value for key, value in defaults.items() if vars(machine)[key] is None}
    )
    routed = get_config()["enable_metadata_routing"]  # then each step asks for what it takes
    steps = [] if routed else [layer.steps[-1][0] for layer in layers[:-1]]
    path = "__".join([*steps, "sample_weight"])
    return estimator.fit(X, y, **({} if sample_weight is None else {path: sample_weight}))


@dataclass(frozen=True)
class Member:
    estimator: Any
    """Fitted."""
    scale: float = 1.0
    """What its votes are divided by."""

    @property
    def machine(self) -> MachineClassifier:
        return _layers(self.estimator)[-1]

    @property
    def _pipelines(self) -> list[Pipeline]:
        """Those with steps before the machine."""
        layers = _layers(self.estimator)
        return [layer for layer in layers if isinstance(layer, Pipeline) and len(layer) > 1]

    @property
    def has_steps(self) -> bool:
        """Whether anything comes between X and the machine."""
        return bool(self._pipelines)

    def inputs(self, X: Any) -> Any:
        """X as the machine gets it."""
        for pipeline in self._pipelines:
            # Step by step, as a slice of stateless steps would take itself to be unfitted.
            for _, step in pipeline.steps[:-1]:
                X = X if step in (None, "passthrough") else step.transform(X)
        return X

    def input_names(self, names: Any) -> Any:
        """What to call the machine's columns, given those of X. None leaves it to the machine."""
        pipelines, encoder = self._pipelines, self.machine.booleanizer_
        if not pipelines:
            return names
        if encoder._image_shape or hasattr(encoder, "feature_names_in_"):
            return None
        try:
            for pipeline in pipelines:
                names = pipeline[:-1].get_feature_names_out(names)
        except AttributeError:  # scikit-learn's way to say that a step gives no names
            return None
        return names

    def votes(self, X: Any) -> NDArray[np.float64]:
        """(rows, classes). A lone output is split evenly, as two banks would split it."""
        sums = self.machine.class_sums(self.inputs(X))
        return sums * np.array([-0.5, 0.5]) if sums.shape[1] == 1 else sums.astype(np.float64)
