"""Pruning MNIST machines to a budget, beside dropping their lightest clauses."""

from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from harness.data import mnist
from harness.targets import Target

from tsetlinkit import CoalescedTsetlinClassifier, FuzzyTsetlinClassifier, TsetlinClassifier, shrink

MODELS = {
    "classic": TsetlinClassifier(300, s=10, n_epochs=10),
    "coalesced": CoalescedTsetlinClassifier(1000, s=10, n_epochs=10),
    "fuzzy": FuzzyTsetlinClassifier(20, T=20, s=400, max_literals=150, tolerance=75, n_epochs=20),
}
BUDGET = 32_000


def without_lightest(model: Any, X: Any) -> Any:
    """The heaviest clauses that fit. The bias takes over the mean vote of the rest on X."""
    small = shrink(model)
    clauses, means = small._model.clauses, small.class_sums(X).mean(axis=0)
    # Ties go at random, or the first classes would keep all their clauses.
    shuffled = np.random.default_rng(0).permutation(len(clauses.literals))
    order = shuffled[np.argsort(-abs(clauses.matrix()).sum(axis=1)[shuffled], kind="stable")]

    def keeping(n_clauses: int, bias: Any) -> Any:
        weights = clauses.weights * np.isin(clauses.outputs.owners(), order[:n_clauses])
        other = copy(small)
        other._adopt(
            replace(small._model, rule_clauses=replace(clauses, weights=weights, bias=bias))
        )
        return other

    def is_over(n_clauses: int) -> bool:
        return shrink(keeping(n_clauses, clauses.bias)).shrinkage_.bytes_after > BUDGET

    n_clauses = bisect_left(range(len(order) + 1), True, key=is_over) - 1
    lost = means - keeping(n_clauses, clauses.bias).class_sums(X).mean(axis=0)
    return keeping(n_clauses, clauses.bias + lost.round().astype(np.int32))


def run() -> Iterator[Target]:
    (X, y), test = mnist()
    for name, model in MODELS.items():
        model.set_params(random_state=0).fit(X[:50_000], y[:50_000])
        small = shrink(model, X[50_000:], y[50_000:], max_bytes=BUDGET)
        whole, ours, plain = (
            100 * one.score(*test) for one in (model, small, without_lightest(model, X[50_000:]))
        )
        print(f"{name}\n{small.shrinkage_}")
        print(f"test accuracy: whole {whole:.2f}, pruned {ours:.2f}, without lightest {plain:.2f}")
        yield Target(f"{name}, points ahead of dropping the lightest", ours - plain, at_least=0)
