"""Model files, as docs/model-file.md describes them.

Every key is spelled out in `write`, `read` and `booleanizers`, so that no field's name is part of
the format. The estimators hand over, and get back, the records below.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._model.model import Model


class SavedModel(NamedTuple):
    estimator: str
    """The name of the public class that it opens as."""
    parameters: Mapping[str, Any]
    booleanizer: Encoder
    model: Model
    metadata: Mapping[str, Any] = {}
    """The user's. That of a composite's member is not saved."""


class SavedMember(NamedTuple):
    name: str
    scale: float
    frozen: bool
    machine: SavedModel


class SavedComposite(NamedTuple):
    parameters: Mapping[str, Any]
    members: list[SavedMember]
    metadata: Mapping[str, Any] = {}
