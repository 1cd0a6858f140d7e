"""The unlimited model and twenty rules beside their peers, on the twenty tables of the suite.

`run` is all of it. Each part also runs alone, and fits only the learners that it needs.
"""

import warnings
from collections.abc import Iterator

import pandas as pd
from harness.control import STARTS
from harness.data import suite, suite_baselines
from harness.jobs import Learner
from harness.libraries import seconds
from harness.measuring import on_tables, options
from harness.targets import Target
from second_thread import median_gains

from tsetlinkit import DataWarning, RuleClassifier, RuleRegressor

NO_LIMITS = {"max_rules": None, "max_conditions": None}
CONTROLS = {
    f"frozen {start:g}": Learner("rules", settings=NO_LIMITS, frozen_at=start) for start in STARTS
}
LEARNERS = {  # the slowest first, so that both workers end together
    "CatBoost": Learner("catboost", "catboost"),
    "EBM": Learner("ebm", "interpret"),
    "RuleFit": Learner("rulefit", "imodels"),
    "unlimited": Learner("rules", settings=NO_LIMITS),
    **CONTROLS,
    "20 rules": Learner("rules"),
    "FIGS": Learner("figs", "imodels"),
    "LightGBM": Learner("lightgbm", "lightgbm"),
}
EVERY_NTH = 4


def run() -> Iterator[Target]:
    results = _measured(*LEARNERS)
    for targets in _unlimited, _control, _twenty_rules:
        yield from targets(results)
    yield from threads()


def unlimited() -> Iterator[Target]:
    return _unlimited(_measured("CatBoost", "unlimited", "LightGBM"))


def control() -> Iterator[Target]:
    return _control(_measured("unlimited", *CONTROLS))


def twenty_rules() -> Iterator[Target]:
    return _twenty_rules(_measured("RuleFit", "20 rules", "FIGS", "LightGBM"))


def threads() -> Iterator[Target]:
    """Wall time. Short runs alternate with the control of `second_thread`: two fits at once."""
    tables = [suite(name, "categories", options.suite)[0] for name in _tables()[::EVERY_NTH]]

    def fit(threads: int) -> None:
        for X, y in tables:
            family = RuleRegressor if y.dtype.kind == "f" else RuleClassifier
            family(n_jobs=threads, random_state=0, **NO_LIMITS).fit(X, y)

    with warnings.catch_warnings(action="ignore", category=DataWarning):
        ours, control = median_gains(lambda threads: seconds(lambda: fit(threads)))
    print(f"The control gains {control:.2f}.")
    yield Target("unlimited, gain from the second thread", ours, at_least=1.8)


def _unlimited(results: pd.DataFrame) -> Iterator[Target]:
    mean, loss, ours = results.score.mean(), results.log_loss.mean(), results.score.unlimited
    _show("Kilobytes of the file", results.bytes[["unlimited", "CatBoost"]] / 1000, "mean", 0)
    yield Target("unlimited, mean score", mean.unlimited, at_least=0.910)
    yield Target("unlimited, lead over CatBoost", mean.unlimited - mean.CatBoost, at_least=0)
    leads = ours - results.score.LightGBM
    yield Target(
        f"unlimited, least lead over LightGBM ({leads.idxmin()})", leads.min(), at_least=-0.015
    )
    yield Target(
        "unlimited, mean log-loss, beside LightGBM's", loss.unlimited, at_most=loss.LightGBM
    )
    yield _time(results, "unlimited", 8)
    sizes = results.bytes.unlimited / results.bytes.CatBoost
    yield Target(
        f"unlimited, largest file over CatBoost's ({sizes.idxmax()})", sizes.max(), at_most=1
    )


def _control(results: pd.DataFrame) -> Iterator[Target]:
    ours, frozen = results.score.unlimited.mean(), results.score[list(CONTROLS)]
    best = frozen.mean().idxmax()
    _show("Clauses", results.terms[["unlimited", *CONTROLS]], "mean", 0)
    print(f"With the best start for each table, the control has {frozen.max(axis=1).mean():.4f}.")
    yield Target(f"unlimited, lead over {best}", ours - frozen[best].mean(), at_least=0.02)


def _twenty_rules(results: pd.DataFrame) -> Iterator[Target]:
    mean = results.score.mean()
    _show("Rules", results.terms[["20 rules", "FIGS", "RuleFit"]], "mean", 1)
    yield Target("20 rules, mean score", mean["20 rules"], at_least=0.860)
    for peer in "FIGS", "RuleFit":
        yield Target(f"20 rules, lead over {peer}", mean["20 rules"] - mean[peer], at_least=0)
    yield _time(results, "20 rules", 5)


def _time(results: pd.DataFrame, title: str, times: float) -> Target:
    total = results.cpu_s.sum()
    return Target(f"{title}, times LightGBM's time", total[title] / total.LightGBM, at_most=times)


def _measured(*titles: str) -> pd.DataFrame:
    results = on_tables({title: LEARNERS[title] for title in titles}, _tables())
    _show("Score", results.score)
    _show("Log-loss", results.log_loss)
    _show("CPU seconds", results.cpu_s, "sum", 2)
    return results


def _tables() -> list[str]:
    known = suite_baselines(options.suite)
    if options.trial:  # the narrowest of each task
        known = known.sort_values("columns").drop_duplicates("metric")
    return list(known.index)


def _show(title: str, frame: pd.DataFrame, total: str = "mean", digits: int = 4) -> None:
    frame = frame.dropna(how="all")
    frame = pd.concat([frame, frame.agg([total])])
    print(f"\n{title}\n{frame.to_string(float_format=f'{{:.{digits}f}}'.format)}\n")
