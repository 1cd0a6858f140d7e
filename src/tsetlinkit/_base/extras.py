"""Optional dependencies, loaded on first use."""

import shlex
import sys
from importlib import import_module, metadata
from importlib.util import find_spec
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError)
        trouble = "" if is_absent else f", and importing it failed ({error})"
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}, from the extra [{extra}]{trouble}. "
            f"{_hint(extra)}"
        ) from error


def _hint(extra: str) -> str:
    # The command names the extra's own packages. On an index, "tsetlinkit[extra]" could be a
    # stranger's, and the folder or the URL that we came from may be gone and would be built again.
    installed = next(iter(metadata.distributions(name="tsetlinkit")), None)
    if installed is None or not (requirements := _requirements(installed, extra)):
        command = [sys.executable, "-m", "pip", "install", f".[{extra}]"]
        return f"In the tsetlinkit source folder, install it with: {shlex.join(command)}"
    return f"Install it with: {shlex.join([*_installer(installed), *requirements])}"


def _requirements(installed: metadata.Distribution, extra: str) -> list[str]:
    entries = (entry.partition(";") for entry in installed.requires or [])
    return [
        requirement.strip()
        for requirement, _, marker in entries
        if marker.strip().replace("'", '"') == f'extra == "{extra}"'
    ]


def _installer(installed: metadata.Distribution) -> list[str]:
    """Aimed at this interpreter, as the `pip` on the PATH may belong to another."""
    if find_spec("pip") is not None:
        return [sys.executable, "-m", "pip", "install"]
    if (installed.read_text("INSTALLER") or "").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return ["pip", "--python", sys.executable, "install"]
