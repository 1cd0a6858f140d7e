"""The memory of 200 clauses on 100,000 rows by 100,000 columns, with 100 ones a row."""

from collections.abc import Iterator

from harness.jobs import Job
from harness.measuring import measure
from harness.targets import Target

SIZE = {"n_rows": 100_000, "n_columns": 100_000, "per_row": 100}


def run() -> Iterator[Target]:
    for negations in False, True:
        settings = {"n_clauses": 200, "negations": negations}
        job = Job("TsetlinClassifier", settings, data="random_words", data_options=SIZE, threads=-1)
        yield Target(f"peak MB with {negations=}", measure(job).peak_mb, at_most=2000)
