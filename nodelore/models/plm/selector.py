"""STAGE's first step: learn which of a node's tokens matter, given its neighbourhood (eq. 6 to 11)."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.compute import Compute
from nodelore.configs.plm import Selecting
from nodelore.graph.adjacency import row_means
from nodelore.graph.parallel import slices
from nodelore.graph.products import product, single
from nodelore.graph.randomness import mix, uniform
from nodelore.models.backbone import padded
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.encoder import SHARD, Encoder, frozen_encoder
from nodelore.models.frozen.hops import context_graph
from nodelore.models.training import Schedule, seeded, train, weights_of


class Selector(nn.Module):
    def __init__(self, token_width: int, context_width: int, width: int, classes: int) -> None:
        super().__init__()
        self.key = nn.Linear(token_width, width, bias=False)
        self.query = nn.Linear(context_width, width)
        self.head = nn.Linear(token_width, classes)

    def forward(self, tokens: Tensor, context: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the weighted summary (eq. 7), and the weights' KL divergence from uniform (eq. 11).

        [B, T, D], [B, E], [B, T] -> [B, C], [B]. The query is taken back to D, which spares projecting every token.
        """
        probe = self.query(context) @ self.key.weight / math.sqrt(self.key.out_features)
        scores = torch.einsum("btd,bd->bt", tokens, probe).float().masked_fill(~mask, -1e9)
        log_alpha = scores.log_softmax(1)
        divergence = (log_alpha.exp() * log_alpha).sum(1) + mask.sum(1).log()
        return self.head(torch.einsum("bt,btd->bd", log_alpha.exp(), tokens)).float(), divergence


def fit(view: View, labels: Labels, settings: Selecting, context: Context) -> Arrays:
    encoder, device = _encoder(settings, context), context.compute.device
    candidates = _candidates(view, encoder, settings)
    lengths = np.array([len(tokens) for tokens in candidates])
    if settings.scores != "learned" or not lengths[labels.train >= 0].any():
        return {}

    def sample(targets: np.ndarray, budget: float) -> np.ndarray:
        rows = np.flatnonzero((targets >= 0) & (lengths > 0))
        rows = rows[np.argsort(mix(view.features["keys"][rows], context.seed, "selector"))]
        return rows[np.cumsum(lengths[rows]) - lengths[rows] < budget]

    training, checking = (
        sample(labels.train, 0.8 * settings.sample_tokens),
        sample(labels.val, 0.2 * settings.sample_tokens),
    )
    rows = np.concatenate([training, checking])
    framed = [encoder.tokens.framed(candidates[row]) for row in rows]
    states, mask = padded(encoder.map(framed, lambda _, states: states[1:-1].astype(np.float16)), device)
    states = states.bfloat16() if context.compute.bf16 else states
    condition = torch.tensor(_condition(view)[rows], device=device)
    truth = torch.tensor(np.maximum(labels.train, labels.val)[rows], dtype=torch.long, device=device)
    with seeded(context.seed):
        network = Selector(states.shape[2], condition.shape[1], settings.width, labels.classes).to(device)

    def loss(batch: slice) -> Tensor:
        tokens = states[batch] if context.compute.bf16 else states[batch].float()
        logits, divergence = network(tokens, condition[batch], mask[batch])
        return nn.functional.cross_entropy(logits, truth[batch]) + settings.beta * divergence.mean()

    batches = [slice(at, min(at + settings.batch, len(training))) for at in range(0, len(training), settings.batch)]
    schedule = Schedule(
        settings.epochs * len(batches), settings.learning_rate, check_every=len(batches), patience=settings.patience
    )
    validate = (lambda: -loss(slice(len(training), None)).item()) if len(checking) else None
    train(network, lambda step: loss(batches[step % len(batches)]), schedule, context, validate)
    return weights_of(network)


def apply(view: View, weights: Arrays, settings: Selecting, context: Context) -> Arrays:
    """Each node's candidate `tokens` [N, T], padded with -1, and their `ranks` [N, T], 0 for the best."""
    encoder = _encoder(settings, context)
    candidates = _candidates(view, encoder, settings)
    scores: Sequence[np.ndarray]
    if weights:
        probes = (_condition(view) @ weights["query.weight"].T + weights["query.bias"]) @ weights["key.weight"]
        shards = [(candidates[rows], probes[rows]) for rows in slices(view.size, SHARD)]
        scoring = partial(_scores, context.folder, str(settings.model), context.compute)
        scores = [part["scores"] for part in context.spread(scoring, shards)]
    else:
        places = [np.arange(len(tokens), dtype=np.uint64) for tokens in candidates]
        if settings.scores == "random":
            scores = [uniform(key + at, context.seed) for key, at in zip(view.features["keys"], places, strict=True)]
        else:
            scores = [-at.astype(float) for at in places]
    tokens = np.full((view.size, settings.text_tokens + settings.explanation_tokens), -1, np.int32)
    real = np.arange(tokens.shape[1]) < np.array([len(ids) for ids in candidates])[:, None]
    worth = np.full(tokens.shape, -np.inf, np.float32)
    tokens[real], worth[real] = np.concatenate(candidates), np.concatenate(scores)
    return {"tokens": tokens, "ranks": np.argsort(np.argsort(-worth, kind="stable")).astype(np.int16)}


def _scores(folder: Callable[[str], Path], model: str, compute: Compute, shard: tuple[list, np.ndarray]) -> Arrays:
    """One number for each of a shard's tokens, from its node's probe."""
    encoder, (candidates, probes) = frozen_encoder(folder(model), compute), shard
    framed = [encoder.tokens.framed(tokens) for tokens in candidates]
    return {"scores": np.concatenate(encoder.map(framed, lambda row, states: states[1:-1] @ probes[row]))}


def _condition(view: View) -> np.ndarray:
    """The frozen vectors, averaged over neighbours twice. An isolated node keeps its own."""
    means, values = row_means(context_graph(view)[: view.size]), single(view.features["vectors"])
    isolated = np.diff(means.indptr)[:, None] == 0
    for hop in range(2):
        values = np.where(isolated, values, product(means, view.share(f"hop{hop}", values)))
    return values * np.float32(math.sqrt(values.shape[1]))


def _candidates(view: View, encoder: Encoder, settings: Selecting) -> list[np.ndarray]:
    """The enriched text (eq. 5), as tokens."""
    own = encoder.tokens(view.features["text"], settings.text_tokens)
    added = encoder.tokens(view.features.get("explanation", [""] * view.size), settings.explanation_tokens)
    return [np.concatenate(parts)[: encoder.tokens.longest - 2] for parts in zip(own, added, strict=True)]


def _encoder(settings: Selecting, context: Context) -> Encoder:
    return frozen_encoder(context.folder(str(settings.model)), context.compute)
