"""Odin's first step, which reads no labels: masked node prediction plus masked language modelling (eq. 5 to 7)."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from nodelore.configs.odin import EncoderSettings
from nodelore.models.backbone import changed_weights, load_pretrained
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.odin.batches import encode_batch
from nodelore.models.odin.language import corrupt, has_head, language_head, language_loss
from nodelore.models.odin.learning import learn, rates, step_sampler, tokens_of, training_reader
from nodelore.models.odin.losses import link_loss
from nodelore.models.odin.network import Odin
from nodelore.models.training import seeded


def fit(view: View, labels: Labels | None, settings: EncoderSettings, context: Context) -> Arrays:
    network, head, parts = load_with_head(settings, context)
    pairs, keys = undirected_pairs(view)
    loss = objective(network, head, view, context)
    learn(parts, lambda step, batch: loss(step, pairs[batch]), keys, view.size, settings, context)
    return changed_weights(network)


def apply(view: View, weights: Arrays, settings: EncoderSettings, context: Context) -> Arrays:
    """Nothing: the next step goes on from the weights, and encodes the nodes itself."""
    return {}


def load_with_head(settings: EncoderSettings, context: Context) -> tuple[Odin, nn.Module, dict[nn.Module, float]]:
    """The network, its language head, and their learning rates."""
    folder = context.folder(str(settings.model))
    with seeded(context.seed):
        model = load_pretrained("AutoModelForMaskedLM", folder, context.compute, dtype=torch.float32)
    network, head = Odin(model.base_model, settings), language_head(model)
    head_rate = settings.learning_rate if has_head(model) else settings.graph_rate
    return network, head, {head: head_rate} | rates(network, settings)  # tied word vectors keep the backbone's rate


def undirected_pairs(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Each link once [E, 2], and a key for each that is the same in both directions."""
    pairs = np.transpose(sparse.triu(view.graphs["given"].undirected).nonzero())
    return pairs, view.features["keys"][pairs].sum(axis=1)


def objective(
    network: Odin, head: nn.Module, view: View, context: Context, encode: Callable = encode_batch
) -> Callable[[int, np.ndarray], Tensor]:
    """The loss of a step's links [B, 2], which no node of that step may use."""
    settings, keys, links = network.settings, view.features["keys"], view.graphs["given"].undirected
    read, tokens = training_reader(view, settings, context), tokens_of(settings, context)

    def loss(step: int, pairs: np.ndarray) -> Tensor:
        roots, sample = np.unique(pairs), step_sampler(view, settings.fanout, step, context, pairs)
        chosen = roots.tolist() if settings.language_weight else []
        masked = {root: corrupt(read(root), keys[[root]], tokens, context.seed, step) for root in chosen}
        vectors, states = encode(network, lambda row: masked[row][0] if row in masked else read(row), roots, sample)
        value = link_loss(vectors, roots, pairs, links, settings.scale)
        if not masked:
            return value
        places = [own for _, own in masked.values()]
        return value + settings.language_weight * language_loss(head, states, list(map(read, chosen)), places)

    return loss
