"""Two PyG layers on the content's principal axes, trained on sampled neighbourhoods."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import sparse
from scipy.special import softmax
from torch import Tensor, nn

from nodelore.configs.methods import GraphNetworkSettings, NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.content import fit_content, in_chunks, projected
from nodelore.models.frozen.hops import neighbourhood, sample_neighbours
from nodelore.models.frozen.networks import GAIN, Dropout, fit_network, on, restored

FANOUT = 5

Layer = Callable[[int, int], nn.Module]  # a bipartite PyG layer, from its input and output widths


class TwoLayers(nn.Module):
    def __init__(self, layer: Layer, width: int, classes: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.layers = nn.ModuleList([layer(width, settings.hidden), layer(settings.hidden, classes)])
        self.dropouts = nn.ModuleList([Dropout(settings.dropout), Dropout(settings.dropout)])

    def forward(self, depth: int, x: Tensor, targets: Tensor, edges: Tensor) -> Tensor:
        """One layer. `targets` [B] are rows of `x` [S, D]; `edges` [2, E] go from rows to targets. -> [B, out]."""
        x = self.dropouts[depth](x.relu() if depth else GAIN * x)
        return self.layers[depth]((x, x.index_select(0, targets)), edges)


def fit_layers(layer: Layer, view: View, labels: Labels, settings: GraphNetworkSettings, context: Context) -> Arrays:
    weights, links = fit_content(view, settings.width, context.previous), neighbourhood(view)
    inputs = projected(view, weights)

    def sampled(nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sources = sample_neighbours(links[nodes], torch.rand(len(nodes)).numpy(), FANOUT)
        return _block(nodes, sources.ravel(), np.full(len(nodes), FANOUT))

    def scores(network: TwoLayers, nodes: np.ndarray) -> Tensor:
        near, *inner = sampled(nodes)
        far, *outer = sampled(near)
        hidden = network(0, *(on(network, part) for part in (inputs[far], *outer)))
        return network(1, hidden, *(on(network, part) for part in inner))

    def build(settings: NetworkSettings) -> TwoLayers:
        return TwoLayers(layer, inputs.shape[1], labels.classes, settings)

    return weights | {"classes": np.array([labels.classes])} | fit_network(build, scores, labels, settings, context)


def apply_layers(layer: Layer, view: View, weights: Arrays, settings: GraphNetworkSettings, context: Context) -> Arrays:
    values, links = projected(view, weights), neighbourhood(view)
    width, classes = values.shape[1], weights["classes"].item()
    network = restored(lambda: TwoLayers(layer, width, classes, settings), weights, context)
    for depth in range(2):
        values = _whole_layer(network, depth, view.share(f"layer{depth}", values), links)
    return {"probabilities": softmax(values, axis=1)}


@torch.no_grad()
def _whole_layer(network: TwoLayers, depth: int, values: np.ndarray, links: sparse.csr_array) -> np.ndarray:
    """One layer over every neighbour: [size + known, D] -> [size, out]."""

    def chunk(rows: slice) -> np.ndarray:
        part = links[rows]
        read, *block = _block(np.arange(rows.start, rows.stop), part.indices, np.diff(part.indptr))
        return network(depth, *(on(network, array) for array in (values[read], *block))).cpu().numpy()

    return in_chunks(links.shape[0], chunk)


def _block(nodes: np.ndarray, sources: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct nodes to read, then `nodes` and their edges, numbered among those. Each has `counts` sources."""
    read, places = np.unique(np.concatenate([nodes, sources]), return_inverse=True)
    return read, places[: len(nodes)], np.stack([places[len(nodes) :], np.repeat(np.arange(len(nodes)), counts)])
