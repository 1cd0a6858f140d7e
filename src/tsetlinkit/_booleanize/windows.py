"""Whether `patch_shape` and the shape of X go together."""

from typing import Any

from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import whole
from tsetlinkit._booleanize.table import Table

TO_CHANNELS_LAST = "If the channels come first, move them with np.moveaxis(X, 1, -1)."


def window_of(patch_shape: Any, table: Table | None = None) -> tuple[int, ...]:
    """(height, width), or (length,) for signals."""
    sizes = tuple(patch_shape) if isinstance(patch_shape, tuple | list) else (patch_shape,)
    if len(sizes) not in (1, 2) or not all(map(whole(1).accepts, sizes)):
        raise InputError(
            "patch_shape must be (height, width), or a length for signals, in whole numbers "
            f"from 1 up, not {patch_shape!r}."
        )
    if table is not None:
        _check_rows(patch_shape, len(sizes), table)
    return tuple(map(int, sizes))


def _check_rows(patch_shape: Any, n_axes: int, table: Table) -> None:
    if sparse.issparse(table.matrix):
        raise InputError(
            "patch_shape does not work with a sparse matrix. Pass a dense array of images or "
            "signals, or leave patch_shape out."
        )
    shape = (table.shape[0], *table.row_shape)
    if n_axes == 2 and not table.has_images:
        raise InputError(
            f"patch_shape={patch_shape!r} needs images of (rows, height, width[, planes]), but X "
            f"is a table of the shape {shape}. Reshape it with X.reshape(len(X), height, width)."
        )
    if n_axes == 1 and len(shape) == 4:
        raise InputError(
            f"patch_shape={patch_shape!r} is for signals of (rows, length[, channels]), but X has "
            f"the shape {shape}. For images, give patch_shape=(height, width)."
        )
