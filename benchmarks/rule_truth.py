"""Whether the default rule model can be believed.

Only public names are used, so any release can be measured. Each benchmark prints a frame from a
function that can also be called alone, on fewer sets. `suite` has its score and its time.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from harness import data
from harness import planted as made_up
from harness.measuring import options
from harness.targets import Target
from sklearn.metrics import roc_auc_score

from tsetlinkit import DataWarning, RuleClassifier, RuleRegressor

NOISE_SEEDS = {100: 6, 1000: 6, 10_000: 3, 100_000: 1}
"""By the number of rows."""
NOISE_COLUMNS = 5, 50, 500
N_PLANTED = 100
SAME_RULE = 0.9
N_SUBSAMPLES = 4
FIRST_RELEASE_AUC = 0.86636
"""Of 0.1.0, on the subsamples of `stability_by_table`."""


def fitted(X: pd.DataFrame, y: np.ndarray, seed: int = 0, **parameters: Any) -> Any:
    family = RuleRegressor if y.dtype.kind == "f" else RuleClassifier
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return family(random_state=seed, **parameters).fit(X, y)


def n_conditions(model: Any) -> int:
    return sum(len(rule.conditions) for rule in model.rules())


def noise_fits(
    rows: Iterable[int] = NOISE_SEEDS,
    columns: Iterable[int] = NOISE_COLUMNS,
    tasks: Iterable[str] = made_up.NOISE_TASKS,
    n_seeds: int | None = None,
    **parameters: Any,
) -> pd.DataFrame:
    """A row for each fit on pure noise."""
    fits = []
    for n_rows, n_columns, task in product(rows, columns, tasks):
        for seed in range(n_seeds or NOISE_SEEDS.get(n_rows, 1)):
            model = fitted(*made_up.noise(task, n_rows, n_columns, seed), seed, **parameters)
            fits.append((task, n_rows, n_columns, seed, len(model.rules())))
    frame = pd.DataFrame(fits, columns=["task", "rows", "columns", "seed", "rules"])
    return frame.assign(no_rule=frame.rules == 0)


def noise() -> Iterator[Target]:
    fits = noise_fits([100], [5], n_seeds=1) if options.trial else noise_fits()
    print(fits.pivot_table("no_rule", ["rows", "columns"], "task", margins=True).round(2))
    yield Target("share of fits on noise with no rule", fits.no_rule.mean(), at_least=0.9)
    for task, share in fits.groupby("task").no_rule.mean().items():
        yield Target(f"the same for the task {task}", share, at_least=0.9)


def rows_of_rules(model: Any, X: pd.DataFrame) -> np.ndarray:
    """(rules, rows): where each rule holds on the training rows."""
    rules, explanation = model.rules(), model.explain(X)
    # `fired` is slow, so it is asked once for rows that look alike. The rules' own counts of rows
    # tell whether they were alike; if not, the rows are parted more finely.
    for looks in (explanation.scores, explanation.contributions, np.arange(len(X))):
        _, firsts, group_of = np.unique(looks, return_index=True, return_inverse=True, axis=0)
        fired = [{rule.conditions for rule in explanation.fired(row)} for row in firsts.tolist()]
        holds = np.array([[rule.conditions in some for some in fired] for rule in rules], bool)
        holds = holds.reshape(len(rules), len(firsts))[:, group_of.ravel()]
        if holds.sum(axis=1).tolist() == [rule.rows for rule in rules]:
            return holds
    raise AssertionError("The rules do not hold on as many rows as they say.")


def overlaps(model: Any, truth: made_up.Planted) -> np.ndarray:
    """(found, planted): the Jaccard index of the rows where a rule holds, or where it fails."""
    indices = [
        max(made_up.jaccard(holds, rule.holds), made_up.jaccard(~holds, rule.holds))
        for holds in rows_of_rules(model, truth.X)
        for rule in truth.rules
    ]
    return np.reshape(indices, (-1, len(truth.rules)))


def planted_fits(seeds: Iterable[int] = range(N_PLANTED), **parameters: Any) -> pd.DataFrame:
    """By seed: the rules `found`, and the `true` of those; the `planted`, and the `recovered`."""
    fits = {}
    for seed in seeds:
        truth = made_up.planted(seed)
        same = overlaps(fitted(truth.X, truth.y, seed, **parameters), truth) >= SAME_RULE
        fits[seed] = truth.labels, len(same), same.any(1).sum(), same.shape[1], same.any(0).sum()
    names = ["labels", "found", "true", "planted", "recovered"]
    return pd.DataFrame.from_dict(fits, "index", columns=names)


def precision_and_recall(fits: pd.DataFrame) -> pd.DataFrame:
    """Over the rules of all sets, for each kind of label and for both."""
    totals = fits.groupby("labels").sum()
    totals.loc["both"] = totals.sum()
    return totals.assign(
        precision=totals.true / totals.found, recall=totals.recovered / totals.planted
    )


def show_planted(seed: int, **parameters: Any) -> None:
    """One set's planted rules and the model's, each with its best Jaccard index."""
    truth = made_up.planted(seed)
    model = fitted(truth.X, truth.y, seed, **parameters)
    indices = overlaps(model, truth)
    print(f"Planted, for the {truth.labels} on {truth.X.shape}")
    for rule, index in zip(truth.rules, indices.max(axis=0, initial=0), strict=True):
        print(f"  {index:.2f}  {rule}   {rule.holds.sum()} rows")
    print("Found")
    for rule, index in zip(model.rules(), indices.max(axis=1), strict=True):
        print(f"  {index:.2f}  {rule.weight:+.1f} {rule}   {rule.rows} rows")


def planted() -> Iterator[Target]:
    totals = precision_and_recall(planted_fits(range(2 if options.trial else N_PLANTED)))
    print(totals.round(3).to_string())
    yield Target("share of rules found that are true", totals.precision["both"], at_least=0.9)
    yield Target("share of true rules found", totals.recall["both"], at_least=0.9)


def stability_by_table(names: Sequence[str] = (), **parameters: Any) -> pd.DataFrame:
    """Means over four fits, each on 90% of the training rows and with a seed of its own.

    `flips` is the share of test rows that two fits decide differently, over all pairs of fits. The
    cut-off is the base rate of the training rows.
    """
    results = {}
    for name in names or data.suite_baselines().query("metric == 'roc_auc'").index:
        (X, y), (X_test, y_test) = data.suite(name)
        models = []
        for seed in range(N_SUBSAMPLES):
            rows = np.sort(np.random.default_rng(seed).permutation(len(y))[: len(y) * 9 // 10])
            models.append(fitted(X.iloc[rows], y[rows], seed, **parameters))
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # rare categories
            chances = np.array([model.predict_proba(X_test)[:, 1] for model in models])
        results[name] = {
            "auc": np.mean([roc_auc_score(y_test, one) for one in chances]),
            "rules": np.mean([len(model.rules()) for model in models]),
            "conditions": np.mean([n_conditions(model) for model in models]),
            "flips": np.mean([a != b for a, b in combinations(chances > y.mean(), 2)]),
        }
    return pd.DataFrame(results).T


def stability() -> Iterator[Target]:
    mean = _printed_with_mean(stability_by_table(_names()))
    yield Target("AUC on two classes", mean.auc, at_least=FIRST_RELEASE_AUC + 0.003)
    yield Target("conditions", mean.conditions, at_most=30)
    yield Target("share of decisions that flip", mean.flips, at_most=0.06)


def _names() -> Sequence[str]:
    return ["attrition"] if options.trial else ()


def _printed_with_mean(results: pd.DataFrame) -> pd.Series:
    results.loc["mean"] = results.mean()
    print(results.round(4).to_string())
    return results.loc["mean"]
