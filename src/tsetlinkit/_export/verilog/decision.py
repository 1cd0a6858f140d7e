"""From scores to what the model predicts: `Target.predictions` as logic."""

from collections.abc import Sequence

from tsetlinkit._export.verilog.netlist import Netlist, Signal
from tsetlinkit._export.verilog.scores import Score
from tsetlinkit._export.verilog.text import signed_number
from tsetlinkit._model.target import Target


def port_name(target: Target) -> str:
    return "value" if target.classes is None else "labels" if target.multilabel else "class_index"


def decision_of(netlist: Netlist, target: Target, scores: Sequence[Score]) -> list[Signal]:
    """The fields of that port, the lowest first."""
    signals = [score.signal for score in scores]
    zero = signed_number(0, signals[0].width)
    if target.classes is None:
        return [_clipped(netlist, scores[0], target.vote_limit)]
    if target.multilabel:
        return [netlist.wiring("label", 1, f"$signed({{0}}) >= {zero}", one) for one in signals]
    if len(signals) == 1:
        return [netlist.logic("index", 1, f"$signed({{0}}) > {zero}", signals[0])]
    return [_arg_max(netlist, signals)]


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
