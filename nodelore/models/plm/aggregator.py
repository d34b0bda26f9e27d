"""STAGE's third step: GraphSAGE on the frozen encoder's states (eq. 13 to 15), with roles and edge relations."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import SAGEConv

from nodelore.configs.plm import AggregatorSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.training import Schedule, load_weights, seeded, train, weights_of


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
    x, edges = _inputs(view, context)
    with seeded(context.seed):
        network = Aggregator(x.shape[1], list(edges), labels.classes, settings).to(x.device)
    training, checking = (torch.tensor(part, dtype=torch.long, device=x.device) for part in (labels.train, labels.val))

    def loss(truth: Tensor) -> Tensor:
        logits = network(x, edges, lambda _, h: h)
        return nn.functional.cross_entropy(logits, truth, ignore_index=-1, label_smoothing=0.1)

    schedule = Schedule(settings.epochs, settings.learning_rate, weight_decay=0.01, patience=settings.patience)
    validate = (lambda: -loss(checking).item()) if (labels.val >= 0).any() else None
    train(network, lambda _: loss(training), schedule, context, validate)
    return weights_of(network)


def apply(view: View, weights: Arrays, settings: AggregatorSettings, context: Context) -> Arrays:
    x, edges = _inputs(view, context)
    with seeded(context.seed):
        network = Aggregator(x.shape[1], list(edges), len(weights["head.bias"]), settings).to(x.device)
    load_weights(network, weights)
    with torch.no_grad():
        logits = network(x, edges, lambda depth, h: h.new_tensor(view.share(f"layer{depth}", h.cpu().numpy())))
    return {"probabilities": logits.softmax(1).cpu().numpy()}


def _inputs(view: View, context: Context) -> tuple[Tensor, dict[str, Tensor]]:
    x = np.hstack([view.features[name] for name in ("states", "roles") if name in view.features], dtype=np.float32)
    edges = {}
    for name, graph in sorted(view.graphs.items()):
        rows = (graph.outgoing if name == "semantic" else graph.undirected)[: view.size].sorted_indices()
        with warnings.catch_warnings(action="ignore"):  # torch calls its CSR tensors beta
            starts, columns = (torch.tensor(part, dtype=torch.long) for part in (rows.indptr, rows.indices))
            edges[name] = torch.sparse_csr_tensor(starts, columns, torch.tensor(rows.data), rows.shape).to(
                context.compute.device
            )
    return torch.tensor(x, device=context.compute.device), edges
