"""A perceptron on twice convolved content."""

import numpy as np

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import content, fit_content
from nodelore.models.frozen.hops import convolution
from nodelore.models.frozen.perceptron import apply_perceptron, fit_perceptron


def fit(view: View, labels: Labels, settings: NetworkSettings, context: Context) -> Arrays:
    weights = fit_content(view, 256)
    return weights | fit_perceptron(_rows(view, weights), labels, settings, context)


def apply(view: View, weights: Arrays, settings: NetworkSettings, context: Context) -> Arrays:
    return apply_perceptron(_rows(view, weights), weights, settings)


def _rows(view: View, weights: Arrays) -> np.ndarray:
    links = convolution(view)
    return links @ view.share("second", links @ view.share("first", content(view, weights) @ weights["axes"]))
