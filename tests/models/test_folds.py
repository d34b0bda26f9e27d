import numpy as np

from nodelore.configs.methods import BlendSettings
from nodelore.models.contract import Context, Labels
from nodelore.models.folds import out_of_fold
from nodelore.models.registry import CONTENT, LINKS
from tests.views import accuracy, only, planted


def scored(view, given, classes=3):
    labels = Labels(given, np.full(view.size, -1), classes)
    return out_of_fold(only(view, *("keys", *CONTENT), *LINKS), labels, BlendSettings(), Context())


def test_flipped_labels_are_the_least_likely():
    view, truth = planted(200)
    given, flipped = truth.copy(), np.arange(0, 200, 20)
    given[flipped] = (truth[flipped] + 1) % 3
    assert set(np.argsort(scored(view, given)[np.arange(200), given])[:10]) == set(flipped)


def test_random_labels_cannot_be_predicted_and_the_confidence_says_so():
    view, _ = planted(300)
    given = np.random.default_rng(1).integers(3, size=300)
    probabilities = scored(view, given)
    assert accuracy(probabilities, given, slice(None)) < 0.42
    assert probabilities.max(axis=1).mean() < 0.42


def test_a_rare_class_is_not_predicted_for_the_common_one():
    view, _ = planted(300)
    given = (np.random.default_rng(1).random(300) < 0.05).astype(int)
    probabilities = scored(view, given, classes=2)
    assert probabilities.argmax(axis=1).sum() <= 3
    assert abs(probabilities[:, 1].mean() - given.mean()) < 0.02


def test_one_label_is_enough():
    probabilities = scored(planted(4)[0], np.array([0, -1, -1, -1]), classes=2)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
