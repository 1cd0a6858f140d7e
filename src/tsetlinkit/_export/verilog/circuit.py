"""The circuit of a model: input ports, clauses, scores and the decision.

Every term of a score is made unsigned, so a tree's width is that of its maximum. A vote w < 0 on a
value v from 0 to h is w * h + |w| * (h - v). The constants of all such votes join the bias, which
is added last.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._base.errors import InputError, listed
from tsetlinkit._export.cases import if_empty, unknown_if_empty
from tsetlinkit._export.ensemble import clause_votes, for_filled_cells, line_rules, read_bits
from tsetlinkit._export.verilog.netlist import Netlist, Signal, number, signed_number, widened
from tsetlinkit._model.columns import Column, first_bits
from tsetlinkit._model.model import Model

WIDEST_PORT = 1 << 16
"""The standard lets a tool refuse a wider vector."""


class InputPorts:
    """`bits` is the booleanizer's row. `unknown` has a line for each cell, set if it is empty.

    A bit `is missing` is taken from `unknown`, so that the two cannot disagree.
    """

    def __init__(self, model: Model, *, missing: bool) -> None:
        if missing and model.image:
            raise InputError(
                "An image or a signal has no empty cells. Leave the option missing out."
            )
        columns = model.columns
        self.has_unknown = missing or any(column.had_missing for column in columns)
        self.model = model = model if self.has_unknown else for_filled_cells(model)
        firsts = np.array(first_bits(columns))
        self._n_bits, self._firsts = int(firsts[-1]), firsts
        self._column_of = np.repeat(np.arange(len(columns)), np.diff(firsts))
        self._is_missing_bit = np.zeros(self._n_bits, dtype=bool)
        self._is_missing_bit[firsts[1:][[column.has_missing for column in columns]] - 1] = True
        self._read = np.flatnonzero(read_bits(model))

        self._names = model.input_names
        cells = {name: at for at, name in enumerate(self._names)}
        self._unknown = unknown_if_empty(columns)
        self._cell_of = np.array([cells[column.name] for column in columns])[self._column_of]
        self.is_narrowed = max(self._n_bits, len(cells)) > WIDEST_PORT
        self.bits: NDArray[np.intp] = np.arange(self._n_bits)
        """Which of the booleanizer's bits each line of `bits` is."""
        self._cells = np.arange(len(cells))
        if self.is_narrowed:
            self.bits = self._read if len(self._read) else self.bits[:1]
            self._cells = np.unique(self._cell_of[self.bits])
        if len(self.bits) > WIDEST_PORT:
            raise InputError(
                f"The model reads {len(self.bits):,} bits, and a port of Verilog can have "
                f"{WIDEST_PORT:,}. Train on fewer columns, or with a lower max_literals."
            )

    @property
    def ports(self) -> dict[str, int]:
        """Their widths."""
        unknown = {"unknown": len(self._cells)} if self.has_unknown else {}
        return {"bits": len(self.bits)} | unknown

    @property
    def cell_names(self) -> list[str]:
        """Of the lines of `unknown`."""
        return [self._names[cell] for cell in self._cells.tolist()]

    @cached_property
    def is_used(self) -> NDArray[np.bool_]:
        """For each line of `bits`."""
        return np.isin(self.bits, self._read) & ~self._is_missing_bit[self.bits]

    def source(self, bit: int) -> tuple[Column, int]:
        """The column of one of the booleanizer's bits, and its position among that column's."""
        at = self._column_of[bit]
        return self.model.columns[at], int(bit - self._firsts[at])

    def if_empty(self, bit: int) -> bool | None:
        """One of the booleanizer's bits on an empty cell. None if it and its negation both fail."""
        column, position = self.source(bit)
        return if_empty(column, position, is_unknown=column.name in self._unknown)

    def literal(self, netlist: Netlist, literal: int) -> Signal:
        negated, bit = divmod(literal, self._n_bits)
        line = Signal(f"bits[{np.searchsorted(self.bits, bit)}]", 1)
        kind, template = ("not", "~{0}") if negated else ("is", "{0}")
        column, _ = self.source(bit)
        if not self.has_unknown or (column.kind == "word" and column.name not in self._unknown):
            return netlist.wiring(kind, 1, template, line) if negated else line
        empty = Signal(f"unknown[{np.searchsorted(self._cells, self._cell_of[bit])}]", 1)
        if self._is_missing_bit[bit]:
            return netlist.wiring(kind, 1, template, empty)
        holds = self.if_empty(bit) is (not negated)
        return netlist.wiring(kind, 1, template + (" | {1}" if holds else " & ~{1}"), line, empty)

    def values(self, rows: AnyBits) -> dict[str, NDArray[np.bool_]]:
        """What each port carries for these rows, (rows, lines)."""
        true, false = np.hsplit(rows.literals(), 2)
        empty_bits = np.where(self._is_missing_bit, true, ~(true | false))
        empty = np.zeros((len(rows), len(self._names)), dtype=bool)
        at_rows, at_bits = np.nonzero(empty_bits)
        empty[at_rows, self._cell_of[at_bits]] = True
        if self.has_unknown:
            return {"bits": true[:, self.bits], "unknown": empty[:, self._cells]}
        read = np.unique(self._cell_of[self._read])
        if unfilled := [self._names[cell] for cell in read[empty[:, read].any(axis=0)].tolist()]:
            raise InputError(
                f"The rows have empty cells in {listed(unfilled)}, but training saw none, so the "
                "module has no input for them. Pass missing=True (--missing), or leave such rows "
                "out."
            )
        return {"bits": true[:, self.bits]}


@dataclass(frozen=True)
class Score:
    signal: Signal
    """In two's complement. All scores of a model have one width."""
    low: int
    high: int


@dataclass(frozen=True)
class Design:
    name: str
    inputs: InputPorts
    netlist: Netlist
    scores: list[Score]
    outputs: dict[str, list[Signal]]
    """The fields of each output port, the lowest first."""
    latency: int
    """In clocks. It is 0 without a pipeline."""

    @property
    def score_width(self) -> int:
        return self.scores[0].signal.width

    @property
    def output_widths(self) -> dict[str, int]:
        return {port: sum(one.width for one in fields) for port, fields in self.outputs.items()}


def design_of(name: str, inputs: InputPorts, *, pipelined: bool) -> Design:
    netlist = Netlist(pipelined=pipelined)
    scores = _scores(netlist, inputs.model, cache(partial(inputs.literal, netlist)))
    if (width := len(scores) * scores[0].signal.width) > WIDEST_PORT:
        raise InputError(
            f"The scores take {width:,} bits, and a port of Verilog can have {WIDEST_PORT:,}. "
            "Train with fewer classes."
        )
    port, decision = _decision(netlist, inputs.model, scores)
    outputs = {"scores": [score.signal for score in scores], port: decision}
    latency = netlist.latency(signal for fields in outputs.values() for signal in fields)
    together = {
        port: [netlist.delayed(signal, latency) for signal in fields]
        for port, fields in outputs.items()
    }
    return Design(name, inputs, netlist, scores, together, latency)


def _scores(netlist: Netlist, model: Model, literal: Callable[[int], Signal]) -> list[Score]:
    clauses, lines = model.rule_clauses, {rule.clause: rule for rule in line_rules(model)}
    lows: list[int] = clauses.bias.tolist()
    terms: list[list[Signal]] = [[] for _ in lows]
    for at, tolerance in enumerate(clauses.max_outputs.tolist()):
        if rule := lines.get(at):
            digits = range(rule.first_digit, rule.first_digit + rule.line.n_digits)
            clause, certain = _steps(netlist, list(map(literal, digits))), 0
        else:
            literals = sorted(clauses.literals[at].tolist())
            # A fuzzy clause with fewer literals than its tolerance cannot lose all of it.
            at_stake = min(len(literals), tolerance)
            clause = _clause(netlist, list(map(literal, literals)), at_stake)
            certain = tolerance - at_stake
        for output, weight in clause_votes(clauses, at):
            lows[output] += weight * certain + min(weight, 0) * clause.high
            terms[output].append(_term(netlist, clause, weight))
    highs = [low + sum(term.high for term in own) for low, own in zip(lows, terms, strict=True)]
    width = 1 + max(~min(0, *lows), *highs, 1).bit_length()
    return [
        Score(_signed(netlist, own, low, width), low, high)
        for own, low, high in zip(terms, lows, highs, strict=True)
    ]


def _clause(netlist: Netlist, literals: Sequence[Signal], at_stake: int) -> Signal:
    """`at_stake` less the number of false literals, and at least 0."""
    if at_stake == 1:
        # A reduction becomes a tree of gates, where `a & b & c` becomes a chain.
        places = ", ".join(f"{{{place}}}" for place in range(len(literals)))
        return netlist.logic("clause", 1, "&{{" + places + "}}", *literals)
    matches = _tree(netlist, "matches", literals)
    if not (floor := len(literals) - at_stake):
        return matches
    width = at_stake.bit_length()
    excess = f"{{0}}[{width - 1}:0] - {number(floor, width)}"  # it fits, so low bits are enough
    template = f"{{0}} > {number(floor, matches.width)} ? {excess} : {number(0, width)}"
    return netlist.logic("clause", at_stake, template, matches)


def _steps(netlist: Netlist, digits: Sequence[Signal]) -> Signal:
    """Of a line, from its lowest digit on."""
    places = ", ".join(f"{{{place}}}" for place in reversed(range(len(digits))))
    return netlist.wiring("steps", 2 ** len(digits) - 1, "{{" + places + "}}", *digits)


def _term(netlist: Netlist, clause: Signal, weight: int) -> Signal:
    high = abs(weight) * clause.high
    width = high.bit_length()
    size, zero = number(abs(weight), width), number(0, width)
    if weight == 1:
        return clause
    if clause.high == 1:
        fired, silent = (size, zero) if weight > 0 else (zero, size)
        return netlist.wiring("vote", high, f"{{0}} ? {fired} : {silent}", clause)
    value = widened(0, clause, width)
    if weight < 0:
        value = f"({number(clause.high, width)} - {value})"
    return netlist.logic("vote", high, value if weight == -1 else f"{size} * {value}", clause)


def _tree(netlist: Netlist, kind: str, terms: Sequence[Signal]) -> Signal:
    """A balanced sum. Terms of like depth and size meet first, which keeps adders narrow."""
    while len(terms) > 1:
        terms = sorted(terms, key=lambda term: (term.level, term.high))
        sums = []
        for left, right in zip(terms[::2], terms[1::2], strict=False):
            high = left.high + right.high
            width = high.bit_length()
            template = f"{widened(0, left, width)} + {widened(1, right, width)}"
            sums.append(netlist.logic(kind, high, template, left, right))
        terms = [*sums, *terms[2 * len(sums) :]]
    return terms[0]


def _signed(netlist: Netlist, terms: Sequence[Signal], low: int, width: int) -> Signal:
    if not terms:
        return Signal.constant(low, width)
    total = _tree(netlist, "sum", terms)
    template = f"{widened(0, total, width)} {'-' if low < 0 else '+'} {number(abs(low), width)}"
    return netlist.logic("score", 2**width - 1, template, total)


def _decision(netlist: Netlist, model: Model, scores: Sequence[Score]) -> tuple[str, list[Signal]]:
    """`Task.predict` as logic: the name of its port, and the fields, the lowest first."""
    signals = [score.signal for score in scores]
    zero = signed_number(0, signals[0].width)
    if model.task.is_regression:
        return "value", [_clipped(netlist, scores[0], model.vote_limit)]
    if model.task.is_multilabel:
        template = f"$signed({{0}}) >= {zero}"
        return "labels", [netlist.wiring("label", 1, template, one) for one in signals]
    if len(signals) == 1:
        return "class_index", [_exceeds(netlist, scores[0], model.cut)]
    return "class_index", [_arg_max(netlist, signals)]


def _exceeds(netlist: Netlist, score: Score, cut: int) -> Signal:
    if not score.low <= cut < score.high:  # the cut might not fit in the width
        return Signal.constant(int(cut < score.low), 1)
    template = f"$signed({{0}}) > {signed_number(cut, score.signal.width)}"
    return netlist.logic("index", 1, template, score.signal)


def _clipped(netlist: Netlist, score: Score, limit: int | None) -> Signal:
    if limit is None:
        return score.signal
    width, template = score.signal.width, "{0}"
    if score.high > limit:  # otherwise the limit might not fit in the width
        top = signed_number(limit, width)
        template = f"$signed({{0}}) > {top} ? {top} : {template}"
    zero = signed_number(0, width)
    template = f"$signed({{0}}) < {zero} ? {zero} : {template}"
    return netlist.logic("clipped", score.signal.high, template, score.signal)


def _arg_max(netlist: Netlist, scores: Sequence[Signal]) -> Signal:
    """A knockout between neighbours. The later must be greater, so the first class wins a tie."""
    width = (len(scores) - 1).bit_length()
    field = [(score, Signal.constant(index, width)) for index, score in enumerate(scores)]
    while len(field) > 1:
        winners = []
        for (early, early_index), (late, late_index) in zip(field[::2], field[1::2], strict=False):
            wins = netlist.logic("later_wins", 1, "$signed({1}) > $signed({0})", early, late)
            choice = "{0} ? {2} : {1}"
            best = netlist.logic("best", early.high, choice, wins, early, late)
            index = netlist.logic("index", early_index.high, choice, wins, early_index, late_index)
            winners.append((best, index))
        field = [*winners, *field[2 * len(winners) :]]
    return field[0][1]
