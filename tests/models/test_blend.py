import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.special import softmax

from nodelore.configs.methods import BlendSettings
from nodelore.metrics.classification import calibration_error
from nodelore.models import blend
from nodelore.models.contract import Labels

SIZE, CLASSES = 6000, 4


def witness(truth, strength, seed):
    """The exact log-likelihoods of each class, given a noisy sight of the true one."""
    return strength * (strength * np.eye(CLASSES)[truth] + np.random.default_rng(seed).normal(size=(SIZE, CLASSES)))


def fitted(logits, truth, rows):
    probabilities = {name: softmax(values, axis=1) for name, values in logits.items()}
    val = np.full(SIZE, -1)
    val[rows] = truth[rows]
    result = blend.fit(probabilities, Labels(np.full(SIZE, -1), val, CLASSES), BlendSettings())
    result = blend.Blend(**json.loads(json.dumps(asdict(result), allow_nan=False)))
    assert sum(result.weights.values()) == pytest.approx(1)
    return result, blend.apply(result, {name: values for name, values in probabilities.items() if result.weights[name]})


@pytest.fixture
def truth():
    return np.random.default_rng(7).integers(CLASSES, size=SIZE)


def test_recovers_the_posterior_of_independent_miscalibrated_witnesses(truth):
    first, second = witness(truth, 1.0, 1), witness(truth, 1.5, 2)
    _, blended = fitted({"bold": 2 * first, "timid": second / 3}, truth, slice(2000))
    assert np.abs(blended - softmax(first + second, axis=1)).mean() < 0.015


@pytest.mark.parametrize("labels", [30, 2000])
def test_leans_on_a_far_better_method(truth, labels):
    logits = {f"poor{seed}": witness(np.roll(truth, seed), 1.0, seed) for seed in (1, 2, 3)}
    result, _ = fitted(logits | {"good": witness(truth, 3.0, 0)}, truth, slice(labels))
    assert result.weights["good"] > 0.75


def test_a_method_that_only_misleads_gets_exactly_no_weight(truth):
    result, _ = fitted({"good": witness(truth, 2.0, 0), "wrong": -witness(truth, 1.0, 1)}, truth, slice(500))
    assert result.weights == {"good": 1, "wrong": 0}


@pytest.mark.parametrize("labels", [0, 1, 4])
def test_few_labels_leave_equal_methods_about_equal(truth, labels):
    logits = {"a": witness(truth, 2.0, 1), "b": witness(truth, 2.0, 2)}
    _, blended = fitted(logits, truth, slice(labels))
    assert (blended.argmax(axis=1) == truth).mean() >= (logits["a"].argmax(axis=1) == truth).mean() - 0.02


def test_copes_with_methods_that_are_certain_and_wrong(truth):
    _, blended = fitted({"wrong": 1e4 * np.eye(CLASSES)[(truth + 1) % CLASSES]}, truth, slice(100))
    assert blended.max() < 0.4


def test_balanced_labels_are_corrected_towards_the_graphs_class_shares():
    shares = np.array([0.7, 0.1, 0.1, 0.1])
    truth = np.random.default_rng(0).choice(CLASSES, SIZE, p=shares)
    rows = np.concatenate([np.flatnonzero(truth == number)[:16] for number in range(CLASSES)])
    logits = witness(truth, 1.5, 1)
    _, blended = fitted({"only": logits}, truth, rows)
    blind, corrected, ideal = ((p.argmax(axis=1) == truth).mean() for p in (logits, blended, logits + np.log(shares)))
    assert corrected - blind > 0.7 * (ideal - blind)


@pytest.mark.parametrize(("shares", "spread"), [([0.4, 0.3, 0.25, 0.05], 0.5), ([0.25] * 4, 0)])
def test_unlabelled_junk_does_not_sway_the_other_nodes(shares, spread):
    random = np.random.default_rng(0)
    truth = random.choice(CLASSES, SIZE, p=shares)
    logits = witness(truth, 1.5, 1)
    logits[2000:] = [0, 0, 0, 2] + spread * random.normal(size=(SIZE - 2000, CLASSES))  # off topic, or all blank
    rows = np.concatenate([np.flatnonzero(truth == at)[: int(400 * share)] for at, share in enumerate(shares)])
    result, _ = fitted({"only": logits}, truth, rows)
    assert np.abs(result.offsets).max() < 0.1


def test_confidence_allows_for_noisy_labels_and_keeps_the_class(truth):
    logits = witness(truth, 2.5, 0)
    noisy = np.where(np.arange(SIZE) % 5, truth, np.roll(truth, 1))  # no one temperature fits this
    result, blended = fitted({"only": logits}, noisy, slice(3000))
    plain = blend.apply(replace(result, confidence=(1, 0)), {"only": softmax(logits, axis=1)})
    assert (blended.argmax(axis=1) == plain.argmax(axis=1)).all()
    right = (blended.argmax(axis=1) == noisy)[3000:]
    ours, before = (calibration_error(values.max(axis=1)[3000:], right) for values in (blended, plain))
    assert ours < 0.04 < before
