"""STAGE's third step: GraphSAGE on the frozen encoder's states (eq. 13 to 15), with roles and edge relations."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from nodelore.configs.plm import AggregatorSettings
from nodelore.graph.adjacency import Graph
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.training import Schedule, load_weights, seeded, train, weights_of

BATCH, FANOUT, STEPS, CHECK_EVERY = 1024, 4, 3, 100  # with sampled neighbourhoods, where an epoch is STEPS batches

Relations = dict[str, sparse.csr_array]


class Aggregator(nn.Module):
    """h' = relu(W h + Σ_r W_r mean of h over relation r), for given, STRONG and INFORM edges: [N, D] -> [N, C]."""

    def __init__(self, width: int, relations: list[str], classes: int, settings: AggregatorSettings) -> None:
        super().__init__()
        hidden, self.dropout = settings.hidden, settings.dropout
        self.entry = nn.Linear(width, hidden)
        self.layers = nn.ModuleList(
            nn.ModuleDict({name: SAGEConv(hidden, hidden, root_weight=name == "given") for name in relations})
            for _ in range(settings.layers)
        )
        self.head = nn.Linear(hidden, classes)

    def forward(self, x: Tensor, edges: dict[str, Tensor], share: Callable[[int, Tensor], Tensor]) -> Tensor:
        h = self.entry(x).float()
        with torch.autocast(x.device.type, enabled=False):  # sparse products have no bfloat16
            for depth, layer in enumerate(self.layers):
                h = nn.functional.dropout(h, self.dropout, self.training)
                pair = share(depth, h), h
                h = (
                    torch.stack([convolve(pair, edges[name]) for name, convolve in layer.named_children()])
                    .sum(0)
                    .relu()
                )
            return self.head(h)


def fit(view: View, labels: Labels, settings: AggregatorSettings, context: Context) -> Arrays:
    relations, everything = _relations(view), np.arange(view.size)
    sampled = context.within(settings.whole_up_to, view.size, "sampled neighbourhoods") < view.size
    whole = None if sampled else _inputs(view, everything, relations, context)
    with seeded(context.seed):
        width = _inputs(view, everything[:1], {}, context)[0].shape[1]
        network = Aggregator(width, list(relations), labels.classes, settings).to(context.compute.device)

    def loss(truth: np.ndarray, draw: int) -> Tensor:
        rows = nodes = np.flatnonzero(truth >= 0)
        if whole is None:
            random = np.random.default_rng([context.seed, draw])
            nodes = np.sort(random.choice(nodes, min(BATCH, len(nodes)), replace=False))
            read, edges = sample_around(nodes, relations, settings.layers, random)
            rows = np.searchsorted(read, nodes)
        logits = network(*(whole or _inputs(view, read, edges, context)), lambda _, h: h)[rows]
        return nn.functional.cross_entropy(logits, logits.new_tensor(truth[nodes]).long(), label_smoothing=0.1)

    schedule = Schedule(settings.epochs, settings.learning_rate, weight_decay=0.01, patience=settings.patience)
    if sampled:  # noisy steps need a falling rate, and so their whole schedule
        schedule = replace(
            schedule, steps=STEPS * settings.epochs, warmup=0.05, check_every=CHECK_EVERY, patience=10**9
        )
    validate = (lambda: -loss(labels.val, 0).item()) if (labels.val >= 0).any() else None
    train(network, lambda step: loss(labels.train, 1 + step), schedule, context, validate)
    return weights_of(network)


def apply(view: View, weights: Arrays, settings: AggregatorSettings, context: Context) -> Arrays:
    x, edges = _inputs(view, slice(None), _relations(view), context)
    with seeded(context.seed):
        network = Aggregator(x.shape[1], list(edges), len(weights["head.bias"]), settings).to(x.device)
    load_weights(network, weights)
    with torch.no_grad():
        logits = network(x, edges, lambda depth, h: h.new_tensor(view.share(f"layer{depth}", h.cpu().numpy())))
    return {"probabilities": logits.softmax(1).cpu().numpy()}


def sample_around(
    nodes: np.ndarray, relations: Relations, hops: int, random: np.random.Generator
) -> tuple[np.ndarray, Relations]:
    """The sorted rows within `hops` of the nodes, by up to FANOUT neighbours of each kind, and those edges."""
    pairs: dict[str, list[np.ndarray]] = {name: [] for name in relations}
    read = frontier = nodes
    for _ in range(hops):
        for name, links in relations.items():
            starts, counts = (
                links.indptr[frontier, None],
                (links.indptr[frontier + 1] - links.indptr[frontier])[:, None],
            )
            spots = starts + (counts * (random.random(counts.shape) + np.arange(FANOUT)) / FANOUT).astype(int)
            new = (np.diff(spots, prepend=-1) > 0) & (counts > 0)
            pairs[name].append(np.stack([frontier[new.nonzero()[0]], links.indices[spots[new]]]))
        frontier = np.setdiff1d(np.concatenate([found[-1][1] for found in pairs.values()]), read)
        read = np.union1d(read, frontier)
    return read, {
        name: Graph(len(read), *np.searchsorted(read, np.hstack(found))).outgoing for name, found in pairs.items()
    }


def _relations(view: View) -> Relations:
    graphs = sorted(view.graphs.items())
    return {
        name: (g.outgoing if name == "semantic" else g.undirected)[: view.size].sorted_indices() for name, g in graphs
    }


def _inputs(
    view: View, rows: np.ndarray | slice, relations: Relations, context: Context
) -> tuple[Tensor, dict[str, Tensor]]:
    x = np.hstack(
        [view.features[name][rows] for name in ("states", "roles") if name in view.features], dtype=np.float32
    )
    edges = {}
    for name, links in relations.items():
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR tensors beta
            starts, columns = (torch.tensor(part, dtype=torch.long) for part in (links.indptr, links.indices))
            edges[name] = torch.sparse_csr_tensor(starts, columns, torch.tensor(links.data), links.shape)
    device = context.compute.device
    return torch.from_numpy(x).to(device), {name: links.to(device) for name, links in edges.items()}
