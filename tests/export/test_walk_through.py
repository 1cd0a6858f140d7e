"""The commands of docs/deploy.md run, and print what the page says."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from tools import need_module, need_program, run_program

PAGE = (Path(__file__).resolve().parents[2] / "docs" / "deploy.md").read_text("utf-8")
TRAINING, *TARGETS = re.findall(r"```sh\n(.*?)```\s+```text\n(.*?)```", PAGE, re.DOTALL)
NEEDS = {
    "c": lambda: need_program("gcc"),
    "verilog": lambda: (need_program("iverilog"), need_program("yosys")),
    "onnx": lambda: (need_module("onnx"), need_module("onnxruntime")),
    "sql": lambda: need_program("sqlite3"),
}


def printed(commands, folder):
    python = shlex.quote(sys.executable)
    shims = f'python() {{ {python} "$@"; }}; tsetlin() {{ python -m tsetlinkit "$@"; }}\n'
    no_settings = os.environ | {"HOME": str(folder)}
    return run_program("bash", "-ec", shims + commands, cwd=folder, env=no_settings).decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (commands, output) = tmp_path_factory.mktemp("deploy"), TRAINING
    assert printed(commands, folder) == output
    return folder


@pytest.mark.parametrize("target", NEEDS)
def test_the_walk_through(folder, target):
    NEEDS[target]()
    ((commands, output),) = (pair for pair in TARGETS if f"--to {target} " in pair[0])
    assert printed(commands, folder) == output
