from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import softmax
from scipy.stats import entropy

from nodelore.configs.plm import Selecting
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import Context, Labels, View
from nodelore.models.plm import selector
from nodelore.models.pretrained import Tokens
from tests import samples


def test_the_summary_and_the_divergence_follow_equations_6_to_11():
    torch.manual_seed(0)
    network = selector.Selector(token_width=6, context_width=5, width=4, classes=3).requires_grad_(False)
    tokens, context = torch.randn(1, 5, 6), torch.randn(1, 5)
    logits, divergence = network(tokens, context, torch.tensor([[True, True, True, False, False]]))
    alpha = softmax((network.key(tokens[0, :3]) @ network.query(context[0])).numpy() / 2)
    assert logits[0].numpy() == pytest.approx(network.head(torch.tensor(alpha) @ tokens[0, :3]).numpy(), abs=1e-5)
    assert divergence.item() == pytest.approx(entropy(alpha, [1 / 3] * 3), abs=1e-5)


def test_it_learns_to_prefer_the_words_that_tell_the_class(tiny_encoder):
    nodes, _ = samples.graph(240)
    classes, none = np.arange(240) % 3, np.empty(0, int)
    features = {
        "keys": node_keys(nodes["id"]),
        "text": nodes["text"].to_list(),
        "vectors": np.eye(3, dtype="f")[classes * 0],
    }
    view, context = View(240, features, {"given": Graph(240, none, none)}), Context(folder=lambda _: tiny_encoder)
    telling = Tokens(tiny_encoder)([" ".join(samples.TOPICS.values())], 99)[0]

    def best(settings):
        outputs = selector.apply(
            view, selector.fit(view, Labels(classes, classes * 0 - 1, 3), settings, context), settings, context
        )
        return outputs["ranks"].argmin(axis=1), np.isin(outputs["tokens"][outputs["ranks"] == 0], telling).mean()

    settings = Selecting(epochs=150, learning_rate=0.02)
    assert best(settings)[1] > 0.85
    assert (best(replace(settings, scores="head"))[0] == 0).all()
    places, share = best(replace(settings, scores="random"))
    assert len(set(places)) == 9
    assert share == pytest.approx(4 / 9, abs=0.1)
