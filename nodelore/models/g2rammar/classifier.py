"""G²rammar's second step: a second LoRA and a head, on text and walks with hybrid tags (eq. 9 to 11)."""

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.g2rammar import Classifying
from nodelore.graph.randomness import mix
from nodelore.models.backbone import by_length, padded
from nodelore.models.contract import Arrays, Context, Labels, View
from nodelore.models.g2rammar.grammars import bilingual_grammar, hub_threshold
from nodelore.models.g2rammar.network import Reader
from nodelore.models.g2rammar.sentences import draw_sentences
from nodelore.models.g2rammar.tuning import moments, standardised, tune
from nodelore.models.training import seeded, tuned

HEAD_GAIN = 0.2  # scales the logits: at LoRA's rate, a head on standardised states would overshoot
MOMENT_SAMPLE = 256  # training nodes whose states fix the head's standardisation


def fit(view: View, labels: Labels, settings: Classifying, context: Context) -> Arrays:
    assert context.earlier is not None
    device, vectors, rows = context.compute.device, view.features["vectors"], np.flatnonzero(labels.train >= 0)
    hub_above = hub_threshold(view, settings.hub_quantile)
    with seeded(context.seed):
        reader = second_reader(context.earlier, settings, context)
        head = nn.Linear(reader.projection.out_features, labels.classes).to(device)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)

    def sequences(number: int) -> list[np.ndarray]:
        return spell_nodes(reader, view, rows, hub_above, settings, context.seed, "fit", number)[0]

    def loss(batch: list[np.ndarray], members: np.ndarray) -> Tensor:
        logits = HEAD_GAIN * head(standardised(last_states(reader, batch, vectors, settings.dropout))).float()
        truth = torch.tensor(labels.train[members], dtype=torch.long, device=device)
        return nn.functional.cross_entropy(logits, truth, label_smoothing=settings.label_smoothing)

    tune(nn.ModuleList([reader, head]), sequences, loss, rows, view, settings, context)

    # The standardisation is affine, so it folds into the head, and no node's score depends on its batch.
    sample = rows[np.argsort(mix(view.features["keys"][rows], context.seed, "moments"))[:MOMENT_SAMPLE]]
    spelled = spell_nodes(reader, view, sample, hub_above, settings, context.seed, "moments")
    mean, deviation = moments(_read(reader, *spelled, context))
    weight, bias = (HEAD_GAIN * part.detach().cpu() for part in (head.weight, head.bias))
    folded = {"head.weight": (weight / deviation).numpy(), "head.bias": (bias - weight @ (mean / deviation)).numpy()}
    return context.earlier | reader.learned() | folded | {"hub_above": np.array(hub_above)}


def apply(view: View, weights: Arrays, settings: Classifying, context: Context) -> Arrays:
    """Class `probabilities` (eq. 10), and the `lengths` of the sequences in tokens."""
    if "reader" not in context.loaded:
        with seeded(context.seed):
            reader = second_reader(weights, settings, context)
        reader.restore(weights)
        reader.fold_adapter()
        context.loaded["reader"] = reader
    reader, hub_above = context.loaded["reader"], float(weights["hub_above"])
    sequences, vectors = spell_nodes(reader, view, np.arange(view.size), hub_above, settings, context.seed, "apply")
    head = (torch.tensor(weights[name]) for name in ("head.weight", "head.bias"))
    logits = nn.functional.linear(_read(reader, sequences, vectors, context), *head)
    lengths = np.array([len(sequence) for sequence in sequences], np.int32)
    return {"probabilities": logits.softmax(1).numpy(), "lengths": lengths}


def second_reader(weights: Arrays, settings: Classifying, context: Context) -> Reader:
    """W = W0 + ΔW1 + ΔW2, where ΔW1 comes from `weights` and is frozen, and ΔW2 is new."""
    folder, node_width = context.folder(settings.model), weights["projection.weight"].shape[1]
    reader = Reader(folder, int(weights["layers"]), node_width, context.compute)
    reader.add_adapter("first", int(weights["first_rank"]))
    reader.restore(weights)
    reader.fold_adapter()
    reader.add_adapter("second", settings.rank)
    return reader.eval()


def spell_nodes(
    reader: Reader, view: View, rows: np.ndarray, hub_above: float, settings: Classifying, *stream: int | str
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each row's text and then its walks (eq. 9), with the vectors that their node tokens stand for."""
    grammar = bilingual_grammar(view, settings.structural, settings.semantic, hub_above)
    drawn = draw_sentences(view, grammar, settings.walks, settings.walk_length, *stream)
    texts = reader.tokens([view.features["text"][row] for row in rows], settings.text_tokens)
    return [reader.sequence(text, drawn[row]) for row, text in zip(rows, texts, strict=True)], drawn.vectors


def last_states(reader: Reader, sequences: list[np.ndarray], vectors: np.ndarray, dropout: float = 0) -> Tensor:
    """The state at each sequence's last position: [B, D]."""
    tokens, real = padded(sequences, str(reader.tags.device))
    return reader(*reader.embed_nodes(tokens, vectors, dropout))[torch.arange(len(tokens)), real.sum(1) - 1]


def _read(reader: Reader, sequences: list[np.ndarray], vectors: np.ndarray, context: Context) -> Tensor:
    batches = list(by_length([len(sequence) for sequence in sequences], context.compute.device))

    def encode(batch: list[int]) -> Arrays:
        with torch.no_grad(), tuned(context):
            return {"states": last_states(reader, [sequences[at] for at in batch], vectors).float().cpu().numpy()}

    states = torch.empty(len(sequences), reader.projection.out_features)
    for batch, part in zip(batches, context.spread(encode, batches), strict=True):
        states[batch] = torch.tensor(part["states"])
    return states
