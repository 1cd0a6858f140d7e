"""The self-checking test bench. It reaches the module only through its ports."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsetlinkit._base.bits import AnyBits
from tsetlinkit._booleanize.inputs import row_chunks
from tsetlinkit._export.verilog.circuit import Design
from tsetlinkit._export.verilog.netlist import paragraph, statement, vector

Lines = NDArray[np.bool_]
"""(rows, the lines of a port from the lowest)"""
_LONGEST_NUMBER = 256
"""In bits. Lexers limit the length of a word."""
_CHECK = """\
  task check(input integer at);
    begin
      if (scores !== expected_scores[at] || {port} !== expected_{port}[at]) begin
        if (failures < SHOWN) begin
          for (i = 0; i < {n_scores}; i = i + 1)
            if (scores[{width}*i +: {width}] !== expected_scores[at][{width}*i +: {width}])
              $display("row %0d: score %0d is %0d, expected %0d", at, i,
                $signed(scores[{width}*i +: {width}]),
                $signed(expected_scores[at][{width}*i +: {width}]));
          if ({port} !== expected_{port}[at])
            $display("row %0d: {port} is {style}, expected {style}", at,
              {cast}({port}), {cast}(expected_{port}[at]));
        end
        failures = failures + 1;
      end
    end
  endtask
"""
_COMBINATIONAL = """\
  task run;
    for (row = 0; row < ROWS; row = row + 1) begin
      apply(row);
      #10 check(row);
    end
  endtask
"""
_PIPELINED = """\
  // The row that each stage should hold, or -1.
  integer under_way [1:LATENCY];
  integer stage;

  // One clock, with a row or -1. The outputs are read once the next inputs have settled.
  task cycle(input integer at, input with_reset, input checked);
    begin
      reset = with_reset;
      in_valid = at >= 0;
      apply(at >= 0 ? at : 0);
      #5;
      if (checked && out_valid !== (under_way[LATENCY] >= 0)) begin
        if (failures < SHOWN) $display("time %0d: out_valid is %b", $time, out_valid);
        failures = failures + 1;
      end else if (checked && out_valid) check(under_way[LATENCY]);
      clk = 1;
      for (stage = LATENCY; stage > 1; stage = stage - 1)
        under_way[stage] = with_reset ? -1 : under_way[stage - 1];
      under_way[1] = with_reset ? -1 : at;
      #5 clk = 0;
    end
  endtask

  task run;
    begin
      clk = 0;
      cycle(-1, 1, 0);
      // A reset must empty a full pipeline.
      repeat (LATENCY) cycle(0, 0, 1);
      cycle(0, 1, 1);
      // Rows back to back, with a pause now and then.
      for (row = 0; row < ROWS; row = row + 1) begin
        cycle(row, 0, 1);
        if (row % 7 == 3) cycle(-1, 0, 1);
      end
      repeat (LATENCY + 1) cycle(-1, 0, 1);
    end
  endtask
"""
_VERDICT = """\
    run;
    if (failures == 0) begin
      $display("PASS: %0d rows", ROWS);
      $finish;
    end else begin
      $display("FAIL: %0d mismatches in %0d rows", failures, ROWS);
      // Verilog-2005 has no exit status, and vvp -n would end well after $stop.
`ifdef __ICARUS__
      $fatal(1);
`else
      $stop;
`endif
    end
  end
endmodule"""


class BenchRows(NamedTuple):
    """The user's rows, and the sums that the Python engine gives for them."""

    bits: AnyBits
    sums: NDArray[np.int64]


def bench_lines(design: Design, rows: BenchRows) -> Iterator[str]:
    vectors = _vectors(design, rows)
    inputs, outputs = design.inputs.ports, design.output_widths
    memories = {port: f"{'given' if port in inputs else 'expected'}_{port}" for port in vectors}
    controls = ["clk", "reset", "in_valid", "out_valid"] if design.latency else []
    yield from paragraph(
        f"A test bench for {design.name}, written by tsetlinkit. It compares the outputs with "
        "Python's and prints PASS, or the first mismatches and FAIL. Rows count from 0."
    )
    yield f"module {design.name}_tb;"
    yield f"  localparam ROWS = {len(vectors['bits'])};"
    yield "  localparam SHOWN = 10;"
    if design.latency:
        yield f"  localparam LATENCY = {design.latency};"
        yield "  reg clk, reset, in_valid;"
        yield "  wire out_valid;"
    for port, width in (inputs | outputs).items():
        yield f"  {'reg' if port in inputs else 'wire'} {vector(width)} {port};"
        yield f"  reg {vector(width)} {memories[port]} [0:ROWS-1];"
    yield "  integer failures, row, i;\n"
    connections = ", ".join(f".{port}({port})" for port in (*controls, *vectors))
    yield statement(f"{design.name} tested ({connections});") + "\n"
    yield "  task apply(input integer at);\n    begin"
    yield from (f"      {port} = given_{port}[at];" for port in inputs)
    yield "    end\n  endtask\n"
    yield _check(design)
    yield _PIPELINED if design.latency else _COMBINATIONAL
    yield "  initial begin"
    for row in range(len(vectors["bits"])):
        for port, lines in vectors.items():
            yield f"    {memories[port]}[{row}] = {_hexadecimal(lines[row])};"
    yield "    failures = 0;"
    yield _VERDICT


def _vectors(design: Design, rows: BenchRows) -> dict[str, Lines]:
    """What each port must carry."""
    (bits, sums), model = rows, design.inputs.model
    chunks = [design.inputs.values(bits.take(at)) for at in row_chunks(len(bits), bits.n_bits)]
    inputs = {port: np.vstack([chunk[port] for chunk in chunks]) for port in chunks[0]}
    if model.task.is_regression:
        decisions = sums if model.vote_limit is None else sums.clip(0, model.vote_limit)
    else:
        decisions = model.predict_encoded(sums).astype(np.int64).reshape(len(sums), -1)
    outputs = zip(design.outputs.items(), (sums, decisions), strict=True)
    return inputs | {port: _lines(values, fields[0].width) for (port, fields), values in outputs}


def _lines(fields: NDArray[Any], width: int) -> Lines:
    return (fields[:, :, None] >> np.arange(width) & 1).astype(bool).reshape(len(fields), -1)


def _check(design: Design) -> str:
    *_, port = design.outputs
    return _CHECK.format(
        port=port,
        n_scores=len(design.scores),
        width=design.score_width,
        style="%b" if port == "labels" else "%0d",
        cast="$signed" if port == "value" else "$unsigned",
    )


def _hexadecimal(lines: NDArray[np.bool_]) -> str:
    words = []
    for first in reversed(range(0, len(lines), _LONGEST_NUMBER)):
        part = lines[first : first + _LONGEST_NUMBER]
        value = int.from_bytes(np.packbits(part, bitorder="little").tobytes(), "little")
        words.append(f"{len(part)}'h{value:x}")
    return words[0] if len(words) == 1 else "{" + ",\n      ".join(words) + "}"
