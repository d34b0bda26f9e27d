"""What Odin's steps share: the network, its texts, a capped run of training, and the vectors of a whole view."""

import math
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from nodelore.configs.annotations import capped
from nodelore.configs.odin import EncoderSettings, TuneSettings
from nodelore.graph.randomness import mix
from nodelore.models.backbone import load_backbone, load_changed
from nodelore.models.contract import Arrays, Context, View
from nodelore.models.odin.batches import Reader
from nodelore.models.odin.network import Odin
from nodelore.models.odin.sampling import Sampler, sampler
from nodelore.models.odin.whole import encode_graph
from nodelore.models.pretrained import Tokens, without_head
from nodelore.models.training import Schedule, train


def load_network(settings: EncoderSettings, weights: Arrays | None, context: Context) -> Odin:
    """On the pretrained backbone, with whichever of its weights `weights` holds."""
    network = Odin(load_backbone(context.folder(str(settings.model)), context.compute), settings)
    load_changed(network, without_head(weights or {}))
    return network


def tokens_of(settings: EncoderSettings, context: Context) -> Tokens:
    if "tokens" not in context.loaded:
        context.loaded["tokens"] = Tokens(context.folder(str(settings.model)))
    return context.loaded["tokens"]


def reader(texts: list[str], tokens: Tokens, limit: int) -> Reader:
    return lambda row: tokens.framed(tokens([texts[row]], min(limit, tokens.longest) - 2)[0])


def training_reader(view: View, settings: EncoderSettings, context: Context) -> Reader:
    return cache(reader(view.features["text"], tokens_of(settings, context), settings.training_tokens))


def step_sampler(view: View, fanout: int, step: int, context: Context, hidden: np.ndarray | None = None) -> Sampler:
    links, keys = view.graphs["given"].undirected, view.features["keys"]
    return sampler(links, keys, fanout, context.seed, "neighbours", step, hidden=hidden)


def vectors_of(network: Odin, view: View, readout: float, context: Context) -> np.ndarray:
    """Each node's vector [size, D], from all of its neighbours. Their own are pooled in, with the weight `readout`."""
    read = reader(view.features["text"], tokens_of(network.settings, context), network.settings.tokens)
    links: sparse.csr_array = view.graphs["given"].undirected[: view.size]
    vectors = encode_graph(network, read, links, view.share, context)
    if not readout:
        return vectors
    voices = view.share("voices", np.maximum(np.diff(links.indptr), 1).astype(np.float32) ** -0.5)  # a hub says little
    near = links @ (voices[:, None] * view.share("encoded", vectors)) / np.maximum(links @ voices, 1e-12)[:, None]
    return network.vectors(torch.from_numpy(vectors + readout * near)).numpy()


def draw(keys: np.ndarray, count: float, size: int, seed: int) -> list[np.ndarray]:
    """Batches of at most `size` positions in `keys`, from shuffled passes, with about `count` positions in all."""
    batches: list[np.ndarray] = []
    each = math.ceil(len(keys) / size)
    steps = math.ceil(count * each / len(keys)) if each else 0
    while len(batches) < steps:
        batches += np.array_split(np.argsort(mix(keys, seed, "pass", len(batches))), each)
    return batches[:steps]


def learn(
    parts: Mapping[nn.Module, float],
    loss: Callable[[int, np.ndarray], Tensor],
    keys: np.ndarray,
    nodes: int,
    settings: EncoderSettings | TuneSettings,
    context: Context,
) -> None:
    """Minimise `loss(step, positions in keys)`. `parts` gives each module's rate; a later one overrides an earlier."""
    name, per_node = settings.cap
    count = context.within(capped(per_node, nodes), settings.epochs * len(keys), name)
    batches, whole = draw(keys, count, settings.batch, context.seed), nn.ModuleList(parts)
    if batches and any(weight.requires_grad for weight in whole.parameters()):
        schedule = Schedule.for_tuning(len(batches), 1.0, gains=parts)
        train(whole, lambda step: loss(step, batches[step]), schedule, context)


def rates(network: Odin, settings: EncoderSettings | TuneSettings) -> dict[nn.Module, float]:
    return {network: settings.learning_rate, network.aggregators: settings.graph_rate}
