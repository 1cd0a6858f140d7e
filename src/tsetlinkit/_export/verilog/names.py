"""The name of the module."""

import re

from tsetlinkit._base.errors import InputError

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
    r"|(is|not|clause|matches|vote|sum|score|label|index|clipped|later_wins|best|held)_[0-9]+"
)
"""Verilator refuses a module that has the name of one of its signals."""


def module_name(given: object, file_stem: str) -> str:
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
