"""Signals that know their range and depth, and how Verilog spells numbers and comments."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

LEVELS_PER_STAGE = 2
"""With one, the first sums of a tree, a gate or two each, would take most of the flip-flops."""
_LINE = 100
_LONGEST_COMMENT = 400
"""Some lexers have a fixed buffer for a line."""
_ACTIVE = re.compile(
    r"[`\\]|(?<=[/(])\*|(?<=[/*])/|(?<=\*)\)"
    r"|s(?=ynthesis|ynopsys)|p(?=ragma|arallel_case)|t(?=ranslate_o)|f(?=ull_case)|v(?=erilator)",
    re.IGNORECASE | re.ASCII,
)
"""One character of each directive, comment mark, attribute mark and word of a pragma."""


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    high: int
    """No input makes it exceed this, read without a sign."""
    level: int = 0
    """The most clauses, adders, comparators and selectors on a path from the input."""
    is_constant: bool = False

    @classmethod
    def constant(cls, value: int, width: int) -> "Signal":
        return cls(number(value, width), 2**width - 1, is_constant=True)

    @property
    def width(self) -> int:
        return max(1, self.high.bit_length())


@dataclass(frozen=True)
class _Node:
    expression: str
    operands: Sequence[Signal]
    is_register: bool


class Netlist:
    """Equal expressions are built once. In a pipeline, early operands wait in registers."""

    def __init__(self, *, pipelined: bool) -> None:
        self._pipelined = pipelined
        self._nodes: dict[Signal, _Node] = {}
        self._built: dict[tuple[str, int], Signal] = {}
        self._counts: Counter[str] = Counter()

    def logic(self, kind: str, high: int, template: str, *operands: Signal) -> Signal:
        """One more level. `template` is for `str.format`, and `kind` begins the name."""
        return self._combined(kind, high, template, operands, 1)

    def wiring(self, kind: str, high: int, template: str, *operands: Signal) -> Signal:
        """For what is too slight to count as a level."""
        return self._combined(kind, high, template, operands, 0)

    def latency(self, outputs: Iterable[Signal]) -> int:
        """The clocks after which all of these are in registers."""
        deepest = max(1, *(signal.level for signal in outputs))
        return -(-deepest // LEVELS_PER_STAGE) if self._pipelined else 0

    def delayed(self, signal: Signal, stage: int) -> Signal:
        """The same value, so many clocks after its row came in."""
        while not signal.is_constant and self._stage(signal.level) < stage:
            level = (self._stage(signal.level) + 1) * LEVELS_PER_STAGE
            node = _Node(signal.name, [signal], is_register=True)
            signal = self._add("held", signal.high, level, node)
        return signal

    def lines(self, outputs: Iterable[Signal]) -> Iterator[str]:
        """What the outputs depend on, each signal before its readers."""
        needed = set(outputs)
        for signal in reversed(self._nodes):
            if signal in needed:
                needed.update(self._nodes[signal].operands)
        for signal, node in self._nodes.items():
            if signal not in needed:
                continue
            declared = f"{vector(signal.width) if signal.width > 1 else ''} {signal.name}".strip()
            if node.is_register:
                yield f"  reg {declared};"
                yield statement(f"always @(posedge clk) {signal.name} <= {node.expression};")
            else:
                yield statement(f"wire {declared} = {node.expression};")

    def _stage(self, level: int) -> int:
        return level // LEVELS_PER_STAGE if self._pipelined else 0

    def _combined(
        self, kind: str, high: int, template: str, operands: Sequence[Signal], levels: int
    ) -> Signal:
        ready = max(operand.level for operand in operands)
        operands = [self.delayed(operand, self._stage(ready)) for operand in operands]
        expression = template.format(*(operand.name for operand in operands))
        ends_stage = self._stage(ready + levels) > self._stage(ready)
        return self._add(kind, high, ready + levels, _Node(expression, operands, ends_stage))

    def _add(self, kind: str, high: int, level: int, node: _Node) -> Signal:
        if (key := (node.expression, high)) not in self._built:
            self._built[key] = signal = Signal(f"{kind}_{self._counts[kind]}", high, level)
            self._nodes[signal] = node
            self._counts[kind] += 1
        return self._built[key]


def widened(place: int, signal: Signal, width: int) -> str:
    """The template of an operand, with zeros in front up to `width`."""
    spare = width - signal.width
    return f"{{{{{spare}'d0, {{{place}}}}}}}" if spare else f"{{{place}}}"


def number(value: int, width: int) -> str:
    """The low bits of the value, in two's complement."""
    return f"{width}'d{value % 2**width}"


def signed_number(value: int, width: int) -> str:
    return f"{'-' * (value < 0)}{width}'sd{abs(value)}"


def vector(width: int) -> str:
    return f"[{width - 1}:0]"


def statement(text: str) -> str:
    if len(text) <= _LINE - 2:
        return f"  {text}"
    return textwrap.fill(
        text, _LINE, initial_indent="  ", subsequent_indent="    ", break_long_words=False
    )


def paragraph(text: str) -> list[str]:
    """A comment in our own words."""
    return [f"// {line}" for line in textwrap.wrap(text, _LINE - 3, break_on_hyphens=False)]


def entry(key: str, users_text: object) -> list[str]:
    """A line of a table in a comment. The text never begins one, where tools look for pragmas."""
    text = str(users_text)
    starts = range(0, len(text) or 1, _LONGEST_COMMENT)
    return [
        f"//   {'...' if at else key:<19} {_inert(text[at : at + _LONGEST_COMMENT])}".rstrip()
        for at in starts
    ]


def _inert(text: str) -> str:
    """What a tool could act on, or a reader could not see, becomes an escape as in Python."""
    text = _ACTIVE.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
