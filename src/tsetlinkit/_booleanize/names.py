"""Whether a frame has the columns of training, in their order."""

from tsetlinkit._base.errors import InputError, listed, warn
from tsetlinkit._booleanize.table import Table


def check_feature_names(table: Table, trained: tuple[str, ...]) -> None:
    """`trained` is empty if training had no names."""
    if table.names is not None and trained:
        _compare(table.names, trained)
    elif table.names is not None or (table.numbered and trained):
        # One side has the labels 0, 1, ... as no names; the other may have them shuffled.
        numbers = tuple(map(str, range(table.shape[1])))
        if set(table.names or trained) == set(numbers):
            _compare(table.names or numbers, trained or numbers)


def warn_if_unnamed(table: Table, trained: tuple[str, ...], owner: str) -> None:
    if table.names is None and trained:
        warn(
            f"X does not have valid feature names, but {owner} was fitted with them. Its "
            "columns are taken to be in the training order; pass a frame to have that checked.",
            topic="no feature names",
        )


def _compare(given: tuple[str, ...], expected: tuple[str, ...]) -> None:
    if given == expected:
        return
    faults = []
    if lacking := sorted(set(expected) - set(given)):
        faults.append(f"lacks {listed(lacking)}")
    if extra := sorted(set(given) - set(expected)):
        faults.append(f"has {listed(extra)} besides")
    if not faults:
        found, wanted = next(
            pair for pair in zip(given, expected, strict=False) if pair[0] != pair[1]
        )
        faults.append(f"has {found!r} where training had {wanted!r}")
    numbered = all(map(str.isdigit, expected))
    how = "as they were" if numbered else "with X[list(model.feature_names_in_)]"
    raise InputError(
        f"The columns differ from those of training: X {' and '.join(faults)}. "
        f"Select them in order {how}."
    )
