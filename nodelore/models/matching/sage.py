"""GraphSAGE on frozen sentence vectors, trained to tell each link from the other links of its batch."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.graph.adjacency import row_means
from nodelore.models.contract import Context, Examples, Vectors, View
from nodelore.models.odin.aggregator import Aggregator
from nodelore.models.odin.batches import mean_of
from nodelore.models.odin.learning import draw, step_sampler
from nodelore.models.odin.losses import link_loss
from nodelore.models.odin.pretrain import undirected_pairs
from nodelore.models.odin.sampling import unfold
from nodelore.models.training import Schedule, train

LAYERS, FANOUT, BATCH, SCALE, RATE = 2, 5, 256, 10.0, 1e-3
EPOCHS, MOST_LINKS = 3, 100_000


class Layer(nn.Module):
    """h' = PReLU(h + W₁ mean(neighbours) + W₂ h), at unit length. It starts as a mean of the two."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.aggregate, self.activation = Aggregator(torch.eye(width) / 2), nn.PReLU(init=1.0)

    def forward(self, own: Tensor, near: Tensor) -> Tensor:
        return nn.functional.normalize(self.activation(own + self.aggregate(own, near)).float(), dim=1)


def match(view: View, examples: Examples, settings: None, context: Context) -> tuple[Vectors, Vectors]:
    """The examples of `link` are among the links that it trains on. A name is a node without neighbours."""
    inputs, links, device = view.features["vectors"], view.graphs["given"].undirected, context.compute.device
    layers = nn.ModuleList(Layer(inputs.shape[1]) for _ in range(LAYERS)).to(device)
    pairs, keys = undirected_pairs(view)
    batches = draw(keys, context.within(MOST_LINKS, EPOCHS * len(keys), "links"), BATCH, context.seed)

    def tensor(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=device)

    def loss(step: int) -> Tensor:
        batch = pairs[batches[step]]
        roots = np.unique(batch)
        nodes, hops = unfold(roots, step_sampler(view, FANOUT, step, context, batch), LAYERS, LAYERS)
        states = tensor(inputs[nodes])
        for layer, hop in zip(layers, hops, strict=True):
            states = layer(states.index_select(0, torch.as_tensor(hop.own, device=device)), mean_of(states, hop)[0])
        return link_loss(states, roots, batch, links, SCALE)

    train(layers, loss, Schedule(len(batches), RATE, warmup=0.1), replace(context, checkpoints=None))
    nodes, names = tensor(inputs), None if examples.name_vectors is None else tensor(examples.name_vectors)
    with torch.no_grad():
        for layer in layers:
            nodes = layer(nodes, tensor(row_means(links) @ nodes.cpu().numpy()))
            names = None if names is None else layer(names, torch.zeros_like(names))
    return nodes.cpu().numpy(), (nodes if names is None else names).cpu().numpy()
