"""Prediction by 20 rules on held-out rows of adult, on one thread, beside LightGBM."""

from collections.abc import Iterator

from harness.jobs import Job
from harness.measuring import measure
from harness.targets import Target, faster_prediction


def on_adult(form: str) -> Job:
    adult = {"name": "adult", "target": "income", "form": form, "held_out": 0.5}
    return Job("RuleClassifier", {"max_rules": 20}, data="table", data_options=adult)


def by_lightgbm(job: Job, **settings: bool) -> Job:
    return job.but(library="lightgbm", model="LGBMClassifier", settings=settings)


def run() -> Iterator[Target]:
    for form, title in ("raw", "a frame with text"), ("categories", "a frame with categories"):
        job = on_adult(form).but(predictions=15)
        yield faster_prediction(title, measure(job), measure(by_lightgbm(job)), 10)
    job = on_adult("array").but(row_by_row=True, test_rows=1000, predictions=3)
    ours, peer = measure(job), measure(by_lightgbm(job))
    yield faster_prediction("one row of an array at a time", ours, peer, 1)
    booster = measure(by_lightgbm(job, booster=True))
    print(f"beside LightGBM's bare Booster: {booster.predict_s / ours.predict_s:.3g} times as fast")
