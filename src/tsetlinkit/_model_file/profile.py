"""A model's `Profile` in its file."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from tsetlinkit._base.parameters import FINITE, TEXT, list_of, whole
from tsetlinkit._model.columns import by_input
from tsetlinkit._model.model import Model
from tsetlinkit._model.profile import Histogram, Predictions, Profile

_COUNT = whole(0, 2**53)


def describe_profile(profile: Profile) -> dict[str, Any]:
    """Lists, as a key for each field of each column would double the size."""
    found = profile.predictions
    return {
        "columns": [
            [at, one.cuts or one.names, one.counts, one.n_outside]
            for at, one in profile.columns.items()
        ],
        "predictions": found and [found.cuts, found.counts, found.means, found.digest],
    }


def restore_profile(entry: Mapping[str, Any], model: Model) -> Profile:
    """Damage raises a built-in error."""
    if model.image or set(entry) != {"columns", "predictions"}:
        raise ValueError("a profile is of a table, and has columns and predictions")
    inputs, columns = list(by_input(model.columns).values()), {}
    for at, bins, counts, n_outside in entry["columns"]:
        whole(0, len(inputs) - 1).check("The position of a profiled column", at)
        _check_counts(counts, len(bins) + 2)
        whole(0, sum(counts[:-1])).check("The profile's count of other values", n_outside)
        if inputs[at][0].kind == "category":
            list_of(TEXT).check("The profile's categories", bins)
            columns[at] = Histogram((), tuple(bins), tuple(counts), n_outside)
        else:
            columns[at] = Histogram(_rising(bins), (), tuple(counts), n_outside)
    if len(columns) < len(entry["columns"]):
        raise ValueError("the profile has a column twice")
    if entry["predictions"] is None:
        return Profile(columns)
    cuts, counts, means, digest = entry["predictions"]
    _check_counts(counts, len(cuts) + 1)
    whole(0).check("The profile's digest", digest)
    means, task = _rising(means), model.task
    if len(means) != len(counts) or not (
        task.is_regression or 0 <= means[0] <= means[-1] <= len(task.classes) - 1
    ):
        raise ValueError("the profile's predictions do not fit the target")
    return Profile(columns, Predictions(_rising(cuts), tuple(counts), means, digest))


def _check_counts(counts: list[Any], n_bins: int) -> None:
    list_of(_COUNT).check("The profile's counts", counts)
    if len(counts) != n_bins or not any(counts):
        raise ValueError("the profile must have a count for each bin, and some rows")


def _rising(values: list[Any]) -> tuple[float, ...]:
    list_of(FINITE).check("The profile's numbers", values)
    if any(low > high for low, high in pairwise(values)):
        raise ValueError("the profile's numbers must rise")
    return tuple(map(float, values))
