"""Odin tuned on a few links, or a few nodes' class names, to rank them (§5.5, 5.7 and 5.8)."""

import numpy as np
from torch import Tensor

from nodelore.configs.odin import OdinSettings
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import Context, Examples, Vectors, View
from nodelore.models.odin.batches import encode_batch
from nodelore.models.odin.learning import learn, load_network, rates, step_sampler, training_reader, vectors_of
from nodelore.models.odin.losses import link_loss, name_loss


def match(view: View, examples: Examples, settings: OdinSettings, context: Context) -> tuple[Vectors, Vectors]:
    size, names = view.size, examples.names or []
    view, answers = _with_names(view, names), examples.answers + size * bool(names)
    network, scale = load_network(settings.encoder, context.earlier, context), settings.encoder.scale
    read, links = training_reader(view, settings.encoder, context), view.graphs["given"].undirected

    def loss(step: int, batch: np.ndarray) -> Tensor:
        rows = np.column_stack([examples.queries[batch], answers[batch]])
        roots, sample = np.unique(rows), step_sampler(view, settings.encoder.fanout, step, context, rows[:, :2])
        vectors, _ = encode_batch(network, read, roots, sample)
        if names:
            return name_loss(vectors, roots, rows[:, 0], rows[:, 1:], scale)
        return link_loss(vectors, roots, rows, links, scale)

    keys = view.features["keys"][examples.queries] + view.features["keys"][answers[:, 0]]
    learn(rates(network, settings.tune), loss, keys, size, settings.tune, context)
    vectors = vectors_of(network, view, settings.readout, context)
    return vectors[:size], vectors[size:] if names else vectors


def _with_names(view: View, names: list[str]) -> View:
    """The names join the graph as nodes without links."""
    size, given = view.size + len(names), view.graphs["given"]
    features = {"keys": np.append(view.features["keys"], node_keys(names)), "text": [*view.features["text"], *names]}
    return View(size, features, {"given": Graph(size, given.source, given.target)})
