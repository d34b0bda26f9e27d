"""The baseline that ignores the graph: a perceptron on each node's own content."""

from functools import partial

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import content, fit_content
from nodelore.models.frozen.perceptron import apply_perceptron, fit_perceptron


def fit(view: View, labels: Labels, settings: NetworkSettings, context: Context) -> Arrays:
    weights = fit_content(view)
    return weights | fit_perceptron(partial(content, view, weights), labels, settings, context)


def apply(view: View, weights: Arrays, settings: NetworkSettings, context: Context) -> Arrays:
    return apply_perceptron(partial(content, view, weights), view.size, weights, settings, context)
