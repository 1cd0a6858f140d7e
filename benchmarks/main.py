"""Run benchmarks by name. The exit status is 1 if a target was missed."""

import argparse
import sys
from importlib import import_module

from common import DATA

NAMES = ["mnist", "noisy_xor", "iris", "tables", "weight_rules", "rule_models", "rule_speed"]

parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark is named {', '.join(unknown)}; choose from {', '.join(NAMES)}")
if not DATA.is_dir():
    parser.error(f"the reference data is not in {DATA}; see docs/performance.md")

targets = []
for name in names:
    print(f"\n## {name}\n", flush=True)
    for target in import_module(name).run():
        print(target, flush=True)
        targets.append(target)
sys.exit(not all(target.met for target in targets))
