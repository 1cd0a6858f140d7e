"""Follows a page of the manual as a reader would: block after block, in one folder.

| Block | What is done with it |
| python | run, with the names of the page's earlier blocks |
| sh | run; `tsetlin` and the scripts of examples/ in this process, as that is quicker |
| c | written to example.c and compiled |
| text | compared with what the last block printed |
| sql, verilog | looked for in the files of that language that the page has written |
"""

import math
import os
import re
import runpy
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from tools import need_program, run_program

from tsetlinkit._cli.arguments import parser
from tsetlinkit._cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

NOT_RUN = ("python3 -m venv ", "pip install ", "scripts/", "benchmarks/run")
"""These install, or run the tests themselves. test_manual.py checks what they name."""

LONG = re.compile(r"tsetlin (reproduce |fit .* --tune )")
"""Run under the mark `slow`; otherwise only parsed."""

_PROGRAMS = re.compile(r"\b(gcc|iverilog|vvp|yosys|sqlite3) ")
_COMMAND = re.compile(r"^.*<<'END'.*\n(?s:.*?)^END$|^.+", re.MULTILINE)
_INEXACT = re.compile(r"([-+]?\d+\.\d+|(?<=THEN )-?\d+|(?<=CAST\()-?\d+|-?\d+(?= \* ))")
"""Decimals, and votes in SQL."""
_SUFFIXES = {"sql": "*.sql", "verilog": "*.v"}


def blocks(page):
    """(language, text) of each."""
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```$", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    for language, text in blocks(page):
        if language == "sh":
            yield from _COMMAND.findall(text)


def follow(page, capture, *, long=False):
    """In the current folder. Without a tool, the rest is still run, and then the test skips."""
    Path("examples").symlink_to(ROOT / "examples")
    names, printed, skipped = {}, None, None
    for language, text in blocks(page):
        if language == "text":
            assert printed is None or shows(text, printed), f"Not:\n{text}\nBut:\n{printed}"
            assert printed is not None or skipped, f"Nothing prints:\n{text}"
        elif language in _SUFFIXES:
            written = [file.read_text("utf-8") for file in Path().glob(_SUFFIXES[language])]
            assert any(shows(f"...\n{text}...", one) for one in written), (text, *written)
        else:
            try:
                _run(language, text, names, long)
                printed = capture.readouterr().out
            except pytest.skip.Exception as absence:
                capture.readouterr()
                printed, skipped = None, absence
    if skipped:
        raise skipped


def shows(shown, printed):
    """Line for line, but for blank ones. A line of `...` stands for any lines."""
    shown, printed = (
        [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        for text in (shown, printed)
    )
    places = {0}
    for line in shown:
        if line.strip("/- ") == "...":
            places = set(range(min(places, default=len(printed) + 1), len(printed) + 1))
        else:
            places = {at + 1 for at in places if at < len(printed) and _alike(line, printed[at])}
    return len(printed) in places


def _alike(shown, printed):
    """A rule model's last digits can differ between CPUs and builds of NumPy."""
    shown, printed = _INEXACT.split(shown), _INEXACT.split(printed)
    return shown[::2] == printed[::2] and all(
        math.isclose(float(one), float(other), rel_tol=0.01, abs_tol=0.011)
        for one, other in zip(shown[1::2], printed[1::2], strict=True)
    )


def _run(language, text, names, long):
    if language == "python":
        exec(compile(text, "<manual>", "exec"), names)
    elif language == "c":
        Path("example.c").write_text(text, "utf-8")
        run_program("gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-c", "example.c")
    else:
        assert language == "sh", f"No test knows a block of {language!r}:\n{text}"
        for command in _COMMAND.findall(text):
            if not command.startswith(NOT_RUN):
                _run_command(command, long)


def _run_command(command, long):
    if command.startswith("tsetlin "):
        arguments = shlex.split(command, comments=True)[1:]
        if LONG.match(command) and not long:
            parser().parse_args(arguments)
        else:
            assert main(arguments) == 0, command
    elif command.startswith("python examples/"):
        arguments = shlex.split(command, comments=True)[1:]
        with patch.object(sys, "argv", arguments):
            runpy.run_path(arguments[0], run_name="__main__")
    else:
        for program in _PROGRAMS.findall(command):
            need_program(program)
        no_settings = os.environ | {"HOME": str(Path.cwd())}
        print(run_program("bash", "-ec", command, env=no_settings).decode(), end="")
