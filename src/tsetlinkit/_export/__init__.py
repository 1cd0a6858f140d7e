"""Writing a `Model` in another language.

A language is a package here and an entry of `LANGUAGES`. Its exporter has `MEETS`, those of
`Model.requirements` that it can write, and `files(ensemble, path)`, whose other parameters are
its options. The command's help reads this table, so nothing slow may be imported here.
"""

from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from tsetlinkit._base.signatures import Signature


class Language(NamedTuple):
    title: str
    module: str
    signature: Signature
    """How to recognize an earlier export, which may be overwritten."""

    def exporter(self) -> ModuleType:
        """Imported on demand, as it may need an extra."""
        return import_module(f"{__name__}.{self.module}")


LANGUAGES = {
    "c": Language(
        "C", "c", Signature("a C header", rb"/\* A [^\n]*, written by tsetlinkit\.\r?\n")
    ),
    "verilog": Language(
        "Verilog", "verilog", Signature("Verilog", rb"// .{0,2000}?written[\s/]+by[\s/]+tsetlinkit")
    ),
    "onnx": Language("ONNX", "onnx", Signature("an ONNX model", rb"\x08.\x12\x0atsetlinkit")),
    "sql": Language(
        "SQL", "sql.select", Signature("a query", rb"-- A [^\n]*, exported by tsetlinkit ")
    ),
    "python": Language(
        "Python", "python", Signature("a module", rb'"""A [^\n]*, exported by tsetlinkit\. ')
    ),
}
