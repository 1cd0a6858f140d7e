"""The text of the module."""

from collections.abc import Iterator

from tsetlinkit._export.verilog.design import Design
from tsetlinkit._export.verilog.text import statement, vector


def module(design: Design) -> Iterator[str]:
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
