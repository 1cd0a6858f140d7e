"""Optional dependencies, loaded on first use."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}. Install it with: "
            f'pip install ".[{extra}]" in the tsetlinkit source folder.'
        ) from error
