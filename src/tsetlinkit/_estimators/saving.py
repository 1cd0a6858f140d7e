"""`save`, which is a method of every estimator."""

from collections.abc import Mapping
from typing import Any

from tsetlinkit._files.streams import File
from tsetlinkit._model_file.metadata import checked_metadata
from tsetlinkit._model_file.write import write_model


def save(self: Any, path: File, metadata: Mapping[str, Any] | None = None) -> None:
    """Write the whole model to one file. See `load`.

    Parameters
    ----------
    path : str, path or binary file object
        A named file is replaced whole or not at all. A file object is written at its position,
        need not seek, and stays open.
    metadata : dict, default=None
        Your own notes, of anything that JSON can hold. They replace `metadata_`, here and in
        the loaded model. By default, the present `metadata_` is saved.
    """
    saved = self._saved()
    notes = checked_metadata(self.metadata_ if metadata is None else metadata)
    write_model(path, saved._replace(metadata=notes))
    if metadata is not None:
        self.metadata_ = notes
