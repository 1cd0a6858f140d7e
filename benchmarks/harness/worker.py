"""Run one job in this process. Usage: python -m harness.worker JOB_AS_JSON RESULT_FILE"""

import json
import sys
import time
import warnings
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from harness import data
from harness.jobs import Job, Point, Result
from harness.libraries import LIBRARIES, Library

_SECONDS_BETWEEN_REPORTS = 5


def megabytes(field: str) -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024 / 1e6


def percent(predicted: Any, truth: np.ndarray) -> float:
    predicted = np.ravel(predicted)
    if truth.dtype.kind == "f":
        return float(100 * (1 - np.mean((predicted - truth) ** 2) / truth.var()))
    return float(100 * np.mean(predicted == truth))


class Run:
    """One model, trained from nothing."""

    def __init__(self, job: Job, train: data.Part, test: data.Part) -> None:
        self.job, self.test = job, test
        self.library: Library = LIBRARIES[job.library](job)
        self.curve: list[Point] = []
        epoch = spent = reported = cpu = wall = 0
        for stop in job.epochs:
            cpu, wall = cpu - time.process_time(), wall - time.perf_counter()
            spent += self.library.train(*train, stop - epoch)
            cpu, wall = cpu + time.process_time(), wall + time.perf_counter()
            epoch, (score, self.predict_s) = stop, self.predict()
            self.curve.append(Point(epoch, spent, score))
            if job.goal is not None and score >= job.goal:
                break
            if spent > reported + _SECONDS_BETWEEN_REPORTS and epoch != job.epochs[-1]:
                print(f"    epoch {epoch}: {score:.2f} after {spent:.1f} s", flush=True)
                reported = spent
        self.cores = cpu / wall

    def predict(self) -> tuple[float, float]:
        """The score, and the seconds that predicting took."""
        X, y = self.test
        batches = [X[row : row + 1] for row in range(len(y))] if self.job.row_by_row else [X]
        start = time.perf_counter()
        predicted = [self.library.predict(batch) for batch in batches]
        seconds = time.perf_counter() - start
        return percent(predicted, y), seconds


def work(job: Job) -> Result:
    prepare, parts = (
        LIBRARIES[job.library](job).prepare,
        getattr(data, job.data)(**job.data_options),
    )
    train, test = (
        (prepare(X[:limit] if limit else X), y[:limit])
        for (X, y), limit in zip(parts, (job.rows, job.test_rows), strict=True)
    )
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak from the present size
    before = megabytes("VmRSS")
    curves = []
    for _ in range(job.fits):
        run = None  # frees the last model, which must not count towards the peak
        run = Run(job, train, test)
        curves.append(run.curve)
    times = [run.predict_s, *(run.predict()[1] for _ in range(job.predictions - 1))]
    return Result(
        curve=sorted(curves, key=lambda curve: curve[-1].seconds)[len(curves) // 2],
        cores=run.cores,
        predict_s=median(times),
        rows=len(train[1]),
        test_rows=len(test[1]),
        added_mb=megabytes("VmHWM") - before,
        peak_mb=megabytes("VmHWM"),
    )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Categories not seen")  # held-out rows have some
    Path(sys.argv[2]).write_text(json.dumps(asdict(work(Job(**json.loads(sys.argv[1]))))))
