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
    total = sum(len(sequence) for sequence in sequences(0))
    budget = context.within(capped(settings.tokens_per_node, view.size), settings.epochs * total, "training tokens")
    each_pass = math.ceil(len(rows) / settings.batch)
    steps = max(math.ceil(budget / total * each_pass), FEWEST_STEPS)
    # `moments` needs a fair sample: so batches are not sorted by length, and are split no finer than into pairs.
    drawn = draw_batches(np.zeros(len(rows)), view.features["keys"][rows], steps, settings.batch, context.seed)
    batches = [np.resize(step // each_pass * len(rows) + at, ((len(at) + 1) // 2, 2)) for step, at in enumerate(drawn)]

    def pairs_loss(pairs: np.ndarray) -> Tensor:
        passes, places = np.divmod(pairs.ravel(), len(rows))
        spelled = sequences(int(passes[0]))
        return loss([spelled[at] for at in places], rows[places])

    train(network, pairs_loss, Schedule.for_tuning(steps, settings.learning_rate), context, batches=batches)


def moments(states: Tensor) -> tuple[Tensor, Tensor]:
    """Each dimension's mean and deviation: [B, D] -> [D], [D].

    A language model's states are mostly a constant and a few huge dimensions. Read raw, they take far longer to train.
    """
    return states.mean(0), (states.var(0, correction=0) + EPSILON).sqrt()


def standardised(states: Tensor) -> Tensor:
    mean, deviation = moments(states)
    return (states - mean) / deviation
