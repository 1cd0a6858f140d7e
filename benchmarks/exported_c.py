"""Exported C: MNIST within 32 KB of a Cortex-M0's flash, and the time for one row beside Python's.

It needs gcc and arm-none-eabi-gcc. The MNIST model is the candidate that fits and does best on the
last 10,000 training rows, on which none is trained. Only that one meets the test rows.
"""

import subprocess
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from harness import data
from harness.measuring import options
from harness.targets import Target

from tsetlinkit import DataWarning, FuzzyTsetlinClassifier, RuleClassifier, export

FLASH = 32 * 1024
N_VALIDATION = 10_000
CANDIDATES = [
    {"n_clauses": n_clauses, "T": T, "max_literals": max_literals, "tolerance": max_literals // 2}
    for n_clauses, T, max_literals in [(60, 19, 16), (60, 16, 12), (50, 17, 14), (40, 17, 16)]
]

FIRMWARE = """
#include "model.h"
model_input row[MODEL_N_INPUTS];
volatile int answer;
void reset(void) { for (;;) answer = model_predict(row); }
void (*const vectors[48])(void) = {(void (*)(void))0x20001000, reset};
"""
TIMER = """
#include "model.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int n_words, char **words)
{
    const size_t n_rows = (size_t)atol(words[n_words - 1]);
    model_input *rows = malloc(n_rows * MODEL_N_INPUTS * sizeof *rows);
    volatile int *answers = malloc(n_rows * sizeof *answers);
    if (fread(rows, MODEL_N_INPUTS * sizeof *rows, n_rows, stdin) != n_rows)
        return 1;
    const clock_t start = clock();
    size_t n_done = 0;
    for (; clock() - start < CLOCKS_PER_SEC; n_done += n_rows)
        for (size_t at = 0; at < n_rows; ++at)
            answers[at] = model_predict(rows + at * MODEL_N_INPUTS);
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / (double)n_done);
    for (size_t at = 0; at < n_rows; ++at)
        printf(" %d", answers[at]);
    return 0;
}
"""


def run() -> Iterator[Target]:
    with TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # adult's test rows hold a new country
        yield from mnist(Path(folder))
        yield from adult(Path(folder))


def mnist(folder: Path) -> Iterator[Target]:
    (X, y), (X_test, y_test) = data.mnist()
    training, validation = slice(-N_VALIDATION), slice(-N_VALIDATION, None)
    fitting = []
    for settings in CANDIDATES:
        model = FuzzyTsetlinClassifier(**settings, s=200, random_state=0, n_jobs=1)
        model.set_params(n_epochs=1 if options.trial else 40).fit(X[training], y[training])
        size, score = flash(folder, model, "uint8"), model.score(X[validation], y[validation])
        print(f"{settings}: {size:,} bytes, {score:.2%} on the validation rows")
        fitting.append((size <= FLASH, score, size, model))
    *_, size, model = max(fitting, key=lambda entry: entry[:2])
    print(f"chosen: {model.n_clauses} clauses a class, {model.include_.sum():,} literals")
    predictions = yield from beside_python("MNIST", folder, model, X_test, X_test)
    yield Target("MNIST, KB of flash", size / 1024, at_most=FLASH / 1024)
    yield Target("MNIST, test accuracy of the C", 100 * (predictions == y_test).mean(), at_least=97)


def adult(folder: Path) -> Iterator[Target]:
    (X, y), (X_test, _) = data.table("adult", "income", form="raw", held_out=0.5)
    model = RuleClassifier(max_rules=20, random_state=0, n_jobs=1).fit(X, y)
    coded = X_test.copy()
    for column in model.booleanizer_._columns:
        if column.kind == "category":
            codes = {name: at for at, name in enumerate(column.categories) if name is not None}
            cells = X_test[column.name]
            coded[column.name] = cells.map(codes).fillna(len(codes)).where(cells.notna())
    sizes = (f"{flash(folder, model, name):,} with {name}" for name in ("float64", "float32"))
    print(f"adult, {len(model.rules())} rules, bytes of flash: {', '.join(sizes)}")
    yield from beside_python("adult", folder, model, X_test, coded.to_numpy(float))


def flash(folder: Path, model: Any, input_type: str) -> int:
    """The bytes of a linked program: vectors, code, tables and what it takes from libgcc."""
    export(model, "c", folder / "model.h", input_type=input_type)
    flags = "-mcpu=cortex-m0 -mthumb -Os -ffreestanding -nostdlib -e reset -lgcc"
    program = compiled(folder, FIRMWARE, "arm-none-eabi-gcc", flags)
    text, initialised = subprocess.check_output(["arm-none-eabi-size", program]).split()[6:8]
    return int(text) + int(initialised)


def beside_python(title: str, folder: Path, model: Any, X: Any, rows: np.ndarray) -> Any:
    """Yields whether the C agrees on X, which it takes as `rows`, and returns its predictions."""
    export(model, "c", folder / "model.h", input_type=rows.dtype.name)
    command = [compiled(folder, TIMER, "gcc", "-O2"), str(len(rows))]
    c_seconds, *indices = subprocess.check_output(command, input=rows.tobytes()).split()
    predictions = model.classes_[list(map(int, indices))]
    singles = [X[at : at + 1] for at in range(200)]
    alone = seconds(lambda: [model.predict(one) for one in singles]) / len(singles)
    together = seconds(lambda: model.predict(X)) / len(rows)
    print(
        f"{title}, microseconds a row: C {1e6 * float(c_seconds):.3g}; Python {1e6 * alone:.3g} "
        f"for one row a call, {1e6 * together:.3g} for {len(rows):,} a call"
    )
    n_differing = (predictions != model.predict(X)).sum()
    yield Target(f"{title}, rows on which C and Python differ", n_differing, at_most=0)
    return predictions


def compiled(folder: Path, source: str, compiler: str, flags: str) -> Path:
    (folder / "main.c").write_text(source)
    command = [compiler, "-std=c99", "main.c", "-o", "main", *flags.split()]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "main"


def seconds(work: Callable[[], object]) -> float:
    """The median of five runs."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))
