"""`read_table` on a million rows, against pandas: CPU time and peak memory."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness.measuring import options
from harness.targets import Target

N_ROWS = 1_000_000
# The most that read_table may take of CPU time and of memory, in times pandas' own.
LIMITS = {"csv": (15.0, 1.1), "parquet": (5.0, 1.1)}
# A fresh process for each. Its ru_maxrss would begin at the peak of this one, but VmHWM does not.
PROGRAM = """
import sys, time, pandas, pyarrow.parquet, tsetlinkit
read = getattr(sys.modules[sys.argv[1]], sys.argv[2])
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
memory, start = peak(), time.process_time()
read(sys.argv[3])
print([time.process_time() - start, peak() - memory])
"""


def table(n_rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 1000, n_rows), "D")
    return pd.DataFrame(
        {
            "count": rng.integers(0, 1000, n_rows),
            "size": rng.normal(size=n_rows).round(4),
            "share": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows).round(3)),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "is_new": rng.random(n_rows) < 0.5,
            "day": pd.Timestamp("2020-01-01") + days,
        }
    )


def cost(module: str, function: str, path: Path) -> np.ndarray:
    """Seconds and megabytes, each the least of three runs."""
    command = [sys.executable, "-c", PROGRAM, module, function, path]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(1 if options.trial else 3)]
    seconds, megabytes = least = np.min(runs, axis=0)
    print(f"{module}.{function}, {path.name}: {seconds:.2f} s, {megabytes:.0f} MB")
    return least


def run() -> Iterator[Target]:
    rows = table(300 if options.trial else N_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        for name, (most_time, most_memory) in LIMITS.items():
            getattr(rows, f"to_{name}")(path := Path(folder, f"table.{name}"), index=False)
            ours = cost("tsetlinkit", "read_table", path)
            time, memory = ours / np.maximum(cost("pandas", f"read_{name}", path), 1e-3)
            yield Target(f"{name}, times the CPU time of pandas", time, at_most=most_time)
            yield Target(f"{name}, times the peak memory of pandas", memory, at_most=most_memory)
