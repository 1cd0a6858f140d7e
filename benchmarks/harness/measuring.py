"""Send a job to a worker, and keep the result."""

import hashlib
import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.environments import HERE, python_of
from harness.jobs import Job, Result

RECORDS = HERE.parents[1] / "build" / "benchmarks"
_TRIAL_ROWS = 300
_HEAT_ROWS = 1500


@dataclass
class Options:
    """Set from the command line."""

    trial: bool = False
    tsetlin_jl: Path | None = None


options = Options()
_measured_in_this_run: set[Path] = set()


def measure(job: Job, *, reuse: bool = False) -> Result:
    """No job is done twice in one run. With `reuse`, the result of an earlier run will do too."""
    if options.trial:
        job = _shrunk(job)
    request = json.dumps(asdict(job), sort_keys=True)
    record = RECORDS / f"{job.library}-{hashlib.sha256(request.encode()).hexdigest()[:12]}.json"
    known = record in _measured_in_this_run or (reuse and record.exists())
    print(_title(job) + (", as measured before" if known else ""), flush=True)
    if not known:
        RECORDS.mkdir(parents=True, exist_ok=True)
        threads = job.threads if job.threads > 0 else os.cpu_count()
        limits = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": str(threads)}
        command = [python_of(job.library), "-m", "harness.worker", request, record]
        subprocess.run(command, cwd=HERE.parent, env=os.environ | limits, check=True)
        _measured_in_this_run.add(record)
    result = Result.from_json(json.loads(record.read_text()))
    print(f"    {result}", flush=True)
    return result


def fastest(job: Job, libraries: Sequence[str]) -> str:
    """The slower peers need minutes an epoch, so a heat on few rows picks one to run in full."""
    heat = job.but(rows=_HEAT_ROWS, test_rows=500, epochs=(2,))
    return min(libraries, key=lambda library: measure(heat.but(library=library)).fit_s)


def _shrunk(job: Job) -> Job:
    epochs = sorted({min(epoch, 2) for epoch in job.epochs})
    return job.but(rows=_TRIAL_ROWS, test_rows=_TRIAL_ROWS, epochs=epochs, fits=1, predictions=1)


def _title(job: Job) -> str:
    def call(name: str, arguments: dict[str, object]) -> str:
        return f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"

    settings = job.settings | {"n_jobs": job.threads}
    if job.epochs[-1] > 1:
        settings["n_epochs"] = job.epochs[-1]
    return f"{job.library}: {call(job.model, settings)} on {call(job.data, job.data_options)}"
