"""G²rammar's first step: learn the language of tagged walks with the first LoRA (eq. 5). It reads no labels."""

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.g2rammar import PretrainSettings
from nodelore.models.backbone import padded
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.g2rammar.grammars import TAGS, structural_grammar
from nodelore.models.g2rammar.network import Reader
from nodelore.models.g2rammar.sentences import draw_sentences
from nodelore.models.g2rammar.tuning import standardised, tune
from nodelore.models.training import seeded


def fit(view: View, labels: Labels | None, settings: PretrainSettings, context: Context) -> Arrays:
    vectors, grammar = view.features["vectors"], structural_grammar(view, settings.structural)
    rank = settings.rank if settings.epochs else 0
    with seeded(context.seed):
        reader = Reader(context.folder(settings.model), settings.layers, vectors.shape[1], context.compute)
        reader.start_projection(vectors)
        reader.add_adapter("first", rank)

    def sequences(number: int) -> list[np.ndarray]:
        drawn = draw_sentences(view, grammar, settings.walks, settings.walk_length, context.seed, "pretrain", number)
        return [reader.sequence(np.empty(0, int), drawn[row]) for row in range(view.size)]

    def loss(batch: list[np.ndarray], _: np.ndarray) -> Tensor:
        tokens, real = padded(batch, context.compute.device)
        tokens, nodes = reader.embed_nodes(tokens, vectors)
        scored = real[:, 2:]  # nothing foretells the node that a sequence starts on
        if not scored.any():
            return 0 * nodes.sum()
        states = standardised(reader(tokens[:, :-1], nodes)[:, 1:][scored])
        return next_token_loss(states, tokens[:, 2:][scored] - reader.words, reader.tags, nodes)

    if settings.epochs:
        tune(reader, sequences, loss, np.arange(view.size), view, settings, context)
    return reader.learned() | {"layers": np.array(reader.layers), "first_rank": np.array(rank)}


def apply(view: View, weights: Arrays, settings: PretrainSettings, context: Context) -> Arrays:
    """Nothing for each node: the classifier starts from the weights."""
    return {}


def next_token_loss(states: Tensor, following: Tensor, tags: Tensor, nodes: Tensor) -> Tensor:
    """Eq. 5, as a mean: a tag is scored against the other tags, and a node against the batch's other nodes.

    States [S, D], the tokens that follow them [S], and the tags' [len(TAGS), D] and nodes' [M, D] own vectors -> [].
    """
    logits = states @ nn.functional.normalize(torch.cat([tags, nodes.float()]), dim=1).T
    is_node = torch.arange(logits.shape[1], device=logits.device) >= len(TAGS)
    other_kind = is_node != is_node[following, None]
    return nn.functional.cross_entropy(logits.float().masked_fill(other_kind, -torch.inf), following)
