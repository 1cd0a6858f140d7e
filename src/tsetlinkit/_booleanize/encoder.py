"""Which encoder an X or a model file calls for."""

from collections.abc import Mapping
from typing import Any

from tsetlinkit._booleanize.base import Encoder
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.images import ImageBooleanizer
from tsetlinkit._booleanize.table import Table
from tsetlinkit._booleanize.windows import window_of

__all__ = ["Encoder", "default_encoder", "restore_encoder"]

_FAMILIES: dict[str, type[Encoder]] = {
    kind._family: kind for kind in (Booleanizer, ImageBooleanizer)
}


def default_encoder(table: Table, patch_shape: Any = None) -> Encoder:
    """Unfitted."""
    if patch_shape is None:
        return ImageBooleanizer() if table.has_images else Booleanizer()
    return ImageBooleanizer(signals=len(window_of(patch_shape, table)) == 1)


def restore_encoder(description: Mapping[str, Any]) -> Encoder:
    """From `_describe`. Contents that do not fit together raise a built-in error."""
    # The first files name no encoder, and have `"columns": null` for one that is not fitted.
    encoder = _FAMILIES[description.get("encoder", "Booleanizer")](**description["parameters"])
    if description.get("columns") is None and "channels" not in description:
        return encoder
    return encoder._restore(description)
