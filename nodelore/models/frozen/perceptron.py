"""A two-layer perceptron on precomputed rows."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels
from nodelore.models.training import Schedule, load_weights, seeded, train, weights_of


def fit_perceptron(rows: np.ndarray, labels: Labels, settings: NetworkSettings, context: Context) -> Arrays:
    known = np.flatnonzero(labels.train >= 0)
    device = context.compute.device
    x, y = torch.tensor(rows[known], device=device), torch.tensor(labels.train[known], device=device).long()
    with seeded(context.seed):
        network = _build(rows.shape[1], settings, labels.classes).to(device)

        def loss(step: int) -> Tensor:
            batch = torch.randint(len(y), (256,))
            return nn.functional.cross_entropy(network(x[batch]), y[batch])

        steps = max(60, settings.epochs * len(y) // 256)
        schedule = Schedule(steps, settings.learning_rate, settings.weight_decay, warmup=0.1)
        train(network, loss, schedule, replace(context, checkpoints=None))
    return weights_of(network)


def apply_perceptron(rows: np.ndarray, weights: Arrays, settings: NetworkSettings) -> Arrays:
    with seeded(0), torch.no_grad():
        network = _build(rows.shape[1], settings, len(weights["3.bias"]))
        load_weights(network, weights)
        return {"probabilities": network(torch.from_numpy(rows)).softmax(dim=1).numpy()}


def _build(width: int, settings: NetworkSettings, classes: int) -> nn.Module:
    hidden = settings.hidden
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Dropout(settings.dropout), nn.Linear(hidden, classes))
