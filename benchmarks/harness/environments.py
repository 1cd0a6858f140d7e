"""An environment for each peer: tmu wants NumPy 1, and two overwrite each other's module."""

import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

from harness.jobs import OURS

HERE = Path(__file__).resolve().parent


def python_of(library: str) -> Path:
    """Installs a peer if it is missing, or if its requirements have changed.

    This environment serves if it has every pinned version already.
    """
    if library == OURS:
        return Path(sys.executable)
    home, wanted = HERE.parent / ".peers" / library, HERE / "requirements" / f"{library}.txt"
    if all(map(_is_installed, wanted.read_text().split())):
        return Path(sys.executable)
    python, installed = home / "bin" / "python", home / "requirements.txt"
    if not (python.exists() and installed.exists() and installed.read_text() == wanted.read_text()):
        print(f"Installing {library} into {home}", flush=True)
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.check_call([*pip, "-r", wanted])
        installed.write_text(wanted.read_text())
    return python


def _is_installed(requirement: str) -> bool:
    name, _, version = requirement.partition("==")
    try:
        return metadata.version(name) == version
    except metadata.PackageNotFoundError:
        return False
