"""The encoder, fine-tuned on each node's own text. It holds up where links join unlike classes."""

import numpy as np

from nodelore.configs.plm import TuningSettings
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.plm.tuning import Sequences, classify, fine_tune, read, tuned_encoder
from nodelore.models.pretrained import Tokens


def fit(view: View, labels: Labels, settings: TuningSettings, context: Context) -> Arrays:
    rows = np.flatnonzero(labels.train >= 0)
    texts = [view.features["text"][row] for row in rows]
    sequences = _sequences(texts, Tokens(context.folder(str(settings.model))), settings)
    return fine_tune(
        sequences, view.features["keys"][rows], labels.train[rows], labels.classes, view.size, settings, context
    )


def apply(view: View, weights: Arrays, settings: TuningSettings, context: Context) -> Arrays:
    encoder = tuned_encoder(weights, settings, context)
    states = read(encoder, _sequences(view.features["text"], encoder.tokens, settings), context.spread)
    return {"probabilities": classify(states, weights)}


def _sequences(texts: list[str], tokens: Tokens, settings: TuningSettings) -> Sequences:
    limit = min(settings.tokens, tokens.longest) - 2
    return Sequences([tokens.framed(ids) for ids in tokens(texts, limit)], np.zeros(len(texts), int))
