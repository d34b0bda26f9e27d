"""STAGE's second step: fine-tune the encoder on each node's walk, and pool the target's tokens (eq. 12)."""

import numpy as np

from nodelore.configs.plm import WalkTuningSettings
from nodelore.graph.traversal import random_walks
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.frozen.hops import context_graph
from nodelore.models.plm.sequences import build_sequences, walk_statistics
from nodelore.models.plm.tuning import Sequences, fine_tune, read, tuned_encoder
from nodelore.models.pretrained import Tokens


def fit(view: View, labels: Labels, settings: WalkTuningSettings, context: Context) -> Arrays:
    rows, tokens = np.flatnonzero(labels.train >= 0), Tokens(context.folder(str(settings.model)))
    sequences, _ = _sequences(view, rows, tokens, settings, context.seed, "fit")
    keys = view.features["keys"][rows]
    return fine_tune(sequences, keys, labels.train[rows], labels.classes, view.size, settings, context)


def apply(view: View, weights: Arrays, settings: WalkTuningSettings, context: Context) -> Arrays:
    # Other walks than in training: on the very sequences that it learned, the encoder would look too sure to the GNN.
    encoder = tuned_encoder(weights, settings, context)
    sequences, statistics = _sequences(view, np.arange(view.size), encoder.tokens, settings, context.seed, "apply")
    return statistics | {
        "states": read(encoder, sequences, context.spread),
        "lengths": np.array(list(map(len, sequences.tokens))),
    }


def _sequences(
    view: View, rows: np.ndarray, tokens: Tokens, settings: WalkTuningSettings, *stream: int | str
) -> tuple[Sequences, Arrays]:
    keys, ids, ranks = (view.share(name, view.features[name]) for name in ("keys", "tokens", "ranks"))
    walks = random_walks(context_graph(view), keys, rows, settings.walk_steps, *stream, restart=settings.restart)
    built = build_sequences(
        walks, ids, ranks, tokens.frame, min(settings.tokens, tokens.longest), settings.target_shares
    )
    return Sequences(*built), walk_statistics(walks, ids)
