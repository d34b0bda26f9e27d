"""Masked language modelling on the states that the graph token has shaped (Odin eq. 6)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.graph.randomness import mix, uniform
from nodelore.models.pretrained import Tokens

MASKED = 0.15
HEADS = ("cls", "lm_head", "vocab_transform", "activation", "vocab_layer_norm", "vocab_projector")  # in their order


def language_head(model: Any) -> nn.Sequential:
    """States to vocabulary logits. Where the checkpoint had no such head, it is a new one, tied to the word vectors."""
    return nn.Sequential(*(getattr(model, name) for name in HEADS if hasattr(model, name)))


def has_head(model: Any) -> bool:
    return any(name.endswith(("ForMaskedLM", "ForPreTraining")) for name in model.config.architectures or ())


def corrupt(ids: np.ndarray, key: np.ndarray, tokens: Tokens, *stream: int | str) -> tuple[np.ndarray, np.ndarray]:
    """A framed text with 15% of its tokens chosen, and their places. Of those, a tenth stay and a tenth turn random."""
    keys = mix(key, *stream) + np.arange(len(ids), dtype=np.uint64)
    places = 1 + np.flatnonzero(uniform(keys[1:-1], "masked") < MASKED)
    fate, known = uniform(keys[places], "fate"), map(tokens.tokenizer.token_to_id, ("[MASK]", "<mask>", "[UNK]"))
    mask, random = next((found for found in known if found is not None), 0), mix(keys[places], "token")
    changed = ids.copy()
    changed[places] = np.select(
        [fate < 0.8, fate < 0.9], [mask, (random % tokens.tokenizer.get_vocab_size()).astype(int)], ids[places]
    )
    return changed, places


def language_loss(head: nn.Module, states: Tensor, originals: list[np.ndarray], places: list[np.ndarray]) -> Tensor:
    """The mean loss at each text's `places`, which alone get logits. `states` is [B, T, D]."""
    flat = np.concatenate([row * states.shape[1] + own for row, own in enumerate(places)])
    truth = np.concatenate([ids[own] for ids, own in zip(originals, places, strict=True)])
    logits = head(states.flatten(0, 1).index_select(0, torch.as_tensor(flat, device=states.device)))
    wanted = torch.as_tensor(truth, device=states.device).long()
    return nn.functional.cross_entropy(logits.float(), wanted, reduction="sum") / max(len(flat), 1)
