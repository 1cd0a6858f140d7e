"""Each input column's contribution to a score.

Strict clauses get exact Shapley values. Those of patches and fuzzy clauses have no cheap closed
form, so each of their votes is divided equally among the conditions that earned it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import roots_legendre

from tsetlinkit._base.bits import AnyBits, Bits, Floats, RaggedArray
from tsetlinkit._base.errors import InputError
from tsetlinkit._base.limits import check_memory
from tsetlinkit._engines.base import Engine
from tsetlinkit._explain import check_has
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.columns import BLANK, Column, first_bits, literal_inputs
from tsetlinkit._model.images import Patches
from tsetlinkit._model.model import Model
from tsetlinkit._rules.simplification import CaseSpace, Term

_CELLS_AT_ONCE = 1 << 22
_LOG_OF_ZERO = -1000.0
"""Finite, so that 0 times it is 0."""
_SHORT = 64
_MOST_BYTES = 4 << 30


def attribution_of(model: Model, engine: Engine, frequencies: Floats | None) -> "Attribution":
    """`frequencies` say how often each literal is true on the reference rows."""
    check_has(model, "contributions")
    if patches := model.clauses.patches:
        return PatchAttribution(model, engine, patches)
    if model.clauses.is_fuzzy:
        return FuzzyAttribution(model, engine)
    if frequencies is None:
        raise InputError("This model has seen no rows to compare with. Pass reference=.")
    return Shapley(model, engine, frequencies)


class Attribution(ABC):
    """On every row, `baseline` and the contributions of the input columns add up to the scores."""

    method: str
    description: str
    """For the printed explanation."""
    baseline: Floats
    """(scores,)"""

    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self.literal_inputs = literal_inputs(model.columns)
        n_clauses, n_outputs = len(model.clauses.literals), len(model.clauses.bias)
        check_memory(
            16 * n_outputs * (n_clauses + len(model.input_names)),
            f"Explaining {n_clauses:,} clauses for {n_outputs:,} classes",
            "Read the model with rules() instead, or shrink it first.",
        )
        self.weights = model.score_changes(model.clauses.matrix().toarray())
        """(clauses, scores)"""
        self.shape = len(model.input_names), self.weights.shape[1]

    def contributions(self, bits: AnyBits) -> Floats:
        """(rows, input columns, scores)"""
        row_bytes = 8 * self.shape[0] * self.shape[1]
        if len(bits) > (most := max(1, _MOST_BYTES // row_bytes)):
            raise InputError(
                f"The contributions of {len(bits):,} rows and {self.shape[0]:,} columns would take "
                f"{len(bits) * row_bytes / 1e9:,.0f} GB. Take at most {most:,} rows at a time, "
                f"as in explanation[:{most}], or use importance(X)."
            )
        check_memory(
            len(bits) * row_bytes,
            f"The contributions of {len(bits):,} rows and {self.shape[0]:,} columns",
            "Take fewer rows at a time, as in explanation[:100], or use importance(X).",
        )
        found = np.empty((len(bits), *self.shape))
        for rows in self._chunks(len(bits)):
            found[rows] = self._of(bits.take(rows))
        return found

    def mean_sizes(self, bits: AnyBits) -> Floats:
        """Each input column's mean absolute contribution."""
        sizes = (abs(self._of(bits.take(rows))).sum(axis=0) for rows in self._chunks(len(bits)))
        return sum(sizes, np.zeros(self.shape)).mean(axis=1) / len(bits)

    def _chunks(self, n_rows: int) -> Iterator[slice]:
        step = max(1, _CELLS_AT_ONCE // max(self.shape[0] * self.shape[1], self._cells_per_row()))
        return (slice(first, first + step) for first in range(0, n_rows, step))

    @abstractmethod
    def _cells_per_row(self) -> int:
        """The size of the largest temporary array."""

    @abstractmethod
    def _of(self, bits: AnyBits) -> Floats:
        """The contributions of a few rows."""


class Shapley(Attribution):
    """Exact Shapley values of AND-rules.

    Let a rule's condition on column j hold on the row (x_j = 0 or 1), and on the reference with
    probability q_j. Knowing the columns in S, the rule is worth its weight times the product of x_j
    over S and of q_j over the rest. Column i's Shapley value in that game is

        weight * (x_i - q_i) * integral from 0 to 1 of product over j != i of (q_j + t (x_j - q_j)).

    The integrand is a polynomial, so Gauss-Legendre quadrature gives it exactly. With P(t) the
    product over all j, it is P / (q_i + t (1 - q_i)) if condition i holds and P / (q_i (1 - t)) if
    it fails. So one P serves all of a rule's columns, and its logarithm is a matrix product.
    """

    method = "shapley"
    description = ""

    def __init__(self, model: Model, engine: Engine, frequencies: Floats) -> None:
        super().__init__(model, engine)
        self.conditions, self.clauses = _conditions(model.clauses.literals, self.literal_inputs)
        self.chances = _chances(model.columns, self.conditions, frequencies)
        self.inputs = self.literal_inputs[self.conditions.items[self.conditions.starts[:-1]]]
        self.baseline = model.scores(model.clauses.bias)
        for clauses, parts in self._blocks(1):
            self.baseline = self.baseline + self.chances[parts].prod(axis=1) @ self.weights[clauses]

    def _cells_per_row(self) -> int:
        return len(self.conditions)

    def _of(self, bits: AnyBits) -> Floats:
        n_inputs, n_scores = self.shape
        found = np.zeros((n_inputs * n_scores, len(bits)))
        fails = ~self.engine.clause_outputs(Clauses.without_votes(self.conditions), bits).T.copy()
        for clauses, parts in self._blocks(max(len(bits), _SHORT, n_scores)):
            values = _shapley_values(fails[parts], self.chances[parts]).reshape(-1, len(bits))
            weights = np.repeat(self.weights[clauses], parts.shape[1], axis=0)
            part, score = np.nonzero(weights)
            cells = self.inputs[parts.ravel()[part]] * n_scores + score
            gather = weights[part, score], (cells, part)
            found += sparse.coo_array(gather, shape=(len(found), len(values))) @ values
        return found.T.reshape(len(bits), n_inputs, n_scores)

    def _blocks(self, depth: int) -> Iterator[tuple[NDArray[np.intp], NDArray[np.int32]]]:
        """Some clauses of one length, and their conditions: few enough for `depth` numbers each."""
        lengths = np.diff(self.clauses.starts)
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            step = max(1, _CELLS_AT_ONCE // 4 // (length * depth))
            for clauses in np.split(alike, range(step, len(alike), step)):
                yield clauses, self.clauses.take(clauses).items.reshape(-1, length)


def _shapley_values(fails: NDArray[np.bool_], chances: Floats) -> Floats:
    """Like `fails`, (clauses, conditions, rows), for weights of 1."""
    t, node_weights = _quadrature(_degree(fails, chances) // 2 + 1)
    q = chances[:, :, None]
    if_holds = q + t * (1 - q)
    log_holds, log_q = np.log(if_holds), np.log(q, out=np.full_like(q, _LOG_OF_ZERO), where=q > 0)
    log_all_hold = log_holds.sum(axis=1, keepdims=True)
    log_ratio = np.subtract(log_q + np.log1p(-t), log_holds, out=log_holds)
    product = node_weights * np.exp(
        log_all_hold + fails.transpose(0, 2, 1).astype(float) @ log_ratio
    )
    gains = ((1 - q) / if_holds) @ product.transpose(0, 2, 1)
    return np.where(fails, -(product @ (1 / (1 - t)))[:, None, :], gains)


def _degree(fails: NDArray[np.bool_], chances: Floats) -> int:
    """The integrand's, not counting terms that are too small for a float to tell.

    The factors of the conditions that hold multiply to the mean of t^K, where K of them fail on the
    reference. In a rule that lists thousands of rare words as absent, K is small: by Bernstein's
    inequality it passes the bound below with a chance under 1e-20.
    """
    if (degree := chances.shape[1] - 1) < _SHORT:
        return degree
    mean = (1 - chances).sum(axis=1).max()
    return min(degree, int(fails.sum(axis=1).max() + mean + 10 * mean**0.5 + 32))


@cache
def _quadrature(n_nodes: int) -> tuple[Floats, Floats]:
    nodes, weights = roots_legendre(n_nodes)
    return (nodes + 1) / 2, weights / 2


def _conditions(clauses: RaggedArray, owners: NDArray[np.intp]) -> tuple[RaggedArray, RaggedArray]:
    """The literals of each distinct thing asked of an input column, and what each clause asks."""
    n_literals = len(owners)
    several: dict[tuple[int, ...], int] = {}
    asked = []
    for clause in range(len(clauses)):
        literals = clauses[clause]
        literals = literals[owners[literals].argsort(kind="stable")]
        inputs = owners[literals]
        if (same := inputs[1:] == inputs[:-1]).any():
            ends, listed = (np.flatnonzero(~same) + 1).tolist(), literals.tolist()
            groups = (tuple(listed[a:b]) for a, b in pairwise([0, *ends, len(listed)]))
            numbers = [
                several.setdefault(group, n_literals + len(several)) if group[1:] else group[0]
                for group in groups
            ]
            literals = np.array(numbers, dtype=np.int32)
        asked.append(literals)
    items = np.concatenate([np.zeros(0, dtype=np.int32), *asked])
    used = np.zeros(n_literals + len(several), dtype=bool)
    used[items] = True
    alone = [(literal,) for literal in np.flatnonzero(used[:n_literals]).tolist()]
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    by_clause = RaggedArray.of(list(map(len, asked)), renumbered[items])
    return RaggedArray.joined([*alone, *several]), by_clause


def _chances(columns: Sequence[Column], conditions: RaggedArray, frequencies: Floats) -> Floats:
    """How often each holds on the reference. In a filled cell, words and parts are independent."""
    chances = frequencies[conditions.items[conditions.starts[:-1]]]
    firsts, space = first_bits(columns), cache(lambda: CaseSpace(columns))
    cases_of = cache(lambda at: _case_frequencies(columns[at], frequencies, firsts[at]).tolist())
    blanks = {column.name: at for at, column in enumerate(columns) if column.part == BLANK}
    for condition in np.flatnonzero(np.diff(conditions.starts) > 1).tolist():
        term = space().term(conditions[condition].tolist()) or {}
        if term and (blank := blanks.get(columns[min(term)].name)) is not None:
            chances[condition] = _chance_of_words(term, blank, lambda at: cases_of(at)[1])
            continue
        each = [sum(cases_of(at)[case] for case in cases) for at, cases in term.items()]
        filled = [1 - cases_of(at)[-1] for at in term]
        chances[condition] = math.prod(each) / (math.prod(filled[1:]) or 1) if term else 0
    return chances.clip(0, 1)


def _case_frequencies(column: Column, frequencies: Floats, first_bit: int) -> Floats:
    """Of each of a column's `Cases`, and last of a missing value."""
    n = column.n_value_bits
    true = frequencies[first_bit : first_bit + n]
    # A value's bit and its negation are both false on an empty cell; `is missing` is not.
    filled = frequencies[first_bit + len(frequencies) // 2] + (true[0] if n else 0)
    if column.kind == "category":
        return np.array([*true, filled - true.sum(), 1 - filled])
    return np.array([*-np.diff([filled, *true, 0]), 1 - filled])


def _chance_of_words(term: Term, blank: int, frequency: Callable[[int], float]) -> float:
    """In a text column that can be empty. `frequency` is that of a column's bit."""
    words = {at: 1 in cases for at, cases in term.items() if at != blank}
    empty, may_be = frequency(blank), term.get(blank, {0, 1})
    if_filled = (frequency(at) / (1 - empty or 1) for at in words)
    filled = math.prod(
        q if has else 1 - q for q, has in zip(if_filled, words.values(), strict=True)
    )
    return (0 in may_be) * (1 - empty) * filled + (1 in may_be and not any(words.values())) * empty


class FuzzyAttribution(Attribution):
    """What a clause would vote if all its conditions failed goes to the baseline."""

    method = "held conditions"
    description = "Each vote is shared among the conditions that hold; these are not Shapley values"

    def __init__(self, model: Model, engine: Engine) -> None:
        super().__init__(model, engine)
        self.tolerances = model.clauses.max_outputs
        self.lengths = np.diff(model.clauses.literals.starts)
        self.least = np.maximum(0, self.tolerances - self.lengths)
        self.baseline = model.scores(model.clauses.bias) + self.least @ self.weights
        self.includes = model.clauses.literals.incidence(len(self.literal_inputs), np.int32)
        inputs = RaggedArray.of(np.ones_like(self.literal_inputs), self.literal_inputs)
        self.to_inputs = inputs.incidence(len(model.input_names), np.int32)

    def _cells_per_row(self) -> int:
        return max(self.includes.shape)

    def _of(self, bits: AnyBits) -> Floats:
        clauses, holds = self.model.clauses, bits.literals()
        outputs = self.engine.clause_outputs(clauses, bits)
        n_holding = self.lengths - (self.tolerances - outputs)  # wherever the clause fires
        each = (outputs - self.least) / np.maximum(n_holding, 1)
        found = np.empty((len(bits), *self.shape))
        for score, weights in enumerate(self.weights.T):
            voting = np.flatnonzero(weights)
            offered = (each[:, voting] * weights[voting]) @ self.includes[voting]
            found[:, :, score] = (offered * holds) @ self.to_inputs
        return found


class PatchAttribution(Attribution):
    """A clause that asks only for a position fires on all images or none: it is the baseline's."""

    method = "matching patches"
    description = (
        "Each vote is shared among the pixels that its matching patches test; "
        "these are not Shapley values"
    )

    def __init__(self, model: Model, engine: Engine, patches: Patches) -> None:
        super().__init__(model, engine)
        self.patches, clauses = patches, model.clauses
        includes = clauses.literals.incidence(2 * patches.n_bits, np.int32)
        either_way = includes[:, : patches.n_bits] + includes[:, patches.n_bits :]
        self.tests = either_way[:, patches.n_position_bits :]
        """(clauses, bits of the window)"""
        self.n_tests = self.tests.sum(axis=1)
        blank = Bits.of(np.zeros((1, patches.n_image_bits)))
        constant = self.engine.clause_outputs(clauses, blank)[0]
        constant = constant & (self.n_tests == 0)
        self.baseline = model.scores(clauses.bias) + constant @ self.weights
        image = self.literal_inputs[: patches.n_image_bits].reshape(
            -1, patches.width, patches.planes
        )
        window = patches.window_height, patches.window_width, patches.planes
        self.inputs = sliding_window_view(image, window).ravel()
        """For each bit of the window in each position, the input column that it comes from."""

    def _cells_per_row(self) -> int:
        return max(len(self.weights), 2 * self.patches.n_image_bits)

    def _of(self, bits: AnyBits) -> Floats:
        engine, clauses, patches = self.engine, self.model.clauses, self.patches
        fires = engine.clause_outputs(clauses, bits) & (self.n_tests > 0)
        found = np.zeros((len(bits), *self.shape))
        for row, image in enumerate(bits.literals()[:, : patches.n_image_bits]):
            if not (firing := np.flatnonzero(fires[row])).size:
                continue
            as_rows = Bits.of(patches.literals(image)[:, : patches.n_bits])
            on_rows = Clauses.without_votes(clauses.literals.take(firing))
            matches = engine.clause_outputs(on_rows, as_rows)
            each = self.weights[firing].T / (matches.sum(axis=0) * self.n_tests[firing])
            matched, tests = sparse.csr_array(matches), self.tests[firing].toarray()
            for score, values in enumerate(each):
                earned = matched @ (tests * values[:, None])
                found[row, :, score] = np.bincount(self.inputs, earned.ravel(), self.shape[0])
        return found
