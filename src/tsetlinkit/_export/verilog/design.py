"""The circuit of a model, and its ports."""

from dataclasses import dataclass
from functools import cache, partial

from tsetlinkit._base.errors import InputError
from tsetlinkit._export.verilog.decision import decision_of, port_name
from tsetlinkit._export.verilog.inputs import WIDEST_PORT, Inputs
from tsetlinkit._export.verilog.netlist import Netlist, Signal
from tsetlinkit._export.verilog.scores import Score, scores_of
from tsetlinkit._model.target import Target


@dataclass(frozen=True)
class Design:
    name: str
    target: Target
    inputs: Inputs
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


def design_of(name: str, inputs: Inputs, target: Target, *, pipelined: bool) -> Design:
    netlist = Netlist(pipelined=pipelined)
    scores = scores_of(netlist, inputs.member.voter, cache(partial(inputs.literal, netlist)))
    if (width := len(scores) * scores[0].signal.width) > WIDEST_PORT:
        raise InputError(
            f"The scores take {width:,} bits, and a port of Verilog can have {WIDEST_PORT:,}. "
            "Train with fewer classes."
        )
    outputs = {
        "scores": [score.signal for score in scores],
        port_name(target): decision_of(netlist, target, scores),
    }
    latency = netlist.latency(signal for fields in outputs.values() for signal in fields)
    together = {
        port: [netlist.delayed(signal, latency) for signal in fields]
        for port, fields in outputs.items()
    }
    return Design(name, target, inputs, netlist, scores, together, latency)
