"""From literals to scores. Every term is made unsigned, so a tree's width is that of its maximum.

A vote w < 0 on a value v from 0 to h is w * h + |w| * (h - v). The constants of all such votes join
the bias, which is added last.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tsetlinkit._export.verilog.netlist import Netlist, Signal, widened
from tsetlinkit._export.verilog.text import number
from tsetlinkit._model.clauses import Clauses


@dataclass(frozen=True)
class Score:
    signal: Signal
    """In two's complement. All scores of a model have one width."""
    low: int
    high: int


def scores_of(netlist: Netlist, voter: Clauses, literal: Callable[[int], Signal]) -> list[Score]:
    tolerance = voter.matching.tolerance
    lows: list[int] = voter.bias.tolist()
    terms: list[list[Signal]] = [[] for _ in lows]
    for at in range(len(voter.literals)):
        literals = sorted(voter.literals[at].tolist())
        # A fuzzy clause with fewer literals than its tolerance cannot lose all of it.
        at_stake = min(len(literals), tolerance or 1)
        certain = tolerance - at_stake if tolerance else 0
        clause = _clause(netlist, list(map(literal, literals)), at_stake)
        weights = voter.weights[voter.outputs.span(at)].tolist()
        for output, weight in zip(voter.outputs[at].tolist(), weights, strict=True):
            lows[output] += weight * certain + min(weight, 0) * at_stake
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
