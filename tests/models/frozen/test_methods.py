from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Context, Labels
from nodelore.models.frozen.networks import fit_network
from nodelore.models.frozen.ridge import SHARPNESS, solve_ridge
from nodelore.models.frozen.search import searched
from tests.views import accuracy, labelled, only, planted, run


@pytest.mark.parametrize(("classes", "steps"), [(3, 100), (150, 150)])
def test_a_network_takes_at_least_a_step_a_class(classes, steps):
    labels, batches = Labels(np.arange(300) % classes, np.full(300, -1), classes), []

    def scores(network, nodes):
        batches.append(nodes)
        return network(torch.ones(len(nodes), 1))

    fit_network(lambda _: torch.nn.Linear(1, classes), scores, labels, NetworkSettings(), Context())
    assert len(batches) == steps


def test_directed_reads_links_that_join_unlike_classes():
    view, truth = planted(300, noise=100, offset=1)
    view, (labels, test) = only(view, "vectors", "given"), labelled(truth)
    assert accuracy(run("text", view, labels)[1], truth, test) < 0.55
    assert accuracy(run("directed", view, labels)[1], truth, test) > 0.9


def test_semantic_edges_stand_in_for_missing_links():
    view, truth = planted(600, noise=0.7)
    labels, test = labelled(truth)
    graphs = {"given": replace(view.graphs["given"], source=truth[:0], target=truth[:0])}
    bare = replace(only(view, "vectors"), graphs=graphs)
    linked = replace(bare, graphs=graphs | {"semantic": view.graphs["given"]})
    without, with_them = (accuracy(run("smooth", each, labels)[1], truth, test) for each in (bare, linked))
    assert with_them > without + 0.1


def test_ridge_matches_scikit_learn():
    random = np.random.default_rng(0)
    x, y = random.random((40, 6), np.float32), random.random((40, 3), np.float32)
    matrix, bias = solve_ridge(x, y, 0.5)
    np.testing.assert_allclose(x @ matrix + bias, Ridge(0.5).fit(x, y).predict(x), atol=1e-4)


def test_words_matches_scikit_learn():
    view, truth = planted()
    words, y = sparse.csr_array(view.features["words"]).toarray(), np.eye(3)[truth]
    expected = Ridge(0.5, fit_intercept=False).fit(words, y - 1 / 3).predict(words)
    _, probabilities = run("words", view, Labels(truth, np.full(view.size, -1), 3))
    np.testing.assert_allclose(probabilities, softmax(SHARPNESS * expected, axis=1), atol=1e-3)


def test_a_search_is_bounded_seeded_and_kept_for_the_refit():
    labels, settings, tried = labelled(np.arange(10) % 2)[0], NetworkSettings(trials=8), []

    def loss(candidate):
        tried.append(candidate)
        return abs(candidate.dropout - 0.7)

    best, record = searched(settings, loss, labels, Context())
    assert len(tried) == 9
    assert tried[0] == settings
    assert best == min(tried, key=lambda candidate: abs(candidate.dropout - 0.7)) != settings
    assert searched(settings, loss, labels, Context())[0] == best
    assert searched(settings, None, replace(labels, val=np.full(10, -1)), Context(previous=record))[0] == best


def test_a_search_rescues_a_bad_learning_rate():
    view, truth = planted()
    labels, test = labelled(truth)
    _, probabilities = run("text", view, labels, NetworkSettings(hidden=16, learning_rate=1e-7, trials=2))
    assert accuracy(probabilities, truth, test) > 0.9
