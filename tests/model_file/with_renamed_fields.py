"""Opens and saves model files after renaming fields throughout the library, as it is imported.

Usage: python with_renamed_fields.py FOLDER FIELD,FIELD,... FILE...
"""

import ast
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path


def rename_on_import(fields):
    """Returns the set in which the fields that were met are collected."""
    met, get_code = set(), SourceFileLoader.get_code

    def renamed_code(loader, module):
        if not module.startswith("tsetlinkit"):
            return get_code(loader, module)
        tree = ast.parse(loader.get_source(module))
        for node in ast.walk(tree):
            for slot in "id", "attr", "arg", "name":
                if (name := getattr(node, slot, None)) in fields:
                    met.add(name)
                    setattr(node, slot, f"{name}_renamed")
        return compile(tree, loader.path, "exec")

    SourceFileLoader.get_code = renamed_code
    return met


if __name__ == "__main__":
    folder, fields, *paths = sys.argv[1:]
    met = rename_on_import(set(fields.split(",")))
    from tsetlinkit import load
    from tsetlinkit._engines.native import NativeEngine

    NativeEngine.clauses = lambda _, machine: machine.clauses()  # the C++ keeps the old names

    for path in map(Path, paths):
        load(path).save(Path(folder) / path.name)
    print(*sorted(met), sep=",")
