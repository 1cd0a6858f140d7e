"""Fitting one booleanizer on a table that is in parts, from counts alone.

The parts are asked twice: what kind of cells each column holds, and then for the counts that such a
column needs. So the texts of a column of free text never travel, only the counts of their words.
Very many categories are first counted by their digests, so that IDs never travel either.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.partitions import Partitions, Sums
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._booleanize.cells import as_categories
from tsetlinkit._booleanize.fitting import (
    DEFAULT_LIMITS,
    MOST_NAMED,
    Fitter,
    Limits,
    columns_from,
    fitters_for,
    kept,
    sparse_columns,
)
from tsetlinkit._booleanize.profiles import Profile, digests_of
from tsetlinkit._booleanize.table import Table
from tsetlinkit._booleanize.tallies import Digests
from tsetlinkit._model.columns import Notation

_DIGESTS = 1 << 18
"""Of a column, in one message."""
_MOST_PASSES = 32


def fit_shared(
    booleanizer: Booleanizer, sites: Partitions[Table], defaults: Limits = DEFAULT_LIMITS
) -> Booleanizer:
    """Each site must have a row."""
    limits = booleanizer._limits(defaults)
    header, profiles = sites.total(_profiles)
    names = header.names or [f"x{at}" for at in range(header.width)]
    limits.given.check_columns(names, is_sparse=header.is_sparse)
    if header.is_sparse:
        columns = sparse_columns(sites, header.width, limits)
    else:
        by_name = dict(zip(names, profiles, strict=True))
        fitters = fitters_for(by_name, header.notations, limits, one_type=header.one_type)
        fitters = [
            replace(one, wanted=_worth_naming(sites, at, one)) for at, one in enumerate(fitters)
        ]
        columns = columns_from(fitters, sites.total(partial(_counts, fitters)))
    return booleanizer._adopt_fitted(columns, named=header.names is not None)


@dataclass(frozen=True)
class _Header:
    names: tuple[str, ...] | None
    width: int
    is_sparse: bool
    one_type: bool
    notations: Mapping[str, Notation]

    def __add__(self, other: "_Header") -> "_Header":
        if (self.names, self.width, self.is_sparse) != (other.names, other.width, other.is_sparse):
            raise InputError(
                "The partitions differ in their columns, or in being sparse. Give each the same "
                "columns in the same order."
            )
        return replace(self, one_type=self.one_type or other.one_type)


def _profiles(table: Table) -> Sums:
    if table.has_images:
        raise InputError(
            "Images in partitions need a fitted booleanizer. Pass "
            "booleanizer=ImageBooleanizer().fit(sample), or reshape them to a table."
        )
    is_sparse, width = sparse.issparse(table.matrix), table.shape[1]
    header = _Header(table.names, width, is_sparse, table.one_type, table.notations)
    dense = range(0 if is_sparse else width)
    profiles = (Profile.of(table.column(at), table.notations.get(table.name(at))) for at in dense)
    return Sums([header, Sums(profiles)])


def _worth_naming(sites: Partitions[Table], at: int, fitter: Fitter) -> NDArray[np.uint64] | None:
    """The digests of the commonest categories that repeat in the whole table. None for all.

    Each pass counts a slice of the digests that fills half a message, so its counts are exact.
    """
    profile, limits = fitter.profile, fitter.limits
    are_categories = fitter.kind == "text" and not (fitter.order or fitter.is_free_text)
    if not are_categories or profile.n_texts <= MOST_NAMED:
        return None
    n_passes = min(math.ceil(2 * profile.n_texts / _DIGESTS), _MOST_PASSES)
    best = Digests(np.zeros(0, np.uint64), np.zeros(0, np.intp), kept(limits.max_categories))
    for turn in range(n_passes):
        best += sites.total(partial(_digests, at, turn, n_passes))
    # Those that tie for the last bit are all named, as the alphabet decides among them.
    return best.values[best.counts >= max(2, best.counts[: limits.max_categories][-1])]


def _digests(at: int, turn: int, n_passes: int, table: Table) -> Digests:
    texts = as_categories(table.column(at))
    digests, counts = digests_of(texts), texts.counts()
    own = (digests % n_passes == turn) & (counts > 0)
    return Digests.of(digests[own], counts[own], _DIGESTS)


def _counts(fitters: list[Fitter], table: Table) -> Sums:
    return Sums(fitter.count(table.column(at)) for at, fitter in enumerate(fitters))
