"""Every loss agrees with itself, and with scikit-learn's metric."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss, mean_pinball_loss, mean_squared_error, mean_tweedie_deviance

from tsetlinkit._base.partitions import Moments
from tsetlinkit._model.losses import Pinball, Tweedie
from tsetlinkit._model.task import Binary, Multiclass, Regression

N_ROWS, STEP = 200, 1e-5
TASKS = Regression(), Binary(np.arange(2)), Multiclass(np.arange(4))
each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: type(task.loss).__name__)


def drawn(task):
    rng = np.random.default_rng(0)
    y = rng.normal(5, 3, N_ROWS) if task.is_regression else rng.choice(task.classes, N_ROWS) * 1.0
    return task.loss, y, rng.normal(size=(task.n_outputs, N_ROWS))


def slope(function, scores, output):
    step = STEP * np.eye(len(scores))[output, :, None]
    return (function(scores + step) - function(scores - step)) / (2 * STEP)


@each_task
def test_the_derivatives_are_those_of_the_value(task):
    loss, y, scores = drawn(task)
    at = loss.derivatives(y, scores)
    assert loss.link == task.link
    assert_allclose(at.losses, loss.value(y, scores)[0])
    assert_allclose(at.gradients, task.outcomes(y)[-task.n_outputs :] - loss.mean(scores))
    for output in range(task.n_outputs):
        first = slope(lambda s: loss.value(y, s)[0], scores, output)
        second = slope(lambda s: -loss.derivatives(y, s).gradients, scores, output)
        assert_allclose(at.gradients[output], -first, atol=1e-6)
        assert_allclose(at.hessians[output], second[output], atol=1e-6)


@each_task
def test_the_value_is_scikit_learns(task):
    loss, y, scores = drawn(task)
    if task.is_regression:
        expected = mean_squared_error(y, scores[0]) / 2
    else:
        expected = log_loss(y, task.predict_proba(scores.T))
    assert loss.value(y, scores).mean() == pytest.approx(expected)


@each_task
def test_the_gradient_vanishes_at_the_intercept(task):
    loss, y, _ = drawn(task)
    weights = np.linspace(0.1, 2, N_ROWS)
    moments = Moments.of(y, weights)
    offset, scale = loss.standardisation(moments)
    intercept = loss.intercept(np.bincount(task.strata(y), weights), moments)
    at = loss.derivatives((y - offset) / scale, np.repeat(intercept[:, None], N_ROWS, axis=1))
    assert_allclose(at.gradients @ weights, 0, atol=1e-9)
    scatter, curvature = at.gradients[0] ** 2 @ weights, at.hessians[0] @ weights
    assert loss.dispersion(scatter, curvature) == pytest.approx(1)


@pytest.mark.parametrize(
    "loss", [Tweedie(1), Tweedie(1.3), Tweedie(2), Pinball(0.8), Pinball(0.2, spread=0.5)], ids=repr
)
def test_a_regression_loss_is_scikit_learns_and_has_that_gradient(loss):
    rng = np.random.default_rng(0)
    y, scores = rng.gamma(2, size=N_ROWS), rng.normal(size=(1, N_ROWS))
    first = slope(lambda s: loss.value(y, s), scores, 0)
    assert_allclose(loss.derivatives(y, scores).gradients, -first, atol=1e-6)
    if isinstance(loss, Tweedie):
        y[:50] *= loss.power == 2
        expected = mean_tweedie_deviance(y, np.exp(scores[0]), power=loss.power) / 2
    else:
        loss = Pinball(loss.quantile)
        expected = mean_pinball_loss(y, scores[0], alpha=loss.quantile)
    assert loss.value(y, scores).mean() == pytest.approx(expected)


def test_flipped_labels_bound_the_loss_of_a_sure_mistake():
    loss, y, scores = drawn(TASKS[1])
    flipped = loss.with_flips(0.1)
    assert_allclose(flipped.value(y, 50 * (1 - 2 * y[None])), -np.log(0.1))
    assert flipped.value(y, scores).mean() == pytest.approx(log_loss(y, flipped.mean(scores)[0]))
    first = slope(lambda s: flipped.value(y, s), scores, 0)
    assert_allclose(flipped.derivatives(y, scores).gradients, -first, atol=1e-6)
