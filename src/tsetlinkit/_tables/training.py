"""What a model remembers of its table, for reading another one in the same way."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._model.columns import Notation

_BY_POSITION = re.compile(r"x(0|[1-9][0-9]{0,8})")


@dataclass(frozen=True)
class TrainingTable:
    notations: Mapping[str, Notation] = field(default_factory=dict)
    """For each of the model's columns, in order."""
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)

    def placed(
        self, names: dict[int, str], wanted: Collection[str], notes: list[str]
    ) -> dict[int, str]:
        """The names by position in a file without a header, where only the width shows a shift."""
        own = list(self.notations)
        if not own or not all(map(_BY_POSITION.fullmatch, own)):
            return names
        own.sort(key=lambda name: int(name[1:]))
        needed = int(own[-1][1:]) + 1
        # A model that was not trained on such a file may be given its target as a last column.
        full = self.notations[own[0]].table_width or needed + (needed == len(own))
        if len(names) == len(own) and set(wanted) <= set(own):
            return dict(zip(names, own, strict=True))
        if len(names) not in (full, full - 1) or len(names) < needed:
            raise InputError(
                f"there is no header and the width is {len(names)}, but training had {full} "
                f"columns with the target, and the model reads {len(own)}. Give those columns in "
                f"their order, or add a header that names {listed(own)}."
            )
        unread = [name for name in names.values() if name not in wanted]
        if unread and (len(names) < full or names[max(names)] in unread):
            notes.append(
                f"there is no header, so columns count from the left and {listed(unread)} went "
                "unused. If the first column is an extra one, remove it."
            )
        return names
