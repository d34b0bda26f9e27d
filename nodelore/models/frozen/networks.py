"""What the small networks share: minibatch training on the labelled nodes, and reloading."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels
from nodelore.models.frozen.content import in_chunks
from nodelore.models.frozen.search import searched
from nodelore.models.training import Schedule, load_weights, seeded, train, weights_of

BATCH = 256
STEPS = 100, 4000  # the fewest and the most
GAIN = 4.0  # inputs are rows of about unit length, which default initial weights would barely hear

Network = TypeVar("Network", bound=nn.Module)


def fit_network(
    build: Callable[[NetworkSettings], Network],
    scores: Callable[[Network, np.ndarray], Tensor],
    labels: Labels,
    settings: NetworkSettings,
    context: Context,
    steps_per_class: int = 1,
) -> Arrays:
    """Minimise the cross-entropy of `scores(network, nodes)`: [B] -> [B, classes].

    The schedule is fixed and ends at a rate of zero. So the validation labels stay fresh for the blend, and a refit
    needs none. A batch holds few examples of each of many classes, so those lengthen it.
    """
    device = context.compute.device
    nodes = np.flatnonzero(labels.train >= 0)
    batches = max(-(-len(nodes) // BATCH), 1)

    def fitted(settings: NetworkSettings) -> Network:
        with seeded(context.seed):
            network = build(settings).to(device)
            order = lru_cache(1)(lambda epoch: np.random.default_rng([context.seed, epoch]).permutation(nodes))

            def loss(step: int) -> Tensor:
                batch = order(step // batches)[step % batches :: batches]
                return nn.functional.cross_entropy(scores(network, batch), on(network, labels.train[batch]).long())

            wanted = max(settings.epochs * batches, steps_per_class * labels.classes)
            steps = int(np.clip(wanted, *STEPS)) if len(nodes) else 0
            decay = settings.weight_decay * STEPS[0] / max(steps, 1)
            schedule = Schedule(steps, settings.learning_rate, decay, warmup=0.1)
            train(network, loss, schedule, replace(context, checkpoints=None))
        return network

    def validation_loss(settings: NetworkSettings) -> float:
        network, held = fitted(settings), np.flatnonzero(labels.val >= 0)
        with seeded(context.seed):
            predicted = probabilities_of(len(held), lambda rows: scores(network, held[rows]))
        return -float(np.log(predicted[np.arange(len(held)), labels.val[held]] + 1e-6).mean())

    settings, record = searched(settings, validation_loss, labels, context)
    return weights_of(fitted(settings)) | record


def restored(build: Callable[[], Network], weights: Arrays, context: Context) -> Network:
    """The network that holds `weights`, built once for as long as they stay the same."""
    if context.loaded.get("weights") is not weights:
        with seeded(0):
            network = build()
        load_weights(network, weights)
        context.loaded.update(weights=weights, network=network.to(context.compute.device))
    return context.loaded["network"]


def probabilities_of(size: int, scores: Callable[[slice], Tensor]) -> np.ndarray:
    with torch.no_grad():
        return in_chunks(size, lambda rows: scores(rows).softmax(dim=1).cpu().numpy())


def on(network: nn.Module, values: np.ndarray) -> Tensor:
    """The values on the network's device."""
    return torch.as_tensor(values, device=next(network.parameters()).device)


class Dropout(nn.Module):
    """Dropout that reads its mask from one stored noise, at a random offset. Fresh draws would dominate a CPU step."""

    OFFSETS = 1 << 16

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate, self.noise = rate, torch.empty(0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        if len(self.noise) < x.numel() + self.OFFSETS:
            self.noise = ((torch.rand(x.numel() + 2 * self.OFFSETS) >= self.rate) / (1 - self.rate)).to(x)
        start = int(torch.randint(self.OFFSETS, ()))
        return x * self.noise[start : start + x.numel()].view(x.shape)
