"""Fine-tuning an encoder to classify sequences, and reading it afterwards."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from nodelore.configs.annotations import capped
from nodelore.configs.plm import TuningSettings
from nodelore.graph.parallel import slices
from nodelore.graph.randomness import mix
from nodelore.models.backbone import changed_weights, load_backbone, padded
from nodelore.models.contract import Arrays, Context
from nodelore.models.encoder import SHARD, Encoder
from nodelore.models.pretrained import without_head
from nodelore.models.training import Schedule, seeded, train

HEAD_GAIN = 8.0  # scales the new head's logits, so that it learns quickly at the encoder's small rate
SORTED_BATCHES = 16  # batches drawn together and then sorted by length, to leave little padding
FEWEST_STEPS = 24


@dataclass(frozen=True)
class Sequences:
    tokens: Sequence[np.ndarray]
    starts: np.ndarray  # the states from here to a sequence's end are pooled


class Classifier(nn.Module):
    def __init__(self, backbone: Any, classes: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.head = nn.Linear(backbone.config.hidden_size, classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, tokens: Tensor, mask: Tensor, starts: Tensor) -> Tensor:
        """Logits from the mean of the pooled states: [B, T], [B, T], [B] -> [B, C]."""
        states = self.backbone(input_ids=tokens, attention_mask=mask).last_hidden_state
        pooled = (mask & (torch.arange(mask.shape[1], device=mask.device) >= starts[:, None]))[..., None]
        return HEAD_GAIN * self.head((states * pooled).sum(1) / pooled.sum(1))


def fine_tune(
    sequences: Sequences,
    keys: np.ndarray,
    targets: np.ndarray,
    classes: int,
    nodes: int,
    settings: TuningSettings,
    context: Context,
) -> Arrays:
    """The weights that changed, in half precision. `nodes` is the graph's size, which caps the training tokens."""
    device = context.compute.device
    backbone = load_backbone(context.folder(str(settings.model)), context.compute)
    backbone.get_input_embeddings().requires_grad_(settings.tune_embeddings)
    for module in backbone.modules():
        if isinstance(module, nn.Dropout) and not settings.dropout:
            module.p = 0.0
    with seeded(context.seed):
        network = Classifier(backbone, classes).to(device)

    lengths = np.array([len(tokens) for tokens in sequences.tokens])
    budget = context.within(capped(settings.tokens_per_node, nodes), settings.epochs * lengths.sum(), "training tokens")
    steps = max(math.ceil(budget / lengths.mean() / settings.batch), FEWEST_STEPS)
    batches = draw_batches(lengths, keys, steps, settings.batch, context.seed)

    def loss(batch: np.ndarray) -> Tensor:
        tokens, mask = padded([sequences.tokens[at] for at in batch], device)
        logits = network(tokens.long(), mask, torch.tensor(sequences.starts[batch], device=device))
        truth = torch.tensor(targets[batch], dtype=torch.long, device=device)
        return nn.functional.cross_entropy(logits.float(), truth, label_smoothing=settings.label_smoothing)

    train(network, loss, Schedule.for_tuning(steps, settings.learning_rate), context, batches=batches)
    return {name.removeprefix("backbone."): weight for name, weight in changed_weights(network).items()}


def draw_batches(lengths: np.ndarray, keys: np.ndarray, steps: int, size: int, seed: int) -> list[np.ndarray]:
    """`steps` batches of positions, from as many shuffled passes as that takes."""
    batches: list[np.ndarray] = []
    while len(batches) < steps:
        order = np.argsort(mix(keys, seed, "pass", len(batches)))
        for start in range(0, len(order), size * SORTED_BATCHES):
            pool = order[start : start + size * SORTED_BATCHES]
            cuts = np.array_split(pool[np.argsort(lengths[pool], kind="stable")], math.ceil(len(pool) / size))
            batches += sorted(cuts, key=lambda cut: mix(keys[cut[:1]], seed, "batch", start)[0])
    return batches[:steps]


def tuned_encoder(weights: Arrays, settings: TuningSettings, context: Context) -> Encoder:
    if "encoder" not in context.loaded:
        context.loaded["encoder"] = Encoder(context.folder(str(settings.model)), context.compute, without_head(weights))
    return context.loaded["encoder"]


def read(encoder: Encoder, sequences: Sequences, spread: Callable[..., Iterable[Arrays]] = map) -> np.ndarray:
    """Each sequence's pooled state: [N, D]."""

    def pooled(rows: slice) -> Arrays:
        starts = sequences.starts[rows]
        return {"states": np.stack(encoder.map(sequences.tokens[rows], lambda at, own: own[starts[at] :].mean(axis=0)))}

    return np.concatenate([part["states"] for part in spread(pooled, slices(len(sequences.tokens), SHARD))])


def classify(states: np.ndarray, weights: Arrays) -> np.ndarray:
    return softmax(HEAD_GAIN * (states @ weights["head.weight"].astype(np.float32).T + weights["head.bias"]), axis=1)
