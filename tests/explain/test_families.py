import tracemalloc
from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import pytest
from family_cases import CASES, trained
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tsetlinkit import (
    Booleanizer,
    FuzzyTsetlinClassifier,
    ImageBooleanizer,
    InputError,
    TsetlinClassifier,
    theory,
)
from tsetlinkit._base.bits import Bits, RaggedArray, SparseBits, pack
from tsetlinkit._data.support import literal_frequencies
from tsetlinkit._model.conditions import Vocabulary

METHODS = {"patches": "matching patches", "fuzzy": "held conditions"}


@pytest.mark.parametrize("case", CASES)
def test_contributions_add_up_and_say_what_they_are(case):
    model, X, _ = trained(case)
    explanation = model.explain(X)
    is_classifier = hasattr(model, "classes_")
    scores = model.decision_function(X) if is_classifier else model.class_sums(X)[:, 0]
    assert_allclose(explanation.scores, scores)
    assert_allclose(explanation.baseline + explanation.contributions.sum(axis=1), scores, atol=1e-9)
    assert explanation.method == METHODS.get(case.split(",")[0], "shapley")
    assert ("not Shapley values" in str(explanation[0])) == (explanation.method != "shapley")
    assert_allclose(model.explain(X)[3:5].contributions, explanation.contributions[3:5], atol=1e-9)
    sizes = abs(explanation.contributions).reshape(len(scores), len(explanation.columns), -1)
    assert_allclose(model.importance(X)[explanation.columns], sizes.mean(axis=(0, 2)), atol=1e-9)


@pytest.mark.parametrize("case", [case for case in CASES if "quantity" not in case])
def test_the_rules_that_fired_add_up(case):
    model, X, _ = trained(case)
    explanation, sums = model.explain(X), model.class_sums(X)
    labels = model.classes_[-sums.shape[1] :].tolist()
    for row in range(5):
        votes = dict.fromkeys(labels, 0)
        for rule in explanation.fired(row):
            own = {rule.label: rule.weight + (rule.failed or 0) * rule.per_failure}
            for label, vote in (rule.weights or own).items():
                votes[label] += vote
        assert list(votes.values()) == sums[row].tolist()


@pytest.mark.parametrize("case", ["coalesced", "coalesced, two classes", "labels", "no negations"])
def test_shapley_values_match_their_definition(case):
    model, X, _ = trained(case)
    row, references, names = X[:1], X[1:5], list(X)

    def worth(known):
        cells = [(row if name in known else references)[name] for name in names]
        return model.decision_function(pd.DataFrame(product(*cells), columns=names)).mean(axis=0)

    expected = [
        sum(
            (worth({*known, name}) - worth(known)) / (4 * comb(3, size))
            for size in range(4)
            for known in combinations(set(names) - {name}, size)
        )
        for name in names
    ]
    assert_allclose(model.explain(row, reference=references).contributions[0], expected, atol=1e-9)


@pytest.mark.parametrize(("n_words", "n_references"), [(3000, 1000), (300, 2)])
def test_a_long_rule_has_the_shapley_values_that_symmetry_gives(n_words, n_references):
    """The rule lists every word as absent, and each word is in one reference row."""
    include = np.zeros((2, 1, 2 * n_words))
    include[1, 0, n_words:] = 1
    references = np.arange(n_words) % n_references == np.arange(n_references)[:, None]
    rows = np.zeros((3, n_words), dtype=int)
    rows[1, 0] = rows[2] = 1
    explanation = TsetlinClassifier.from_arrays(include).explain(
        rows, reference=references.astype(int)
    )
    q = 1 - 1 / n_references
    assert_allclose(explanation.baseline, q**n_words)
    assert_allclose(explanation.contributions[0], (1 - q**n_words) / n_words, rtol=1e-9)
    first = -q * np.mean(q ** np.arange(n_words))
    assert_allclose(explanation.contributions[1, 0], first, rtol=1e-9)
    assert_allclose(explanation.contributions[2], -(q**n_words) / n_words, rtol=1e-9)


def test_the_baseline_of_a_word_is_its_share_of_all_rows_with_the_empty_ones():
    notes = [f"{word} parcel number {at} sent" for at, word in enumerate(["free", "late"] * 30)]
    X = pd.DataFrame({"note": notes + [None] * 60})
    rules = {
        "a": [],
        "b": ['note contains "free"', ('note contains "late" AND note contains "sent"', 10)],
    }
    assert_allclose(TsetlinClassifier.from_rules(rules, X).explain(X, reference=X).baseline, 11 / 4)


def test_a_patch_shares_its_vote_among_the_pixels_it_tests_wherever_it_matches():
    image = np.array([[[1, 0, 1, 1], [0, 0, 1, 0], [1, 0, 0, 0]]])
    include = np.zeros((2, 3, 12))  # two bits each for row, column and pixels; then negations
    include[1, 0, [4, 6 + 5, 6 + 1]] = 1  # on, then off, in the first two rows
    include[1, 2, 0] = 1  # a position alone
    model = TsetlinClassifier.from_arrays(
        include,
        [[1, 1, 1], [8, 1, 5]],
        patch_shape=(1, 2),
        booleanizer=ImageBooleanizer().fit(image),
    )
    assert str(model.rules()[0]) == "on some patch: row <= 1 AND patch[0,0] AND NOT patch[0,1]"
    explanation = model.explain(image)
    assert explanation.baseline == 5
    assert explanation.contributions.reshape(3, 4).tolist() == [[2, 2, 0, 0], [0, 0, 2, 2], [0] * 4]


def test_a_fuzzy_vote_goes_to_the_conditions_that_hold():
    include = np.zeros((1, 2, 10))
    include[0, 0, :5] = include[0, 1, [0, 9]] = 1
    model = FuzzyTsetlinClassifier.from_arrays(include, tolerance=3)
    explanation = model.explain([[1, 1, 1, 1, 0]])
    assert explanation.baseline == -1  # the clause against keeps a vote if both conditions fail
    assert explanation.contributions.tolist() == [[0.5 - 1, 0.5, 0.5, 0.5, -1]]
    assert "(1 failed, so it votes +2)" in str(explanation)


def test_each_predicted_label_is_explained():
    model, X, _ = trained("labels")
    predicted = model.predict(X).sum(axis=1)
    both = str(model.explain(X)[int(predicted.argmax())])
    assert both.startswith("Prediction big, local; the score for big is +")
    assert "\nThe score for local is +" in both
    assert str(model.explain(X)[int(predicted.argmin())]).startswith("Prediction no label")


def test_rules_are_read_only_for_the_clauses_asked_for(monkeypatch):
    model, X, _ = trained("no negations")
    read, original = [], Vocabulary.conditions
    monkeypatch.setattr(Vocabulary, "conditions", lambda *a: read.append(a) or original(*a))
    explanation = model.explain(X)
    assert explanation.contributions.any()
    assert not read
    explanation.fired(0)
    assert len(read) == model.transform(X[:1]).sum()


@pytest.mark.parametrize("case", ["fuzzy", "fuzzy, two classes", "coalesced", "no negations"])
def test_a_counterfactual_flips_the_prediction(case):
    model, X, _ = trained(case)
    for at in range(5):
        found = model.counterfactual(row := X[at : at + 1])
        assert model.predict(row.assign(**found.changes)) == found.prediction != model.predict(row)


def test_a_sparse_row_is_read_as_its_dense_twin():
    model, X, y = trained("sparse")
    dense = (X.toarray() > 0).astype(int)
    twin = TsetlinClassifier.from_arrays(model.include_, model.weights_)
    assert_allclose(
        model.explain(X).contributions, twin.explain(dense, reference=dense).contributions
    )
    assert model.counterfactual(X[:1]) == twin.counterfactual(dense[:1])
    assert str(model.formulas(X, y, k=2)) == str(twin.formulas(dense, y, k=2))


def test_separability_judges_clauses_by_their_patches():
    images = np.eye(4, dtype=int).reshape(4, 2, 2) * np.array([0, 0, 1, 1])[:, None, None]
    include = np.zeros((2, 2, 6))
    include[1, 0, 2] = include[0, 0, 5] = include[0, 1, 2] = 1
    booleanizer = ImageBooleanizer().fit(images)
    model = TsetlinClassifier.from_arrays(
        include, patch_shape=(1, 1), booleanizer=booleanizer, learn_threshold=True
    )
    assert theory.separability(model, images, [0, 0, 1, 1])[1].separable
    assert not theory.separability(model, images, [0, 0, 1, 0])[1].separable


@pytest.mark.parametrize(
    ("case", "call", "message"),
    [
        ("patches", lambda model, X, y: model.counterfactual(X[:1]), "takes images or signals"),
        ("patches", lambda model, X, y: model.formulas(X), "Use rules"),
        ("patches", lambda model, X, y: model.explain(X, reference=X), "Leave reference out"),
        ("fuzzy", lambda model, X, y: model.explain(X, reference=X), "Leave reference out"),
        ("labels", lambda model, X, y: model.counterfactual(X[:1]), "several labels"),
        ("labels", lambda model, X, y: model.rules(X, y.big), "has 2 labels"),
        ("fuzzy", theory.separability, "a TsetlinClassifier"),
        ("coalesced", theory.separability, "a TsetlinClassifier"),
    ],
)
def test_what_has_no_meaning_is_refused(case, call, message):
    with pytest.raises(InputError, match=message):
        call(*trained(case))


def test_wide_sparse_rows_are_never_made_dense():
    n_rows, width = 50_000, 40_000  # 250 MB even as packed bits
    cells = np.arange(n_rows), np.arange(n_rows) * 5 % 1000
    X = sparse.csr_array((np.ones(n_rows), cells), shape=(n_rows, width))
    include = np.zeros((2, 1, 2 * width), dtype=bool)
    include[0, 0, width + 1 :] = include[1, 0, 5] = True
    model = TsetlinClassifier.from_arrays(include, booleanizer=Booleanizer().fit(X))
    tracemalloc.start()
    try:
        rules, explanation = model.rules(X), model.explain(X, reference=X)
        text, peak = str(explanation[1]), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 150e6
    assert [rule.rows for rule in rules] == [250, 250]
    assert text.splitlines()[2].endswith("  x5")
    assert len(repr(rules)) < 1000
    with pytest.raises(InputError, match=r"16 GB.*explanation\[:13421\]"):
        explanation.to_frame()
    with pytest.raises(InputError, match="columns="):
        model.counterfactual(X[:1])
    assert model.counterfactual(X[:1], columns=["x5"]).changes == {"x5": 1}


@pytest.mark.parametrize("n_rows", [1, 255, 700])
def test_literal_shares_are_the_means_of_the_literals(n_rows):
    rng = np.random.default_rng(0)
    true = rng.random((n_rows, 70)) < np.linspace(0, 1.01, 70)
    unknown = ~true & (rng.random(true.shape) < 0.3)
    listed = SparseBits(RaggedArray.of(true.sum(axis=1), np.nonzero(true)[1]), 70)
    for bits in Bits.of(true), Bits(pack(true), 70, pack(unknown)), listed:
        assert_array_equal(literal_frequencies(bits), bits.literals().mean(axis=0))
