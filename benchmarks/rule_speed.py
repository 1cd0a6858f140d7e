"""The time of a rule model beside LightGBM's, on one thread; and how it grows with the rows."""

from collections.abc import Iterator

from harness.jobs import Job
from harness.measuring import measure
from harness.targets import Target

MODELS = {
    "default": Job("RuleClassifier"),
    "unlimited": Job("RuleClassifier", {"max_rules": None, "max_conditions": None}),
}


def fit_seconds(job: Job, name: str, target: str) -> float:
    table = {"name": name, "target": target}
    return measure(job.but(data="table", data_options=table, fits=5)).fit_s


def run() -> Iterator[Target]:
    peer = fit_seconds(Job("LGBMClassifier", library="lightgbm"), "adult", "income")
    for model, limit in ("default", 3), ("unlimited", 5):
        ratio = fit_seconds(MODELS[model], "adult", "income") / peer
        yield Target(f"{model} on adult, times LightGBM's time", ratio, at_most=limit)
    yield Target(
        "seconds on titanic", fit_seconds(MODELS["default"], "titanic", "survived"), at_most=1
    )


def million() -> Iterator[Target]:
    """Of rows by 30 columns, beside a tenth of them."""
    for model, job in MODELS.items():
        small, large = (
            measure(job.but(data="random_numbers", data_options={"n_rows": n_rows}))
            for n_rows in (100_000, 1_000_000)
        )
        yield Target(f"{model}, peak MB on a million rows", large.peak_mb, at_most=2000)
        # Ten times the rows, with a margin for caches.
        yield Target(f"{model}, growth in time", large.fit_s / small.fit_s, at_most=15)
