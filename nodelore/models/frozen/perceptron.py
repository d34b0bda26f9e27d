"""A two-layer perceptron on precomputed rows."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels
from nodelore.models.frozen.content import Rows
from nodelore.models.frozen.networks import GAIN, Dropout, fit_network, on, probabilities_of, restored

Inputs = Callable[[Rows], np.ndarray]  # some nodes' rows, as float32 [B, D]


class Perceptron(nn.Module):
    def __init__(self, width: int, classes: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, settings.hidden), nn.Linear(settings.hidden, classes)
        self.drop_inputs, self.drop_hidden = Dropout(settings.dropout), Dropout(settings.dropout)

    def forward(self, rows: np.ndarray) -> Tensor:
        """W₂ relu(W₁ x): [..., D] -> [..., classes]."""
        x = on(self, rows)
        if torch.is_autocast_enabled(x.device.type):
            x = x.bfloat16()  # now rather than after dropout, which halves the memory that it moves
        return self.second(self.drop_hidden(self.first(self.drop_inputs(x)).relu() * GAIN))


def fit_perceptron(inputs: Inputs, labels: Labels, settings: NetworkSettings, context: Context) -> Arrays:
    def build(settings: NetworkSettings) -> Perceptron:
        return Perceptron(inputs(slice(1)).shape[1], labels.classes, settings)

    return fit_network(build, lambda network, nodes: network(inputs(nodes)), labels, settings, context)


def load_perceptron(weights: Arrays, settings: NetworkSettings, context: Context) -> Perceptron:
    width, classes = weights["first.weight"].shape[1], len(weights["second.bias"])
    return restored(lambda: Perceptron(width, classes, settings), weights, context)


def apply_perceptron(inputs: Inputs, size: int, weights: Arrays, settings: NetworkSettings, context: Context) -> Arrays:
    network = load_perceptron(weights, settings, context)
    return {"probabilities": probabilities_of(size, lambda rows: network(inputs(rows)))}
