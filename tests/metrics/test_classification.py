import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import accuracy_score, f1_score

from nodelore.metrics.classification import accuracy, calibration_error, macro_f1, wilson_interval

RANDOM = np.random.default_rng(0)
PROBABILITIES, TRUTH = RANDOM.dirichlet([0.3] * 5, 400), RANDOM.integers(1, 6, 400)


def test_accuracy_and_macro_f1_equal_scikit_learn():
    predicted = PROBABILITIES.argmax(axis=1)
    assert accuracy(PROBABILITIES, TRUTH) == accuracy_score(TRUTH, predicted)
    assert macro_f1(predicted, TRUTH) == pytest.approx(f1_score(TRUTH, predicted, average="macro"))


def test_calibration_error_equals_the_weighted_gaps_of_scikit_learns_curve():
    confidence = PROBABILITIES.max(axis=1)
    right = RANDOM.random(400) < 0.6
    observed, stated = calibration_curve(right, confidence, n_bins=10)
    counts = np.histogram(confidence, np.linspace(0, 1, 11))[0]
    expected = np.average(np.abs(observed - stated), weights=counts[counts > 0])
    assert calibration_error(confidence, right) == pytest.approx(expected)


@pytest.mark.parametrize("successes", [0, 17, 20])
def test_the_interval_equals_scipy(successes):
    expected = binomtest(successes, 20).proportion_ci(method="wilson")
    assert wilson_interval(successes, 20) == pytest.approx(tuple(expected), abs=1e-6)
