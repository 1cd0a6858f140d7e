"""The command answers at once, and the import is quiet."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median
from timeit import repeat

from harness.targets import Target


def output(*words: str) -> bytes:
    return subprocess.check_output([sys.executable, *words], stderr=subprocess.STDOUT)


def run() -> Iterator[Target]:
    times = repeat(lambda: output("-m", "tsetlinkit", "--help"), number=1, repeat=11)
    yield Target("seconds for tsetlin --help", median(times), at_most=0.3)
    printed = output("-W", "default", "-c", "from tsetlinkit import *")
    yield Target("bytes printed by importing every public name", len(printed), at_most=0)
