"""A graph convolutional network (Kipf and Welling, 2017): softmax(Â relu(Â X W₁) W₂).

X is the content on its principal axes. Â X is computed once, and training estimates the outer Â from a few sampled
neighbours, so a step costs the same on any graph.
"""

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from nodelore.configs.methods import GraphNetworkSettings, NetworkSettings
from nodelore.graph.products import product
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import fit_content, in_chunks, projected
from nodelore.models.frozen.hops import convolution, sample_neighbours
from nodelore.models.frozen.networks import fit_network, on
from nodelore.models.frozen.perceptron import Perceptron, load_perceptron

FANOUT = 4


def fit(view: View, labels: Labels, settings: GraphNetworkSettings, context: Context) -> Arrays:
    weights, links = fit_content(view, settings.width, context.previous), convolution(view)
    inputs, totals = product(links, projected(view, weights)), links.sum(axis=1)[:, None]

    def build(settings: NetworkSettings) -> Perceptron:
        return Perceptron(inputs.shape[1], labels.classes, settings)

    def scores(network: Perceptron, nodes: np.ndarray) -> Tensor:
        neighbours = sample_neighbours(links[nodes], torch.rand(len(nodes)).numpy(), FANOUT)
        return network(inputs[neighbours]).mean(dim=1) * on(network, totals[nodes])

    return weights | fit_network(build, scores, labels, settings, context)


@torch.no_grad()
def apply(view: View, weights: Arrays, settings: GraphNetworkSettings, context: Context) -> Arrays:
    network, links = load_perceptron(weights, settings, context), convolution(view)
    inputs = product(links, view.share("content", projected(view, weights)))
    scores = in_chunks(view.size, lambda rows: network(inputs[rows]).cpu().numpy())
    return {"probabilities": softmax(product(links, view.share("scores", scores)), axis=1)}
