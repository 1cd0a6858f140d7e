"""Exported headers, compiled into a program that the tests can feed with rows."""

import re
import struct
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from tools import run_program

from tsetlinkit import export
from tsetlinkit._export.c.syntax import Prefixes

WARNINGS = (
    *("-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wsign-conversion", "-Wshadow"),
    *("-Wcast-qual", "-Wundef", "-Wdouble-promotion", "-Werror"),
)
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")

_DRIVER = (Path(__file__).parents[1] / "export" / "driver.c.in").read_text()
_INPUT_AND_OUTPUT = """
#include <stdio.h>
#include <stdlib.h>
static void read_bytes(void *to, size_t n) { if (fread(to, 1, n, stdin) != n) abort(); }
static double read_number(void) { double x; read_bytes(&x, sizeof x); return x; }
static void put(double x) { fwrite(&x, sizeof x, 1, stdout); }
static inline const char *read_text(void)
{
    static char text[10000];
    char *at = text;
    while ((*at++ = (char)getchar())) {}
    return text;
}
"""


def write_headers(folder, models, **options):
    """As m0.h, m1.h, ... with those names. Gives the lines that include them."""
    for at, model in enumerate(models):
        export(model, "c", folder / f"m{at}.h", name=f"m{at}", **options)
    return "".join(f'#include "m{at}.h"\n' for at in range(len(models)))


class Program:
    """Any number of models in one executable."""

    def __init__(self, folder, models, *flags, compiler="gcc", **options):
        self.models, self.folder = list(models), folder
        source = write_headers(folder, self.models, **options) + _INPUT_AND_OUTPUT
        for at in range(len(self.models)):
            header = self._header(at)
            source += (
                Prefixes(f"m{at}", "")
                .code(_DRIVER)
                .replace("$has_text", str(int("_set_text(" in header)))
                .replace("$multilabel", str(int("uint8_t *labels" in header)))
            )
        runs = ", ".join(f"m{at}_run" for at in range(len(self.models)))
        source += f"static void (*const runs[])(void) = {{{runs}}};\n"
        source += "int main(int n, char **words) { runs[atoi(words[n - 1])](); return 0; }\n"
        (folder / "main.c").write_text(source)
        run_program(compiler, "-std=c99", *flags, "main.c", "-o", "main", cwd=folder)

    def on_rows(self, model, X):
        """Per row: the sums, then the scores, then the prediction."""
        header = self._header(self.models.index(model))
        X = X.toarray() if sparse.issparse(X) else X
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X.reshape(len(X), -1))
        named = re.findall(r"_AT_\w+ = (\d+),? /\* .*: (\w+)", header)
        places = named or [(at, "number") for at in range(frame.shape[1])]
        commands = b"".join(
            b"".join(
                _cell(int(place), role, value, header)
                for (place, role), value in zip(places, row, strict=True)
            )
            + _command("r", 0)
            for row in frame.to_numpy(object)
        )
        return self.run(model, commands).reshape(len(frame), -1)

    def on_bits(self, model, bits, unknown=None):
        """The same from (rows, bytes)."""
        masks = np.full_like(bits, 255) if unknown is None else unknown
        start = _command("b", unknown is not None)
        rows = (start + row.tobytes() for row in np.hstack([bits, masks]))
        return self.run(model, b"".join(rows)).reshape(len(bits), -1)

    def run(self, model, commands):
        at, quiet = self.models.index(model), {"ASAN_OPTIONS": "detect_leaks=0"}
        return np.frombuffer(run_program(self.folder / "main", at, input=commands, env=quiet))

    def _header(self, at):
        return (self.folder / f"m{at}.h").read_text("utf-8")


def _command(tag, place):
    return tag.encode() + struct.pack("d", place)


def _cell(place, role, value, header):
    if role == "text":
        return _command("t", place) + (b"" if pd.isna(value) else value.encode()) + b"\0"
    if pd.isna(value):
        return _command("m", place)
    if role == "category" and "\0" not in value:
        return _command("c", place) + value.encode() + b"\0"
    if role == "category":  # no C string holds it, so its code is looked up by eye
        value = int(re.search(r"(\d+), \w+, NULL}, /\*", header)[1])
    if role == "date":
        value = value.tz_localize(None).timestamp()
    return _command("n", place) + struct.pack("d", value)
