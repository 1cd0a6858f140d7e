"""The size of exported Verilog in Yosys. Each module first passes its test bench in Icarus."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.data import Split, mnist
from harness.measuring import options
from harness.targets import Target
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from tsetlinkit import Booleanizer, TsetlinClassifier, export

SCRIPT = "read_verilog m.v; {flow} -top m; tee -q -o {cells} stat -json"
FLOWS = "synth", "synth_ice40"
BENCH_ROWS = 200

IRIS = TsetlinClassifier(10, T=4, s=3, weighted=False, booleanizer=Booleanizer(n_thresholds=8))
MNIST = TsetlinClassifier(50, T=8, s=6, weighted=False, max_literals=12, n_epochs=20)


def iris() -> Split:
    X, y = load_iris(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=50, stratify=y, random_state=0
    )
    return (X_train, y_train), (X_test, y_test)


def run() -> Iterator[Target]:
    if absent := [tool for tool in ("iverilog", "yosys") if not shutil.which(tool)]:
        raise SystemExit(f"Install {' and '.join(absent)}.")
    print(output_of(Path(), "yosys", "-V").strip(), "with", " and with ".join(FLOWS))
    for name, model, ((X, y), (X_test, y_test)) in (
        ("Iris", IRIS, iris()),
        ("MNIST", MNIST, mnist()),
    ):
        if options.trial:
            model.set_params(n_clauses=2, n_epochs=1)
        model.set_params(random_state=0).fit(X, y)
        print(f"{name}: {100 * model.score(X_test, y_test):.2f}% on {len(y_test)} test rows")
        for style in "combinational", "pipelined":
            with TemporaryDirectory() as folder:
                yield from measure(f"{name}, {style}", Path(folder), model, X_test[:BENCH_ROWS])


def measure(title: str, folder: Path, model: Any, rows: Any) -> Iterator[Target]:
    export(model, "verilog", folder / "m.v", pipelined=title.endswith("pipelined"), rows=rows)
    output_of(folder, "iverilog", "-g2005", "-o", "bench", "m.v", "m_tb.v")
    verdict = output_of(folder, "vvp", "-n", "bench").strip()
    with ThreadPoolExecutor() as pool:
        generic, ice40 = pool.map(lambda flow: cells(folder, flow), FLOWS)
    flip_flops = sum(count for kind, count in generic.items() if "DFF" in kind)
    _, _, after = (folder / "m.v").read_text().partition("localparam LATENCY = ")
    print(
        f"{title}: {sum(generic.values())} generic cells, of which {flip_flops} flip-flops; "
        f"iCE40 {ice40}; latency {after.partition(';')[0] or 0}; {verdict}"
    )
    latches = sum(count for kind, count in generic.items() if "LATCH" in kind)
    yield Target(f"{title}, latches", latches, at_most=0)


def cells(folder: Path, flow: str) -> dict[str, int]:
    file = f"{flow.split()[0]}.json"
    output_of(folder, "yosys", "-q", "-p", SCRIPT.format(flow=flow, cells=file))
    return json.loads((folder / file).read_text())["design"]["num_cells_by_type"]


def output_of(folder: Path, *command: str) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
