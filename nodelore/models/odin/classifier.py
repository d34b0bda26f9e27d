"""Odin with a linear head, tuned to classify (§5.6). The head starts at the class means, so few labels suffice.

Tuning reads shorter texts and fewer neighbours than the final vectors do, which shifts them all and skews the head
towards some classes. So a tuned encoder's head is set once more, at the class means of those vectors.
"""

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from nodelore.configs.odin import OdinSettings
from nodelore.graph.randomness import mix
from nodelore.models.backbone import changed_weights
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.odin.batches import encode_batch
from nodelore.models.odin.learning import learn, load_network, rates, step_sampler, training_reader, vectors_of
from nodelore.models.training import tuned, weights_of

SHARPNESS = 16.0  # turns cosines into logits
MEMBERS = 16  # of each class, for its mean


class Head(nn.Module):
    """Logits from the direction in which a vector lies from the centre: [B, D] -> [B, C]."""

    def __init__(self, centre: Tensor, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.centre, self.weight, self.bias = map(nn.Parameter, (centre, weight, bias))

    def forward(self, vectors: Tensor) -> Tensor:
        return SHARPNESS * (nn.functional.normalize(vectors - self.centre, dim=1) @ self.weight.T + self.bias).float()


def fit(view: View, labels: Labels, settings: OdinSettings, context: Context) -> Arrays:
    network, keys = load_network(settings.encoder, context.earlier, context), view.features["keys"]
    read, rows = training_reader(view, settings.encoder, context), np.flatnonzero(labels.train >= 0)
    rows = rows[np.argsort(mix(keys[rows], context.seed, "members"))]

    def encode(step: int, nodes: np.ndarray) -> Tensor:
        return encode_batch(network, read, nodes, step_sampler(view, settings.encoder.fanout, step, context))[0]

    def loss(step: int, batch: np.ndarray) -> Tensor:
        logits = head(encode(step, rows[batch]))
        truth = torch.tensor(labels.train[rows[batch]], dtype=torch.long, device=logits.device)
        return nn.functional.cross_entropy(logits, truth, label_smoothing=0.1)

    members = np.concatenate([rows[labels.train[rows] == number][:MEMBERS] for number in range(labels.classes)])
    with torch.no_grad(), tuned(context):
        vectors = torch.cat([encode(-1, part) for part in np.array_split(members, len(members) // 64 + 1)])
    head = _at_class_means(vectors, labels.train[members], labels.classes)
    parts = rates(network, settings.tune) | {head: settings.tune.graph_rate}
    learn(parts, loss, keys[rows], view.size, settings.tune, context)
    kept = weights_of(head)
    if settings.tune.epochs:
        kept = {"rows": rows, "classes": labels.train[rows], "count": np.array(labels.classes)}
    return changed_weights(network) | {f"head.{name}": value for name, value in kept.items()}


def apply(view: View, weights: Arrays, settings: OdinSettings, context: Context) -> Arrays:
    """Also gives the "vectors", and keeps them with the model for `search`."""
    if "network" not in context.loaded:
        context.loaded["network"] = load_network(settings.encoder, weights, context)
    vectors = vectors_of(context.loaded["network"], view, settings.readout, context)
    view.share("vectors", vectors)
    if "head" not in context.loaded:
        context.loaded["head"] = _final_head(weights, view.memory["vectors"])
    with torch.no_grad():
        logits = context.loaded["head"](torch.from_numpy(vectors))
    return {"probabilities": softmax(logits.numpy(), axis=1), "vectors": vectors}


def _final_head(weights: Arrays, known: np.ndarray) -> Head:
    """`known` holds the vectors of the training graph."""
    if "head.rows" not in weights:
        return Head(*(torch.tensor(weights[f"head.{name}"]) for name in ("centre", "weight", "bias")))
    members = torch.tensor(known[weights["head.rows"]], dtype=torch.float32)
    return _at_class_means(members, weights["head.classes"], int(weights["head.count"]))


def _at_class_means(vectors: Tensor, classes: np.ndarray, count: int) -> Head:
    centre = vectors.mean(0)
    members = torch.tensor(classes, dtype=torch.long, device=vectors.device)
    sums = vectors.new_zeros(count, len(centre)).index_add(0, members, nn.functional.normalize(vectors - centre, dim=1))
    seen = members.bincount(minlength=count).clamp(max=1).float()
    return Head(centre, nn.functional.normalize(sums, dim=1), seen - 1)  # a class without examples starts out unlikely
