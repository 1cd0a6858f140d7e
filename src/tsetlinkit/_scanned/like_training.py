"""Reading a file as the table of a model's training was read."""

from collections.abc import Sequence

from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._model.columns import Notation
from tsetlinkit._tables.options import TrainingTable
from tsetlinkit._tables.read import Scan


def like_training(scan: Scan, booleanizer: Encoder, others: Sequence[str] = ()) -> Scan:
    """The model's columns by name, and the others. If it knows no names, all as they stand."""
    if not hasattr(booleanizer, "feature_names_in_"):
        return scan
    columns = list(dict.fromkeys([*booleanizer.feature_names_in_, *others]))
    if booleanizer._image_shape is not None:
        return scan._narrowed(columns=columns)
    given = {name: kind for name, kind in (scan._options.types or {}).items() if name in columns}
    types = types_of(booleanizer) | given
    return scan._narrowed(types=types, columns=columns, training=training_of(booleanizer))


def types_of(booleanizer: Encoder) -> dict[str, str]:
    """Text is verbatim, as the model matches spellings to those of training by itself."""
    types = {column.name: column.value_type for column in booleanizer._columns}
    return {name: "verbatim" if kind == "text" else kind for name, kind in types.items()}


def training_of(booleanizer: Encoder) -> TrainingTable:
    notations: dict[str, Notation] = {}
    categories = {}
    for column in booleanizer._columns:
        notations.setdefault(column.name, column.notation)
        if column.categories and not column.part:
            named = {text for text in column.categories if text is not None}
            # CSV writes an empty text and a gap alike.
            categories[column.name] = named - {""} if column.had_gaps else named
    return TrainingTable(notations, categories)
