"""`shrink` with a cut-off, and under the log link."""

import io

import numpy as np
import pytest
from decision_cases import classifier, decided, frequency_model, policies
from numpy.testing import assert_array_equal
from sklearn.metrics import mean_poisson_deviance

from tsetlinkit import InputError, RuleRegressor, load, shrink

X, _, YEARS, CLAIMS = policies()


def pruned(model, *answers, **options):
    """By one rule, and opened again."""
    budget = shrink(model).shrinkage_.bytes_after - 1
    shrink(model, X, *answers, max_bytes=budget, **options).save(buffer := io.BytesIO())
    return load(io.BytesIO(buffer.getvalue()))


@pytest.mark.parametrize("label", ["high", "low"])
def test_the_decision_is_kept_and_scored(label):
    model, y = classifier(pos_label=label, threshold=0.25), np.where(CLAIMS > 3, "high", "low")
    assert_array_equal(shrink(model).predict(X), decided(model, X))
    small = pruned(model, y)
    assert (small.pos_label, small.threshold) == (label, 0.25)
    assert_array_equal(small.predict(X), decided(small, X))
    assert small.shrinkage_.changed == np.mean(decided(small, X) != decided(model, X))
    assert small.shrinkage_.score_after == np.mean(decided(small, X) == y)


def test_under_the_log_link_the_weakest_factor_goes_and_the_mean_stays():
    model = frequency_model()
    small = pruned(model, CLAIMS, exposure=YEARS)
    assert small._model.task.loss == model._model.task.loss
    assert sorted(str(rule.conditions[0])[0] for rule in small.rules()) == ["a", "b", "c"]
    assert small.predict(X).mean() == pytest.approx(model.predict(X).mean(), rel=1e-3)
    deviance, blank = (
        mean_poisson_deviance(CLAIMS, rates * YEARS)
        for rates in (small.predict(X), CLAIMS.sum() / YEARS.sum())
    )
    assert small.shrinkage_.score_after == pytest.approx(1 - deviance / blank)


def test_amounts_are_not_scored_as_rates():
    with pytest.raises(InputError, match=r"one unit of 'years'.*exposure="):
        shrink(frequency_model(), X, CLAIMS)
    with pytest.raises(InputError, match="exposure serves only"):
        shrink(frequency_model(), X, exposure=YEARS)
    assert shrink(frequency_model(), X, 0 * CLAIMS, exposure=1).shrinkage_.score_after is None


def test_a_quantile_model_stays_near_its_own_scores():
    model = RuleRegressor(4, 1, loss="quantile", quantile=0.9).fit(X, CLAIMS)
    small = pruned(model, CLAIMS)
    assert len(small.rules()) == len(model.rules()) - 1
    assert small.predict(X).mean() == pytest.approx(model.predict(X).mean(), rel=0.005)
    assert small.shrinkage_.score_after == pytest.approx(small.score(X, CLAIMS))


def test_intervals_are_kept_only_with_the_same_scores():
    model = frequency_model()
    assert_array_equal(shrink(model).predict_interval(X), model.predict_interval(X))
    with pytest.raises(InputError, match="pruned"):
        pruned(model).predict_interval(X)


def test_the_command_reads_the_exposure(tsetlin):
    frequency_model().save("model")
    X.assign(claims=CLAIMS, years=YEARS).to_csv("rows.csv", index=False)
    tsetlin("shrink model -o small --validation rows.csv")
    score = frequency_model().score(X, CLAIMS, exposure=YEARS)
    assert load("small").shrinkage_.score_after == pytest.approx(score)
