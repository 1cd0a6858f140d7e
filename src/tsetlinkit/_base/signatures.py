"""How to recognize each kind of file that this or an earlier release has written."""

from typing import NamedTuple


class Signature(NamedTuple):
    kind: str
    pattern: bytes
    """A regular expression for the start of the file. Its dot matches any byte."""


MODEL = Signature("a model", rb'.{8}\{"__metadata__":\{"tsetlinkit":(?!.{0,24}"checkpoint_of)')
REPORT = Signature("a report", rb"<!doctype html>.*Made by tsetlinkit [^\n]*</html>\s*\Z")
VALIDATION = Signature("a validation page", rb"(?=.{0,400}<title>Validation of )" + REPORT.pattern)
REPRODUCTION = Signature("a page of claims", rb'<!doctype html>.{0,200}"tsetlin reproduce">')
PICTURE_CREATOR = "tsetlin theory"
PICTURE = Signature("a picture", rb"(?:\x89PNG|%PDF|<\?xml).*" + PICTURE_CREATOR.encode())

CSV_CELL = rb'(?:"(?:[^"]|"")*+"|[^",\n]*+)'
RULES = Signature("a table of rules", rb"(?:class,)?weight,rule,n_conditions[,\n]")
EXPLANATIONS = Signature("a table of explanations", rb"row,(?:label,)?prediction,score,baseline,")
