"""Outside tools. A test skips without its tool, or fails if TSETLINKIT_REQUIRE_TOOLS is set."""

import os
import shutil
import subprocess
from importlib import import_module

import pytest


def need_program(name):
    """Its path."""
    return shutil.which(name) or _absent(name)


def need_module(name):
    try:
        return import_module(name)
    except ImportError:
        return _absent(name)


def run_program(name, *arguments, **options):
    """What it prints, as bytes. It must succeed and say nothing on standard error."""
    command = [need_program(str(name)), *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, timeout=300, check=False, **options)
    complaint = ended.stderr.decode(errors="replace")[:4000]
    assert (ended.returncode, complaint) == (0, ""), complaint or ended.stdout[-4000:]
    return ended.stdout


def _absent(name):
    (pytest.fail if os.environ.get("TSETLINKIT_REQUIRE_TOOLS") else pytest.skip)(
        f"{name} is not installed"
    )
