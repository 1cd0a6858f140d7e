"""A model as a synthesizable Verilog-2005 module: its name, its opening comment and its text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import BOOLEAN
from tsetlinkit._export.ensemble import Ensemble, prediction_notes
from tsetlinkit._export.verilog.bench import BenchRows, bench_lines
from tsetlinkit._export.verilog.circuit import Design, InputPorts, design_of
from tsetlinkit._export.verilog.netlist import entry, paragraph, statement, vector
from tsetlinkit._model.columns import Column, number_text
from tsetlinkit._model.conditions import Vocabulary

MEETS = {
    *("identity link", "log link", "logit link", "softmax link"),
    *("cut-off", "multilabel", "clipped sums"),
    *("numbers", "categories", "dates", "free text", "images", "adaptive pixels"),
    *("fuzzy clauses", "filled cells", "lines"),
}
_LONGEST = 100
_IDENTIFIER = re.compile(rf"[A-Za-z_][A-Za-z0-9_]{{0,{_LONGEST - 1}}}")
_VERILOG = """
always and assign automatic begin buf bufif0 bufif1 case casex casez cell cmos config deassign
default defparam design disable edge else end endcase endconfig endfunction endgenerate endmodule
endprimitive endspecify endtable endtask event for force forever fork function generate genvar
highz0 highz1 if ifnone incdir include initial inout input instance integer join large liblist
library localparam macromodule medium module nand negedge nmos nor noshowcancelled not notif0 notif1
or output parameter pmos posedge primitive pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1
scalared showcancelled signed small specify specparam strong0 strong1 supply0 supply1 table task
time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg unsigned use uwire vectored wait wand
weak0 weak1 while wire wor xnor xor
"""
_SYSTEM_VERILOG = """
accept_on alias always_comb always_ff always_latch assert assume before bind bins binsof bit break
byte chandle checker class clocking const constraint context continue cover covergroup coverpoint
cross dist do endchecker endclass endclocking endgroup endinterface endpackage endprogram
endproperty endsequence enum eventually expect export extends extern final first_match foreach
forkjoin global iff ignore_bins illegal_bins implements implies import inside int interconnect
interface intersect join_any join_none let local logic longint matches modport nettype new nexttime
null package packed priority program property protected pure rand randc randcase randsequence ref
reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with sequence shortint
shortreal soft solve static string strong struct super sync_accept_on sync_reject_on tagged this
throughout timeprecision timeunit type typedef union unique unique0 until until_with untyped var
virtual void wait_order weak wildcard with within
"""
_TOOLS = "bool wone wreal mailbox process semaphore std"
"""Icarus and Verilator reserve these too."""
KEYWORDS = frozenset(f"{_VERILOG} {_SYSTEM_VERILOG} {_TOOLS}".split())
_OWN = re.compile(
    r"bits|unknown|scores|class_index|labels|value|clk|reset|in_valid|out_valid|valid|unused|LATENCY"
    r"|(is|not|clause|steps|matches|vote|sum|score|label|index|clipped|later_wins|best|held)_[0-9]+"
)
"""Verilator refuses a module that has the name of one of its signals."""


def files(
    ensemble: Ensemble,
    path: Path,
    *,
    name: str | None = None,
    pipelined: bool = False,
    missing: bool = False,
    rows: BenchRows | None = None,
) -> dict[Path, bytes]:
    BOOLEAN.check("pipelined", pipelined)
    BOOLEAN.check("missing", missing)
    inputs = InputPorts(ensemble.models[0], missing=missing)
    design = design_of(_module_name(name, path.stem), inputs, pipelined=pipelined)
    written = {path: _text([*_header(design, ensemble.title), "", *_module(design)])}
    if rows is not None:
        written[path.with_name(f"{path.stem}_tb{path.suffix}")] = _text(bench_lines(design, rows))
    return written


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _module_name(given: object, file_stem: str) -> str:
    """The name that was given, or else the nearest legal one to the file's."""
    if given is None:
        name = re.sub(r"[^A-Za-z0-9_]+", "_", file_stem)[: _LONGEST - 10]
        return name if _IDENTIFIER.fullmatch(name) and not _is_taken(name) else f"model_{name}"
    if not isinstance(given, str) or not _IDENTIFIER.fullmatch(given):
        raise InputError(
            f"name must be up to {_LONGEST} ASCII letters, digits and underscores that do not "
            f"begin with a digit, not {given!r}."
        )
    if _is_taken(given):
        what = "a keyword of Verilog or SystemVerilog" if given in KEYWORDS else "a signal's name"
        raise InputError(f"name={given!r} is {what}. Choose another, such as '{given}_model'.")
    return given


def _is_taken(name: str) -> bool:
    return name in KEYWORDS or bool(_OWN.fullmatch(name))


def _header(design: Design, estimator: str) -> Iterator[str]:
    """The comment at the top of the module: all that is needed to wire it."""
    yield from paragraph(f"{design.name}: a {estimator} in Verilog-2005, written by tsetlinkit.")
    for section in _timing(design), _outputs(design), _unknown(design.inputs), _bits(design.inputs):
        if lines := list(section):
            yield from ["//", *lines]


def _timing(design: Design) -> Iterator[str]:
    if not design.latency:
        yield from paragraph("Combinational: the outputs follow the inputs, without a clock.")
        return
    yield from paragraph(
        f"Pipelined, with LATENCY = {design.latency}. Each rising edge of clk takes a row. A row "
        f"that is on the inputs in cycle n has its results on the outputs in cycle n + "
        f"{design.latency}, where out_valid repeats its in_valid. reset is synchronous and active "
        "high: one edge clears out_valid for every row under way. While out_valid is low, the "
        "other outputs mean nothing."
    )


def _outputs(design: Design) -> Iterator[str]:
    model, task, width = design.inputs.model, design.inputs.model.task, design.score_width
    low, high = min(one.low for one in design.scores), max(one.high for one in design.scores)
    kind = f"a sum of votes in two's complement, from {low} to {high}"
    if len(design.scores) == 1:
        yield from paragraph(f"scores is {kind}.")
    else:
        owner = "label" if task.is_multilabel else "class"
        yield from paragraph(f"scores[{width} * i +: {width}] is for {owner} i: {kind}.")
    if task.is_regression:
        clipped = f", clipped to the range from 0 to {model.vote_limit}" * bool(model.vote_limit)
        yield from paragraph(f"value is the score{clipped}, also in two's complement.")
        # The module ends at the sum, so the link is only written here.
        formula = f"{number_text(model.score_offset)} + {number_text(model.score_scale)} * value"
        yield from entry("prediction", f"exp({formula})" if task.link == "log" else formula)
    else:
        if task.is_multilabel:
            rule = "labels[i] is 1 if the score of label i is 0 or more."
        elif len(design.scores) == 1:
            rule = f"class_index is 1 if the score is above {model.cut}."
        else:
            rule = "class_index is the class with the highest score. The lowest index wins a tie."
        yield from paragraph(rule)
        for index, label in enumerate(task.classes.tolist()):
            yield from entry(f"labels[{index}]" if task.is_multilabel else f"class {index}", label)
    if task.name:
        yield from entry("target", task.name)
    for heading, note in prediction_notes(task):
        yield from entry(heading, note)


def _unknown(inputs: InputPorts) -> Iterator[str]:
    has_fills = any(column.fill is not None for column in inputs.model.columns)
    if inputs.has_unknown:
        others = "every other condition on the cell is false and so is its negation"
        if has_fills:
            others = 'the other conditions on the cell hold only if they say "or empty"'
        if has_fills and any(column.kind == "nonzero" for column in inputs.model.columns):
            others += ', a condition with "!= 0" is false and so is its negation'
        yield from paragraph(
            f'Set a line of unknown if its cell is empty. Then "is missing" holds, {others}, and '
            "its bits are ignored. Free text that lacks every word when it is empty is read from "
            "its bits alone."
        )
        for line, name in enumerate(inputs.cell_names):
            yield from entry(f"unknown[{line}]", name)
    elif not inputs.model.image:
        rule = "Every cell must be filled: no value of bits stands for an empty one."
        if has_fills:
            rule = 'For an empty cell, set those of its bits that say "or empty".'
        yield from paragraph(
            f"{rule} Training saw none. For an input that marks them, export with missing=True "
            "(--missing)."
        )


def _bits(inputs: InputPorts) -> Iterator[str]:
    order = (
        "The booleanizer has too many bits for a port, so only those that are read have a line."
        if inputs.is_narrowed
        else "The order is that of the booleanizer's transform. Tie an (unused) line to 0."
    )
    yield from paragraph(f"A line of bits is 1 if its condition holds. {order}")
    if (image := inputs.model.image) and image.is_adaptive:
        yield from paragraph(
            "Here a pixel is true if it exceeds the mean of its neighbourhood less a margin. The "
            "mean is Gaussian, with a radius of 5 and a deviation of 2, and repeats the edge."
        )
        for at, channel in enumerate(image.channels):
            yield from entry(f"margin {at}", number_text(channel.margin or 0))
    if inputs.model.lines:
        yield from paragraph(
            "A straight line takes its number x as whole steps, in binary from digit 0 up. In "
            "doubles, they are floor((min(max(x, low), high) - low) / step + 0.5 + 2^-20), where "
            "the last two terms are one constant."
        )
    for line, bit in enumerate(inputs.bits.tolist()):
        key = f"bits[{line}]" if inputs.is_used[line] else f"bits[{line}] (unused)"
        column, position = inputs.source(bit)
        by_fill = column.fill is not None and position < column.n_value_bits
        or_empty = ", or empty" * bool(by_fill and inputs.if_empty(bit))
        yield from entry(key, _meaning(inputs, bit) + or_empty)


def _meaning(inputs: InputPorts, bit: int) -> str:
    column, position = inputs.source(bit)
    text = str(_vocabulary(column).separate_conditions([position])[0])
    if position == column.n_value_bits:
        return text
    if column.kind == "number" and column.precision < 64 and not column.asks_sign:
        return f"{text}, both rounded to float{column.precision}"
    if column.line and not position:
        return f"at least one step, {text}"
    if column.kind == "nonzero":
        return f"{text} != 0"
    is_adaptive = inputs.model.image and inputs.model.image.is_adaptive
    return f"{text} > 0" if column.kind == "flag" and not is_adaptive else text


@lru_cache(maxsize=1)
def _vocabulary(column: Column) -> Vocabulary:
    """Column by column, as a sparse matrix may have millions that get no line."""
    return Vocabulary([column])


def _module(design: Design) -> Iterator[str]:
    ports = [f"input wire {vector(width)} {port}" for port, width in design.inputs.ports.items()]
    if design.latency:
        controls = (f"input wire {port}" for port in ("clk", "reset", "in_valid"))
        ports = [*controls, *ports, "output wire out_valid"]
    for port, width in design.output_widths.items():
        is_signed = port == "value" or (port == "scores" and len(design.scores) == 1)
        ports.append(f"output wire {'signed ' * is_signed}{vector(width)} {port}")
    yield f"module {design.name} ("
    yield ",\n".join(f"  {port}" for port in ports)
    yield ");"
    if design.latency:
        yield from _valid_chain(design.latency)
    yield "  // This drives nothing. It tells a linter that lines are left unread on purpose."
    yield f"  wire unused = &{{1'b0, {', '.join(design.inputs.ports)}}};"
    yield ""
    yield from design.netlist.lines(one for fields in design.outputs.values() for one in fields)
    yield ""
    for port, fields in design.outputs.items():
        names = ", ".join(field.name for field in reversed(fields))
        yield statement(f"assign {port} = {f'{{{names}}}' if len(fields) > 1 else names};")
    yield "endmodule"


def _valid_chain(latency: int) -> Iterator[str]:
    """Only these registers are reset, so that the others need no wire for it."""
    shifted = "{valid[LATENCY-2:0], in_valid}" if latency > 1 else "in_valid"
    yield f"  localparam LATENCY = {latency};"
    yield "  reg [LATENCY-1:0] valid;"
    yield f"  always @(posedge clk) valid <= reset ? {{LATENCY{{1'b0}}}} : {shifted};"
    yield "  assign out_valid = valid[LATENCY-1];"
    yield ""
