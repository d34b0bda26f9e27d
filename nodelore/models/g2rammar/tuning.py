"""What both of G²rammar's steps do to train: capped passes over nodes, each pass on new walks."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from torch import Tensor, nn

from nodelore.configs.annotations import capped
from nodelore.configs.g2rammar import ClassifierSettings, PretrainSettings
from nodelore.models.contract import Context, View
from nodelore.models.plm.tuning import FEWEST_STEPS, draw_batches
from nodelore.models.training import Schedule, train

EPSILON = 1e-5


def tune(
    network: nn.Module,
    sequences: Callable[[int], list[np.ndarray]],
    loss: Callable[[list[np.ndarray], np.ndarray], Tensor],
    rows: np.ndarray,
    view: View,
    settings: PretrainSettings | ClassifierSettings,
    context: Context,
) -> None:
    """`sequences(n)` spells `rows` for pass n, and `loss` takes a batch of those, with its rows."""
    sequences = lru_cache(1)(sequences)
    length = np.mean([len(sequence) for sequence in sequences(0)])
    examples = min(settings.epochs * len(rows), capped(settings.tokens_per_node, view.size) / length)
    steps, each_pass = max(math.ceil(examples / settings.batch), FEWEST_STEPS), math.ceil(len(rows) / settings.batch)
    # Not sorted by length: lengths hardly differ, and `moments` needs each batch to be a fair sample.
    batches = draw_batches(np.zeros(len(rows)), view.features["keys"][rows], steps, settings.batch, context.seed)

    def step_loss(step: int) -> Tensor:
        drawn = sequences(step // each_pass)
        return loss([drawn[at] for at in batches[step]], rows[batches[step]])

    train(network, step_loss, Schedule(steps, settings.learning_rate, weight_decay=0.01, warmup=0.1, clip=1.0), context)


def moments(states: Tensor) -> tuple[Tensor, Tensor]:
    """Each dimension's mean and deviation: [B, D] -> [D], [D].

    A language model's states are mostly a constant and a few huge dimensions. Read raw, they take far longer to train.
    """
    return states.mean(0), (states.var(0, correction=0) + EPSILON).sqrt()


def standardised(states: Tensor) -> Tensor:
    mean, deviation = moments(states)
    return (states - mean) / deviation
