"""Approximate mutual information from a causal language model (G²rammar eq. 6).

AMI(i, j) = log PPL(x_j) - log PPL(x_j | x_i): the fall in x_j's mean token loss when x_i comes first.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from nodelore.configs.compute import Compute
from nodelore.models.backbone import by_length, load_pretrained, padded
from nodelore.models.pretrained import Tokens

PACKED_TOKENS = 384  # targets that share one pass over their prefix; attention is quadratic in this
LOGIT_ROWS = {"cpu": 256, "cuda": 4096}  # positions whose logits are held at once


class LanguageModel:
    def __init__(self, folder: Path, compute: Compute, limit: int) -> None:
        """Each text is cut to `limit` tokens."""
        dtype = torch.bfloat16 if compute.bf16 else torch.float32
        self.model = load_pretrained("AutoModelForCausalLM", folder, compute, dtype=dtype, attn_implementation="sdpa")
        self.tokens, self.device = Tokens(folder), compute.device
        config = self.model.config
        self.opening = next(token for token in (config.bos_token_id, config.eos_token_id, 0) if token is not None)
        self.gap = self.tokens(["\n"], 1)[0]
        self.limit = min(limit, self.tokens.longest // 2 - 1)

    def losses(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The log perplexity of each (prefix, target) pair's target. An empty prefix gives the unconditional one.

        A prefix is read once: its targets follow it in one sequence, masked from each other.
        """
        texts = list({text: None for pair in pairs for text in pair})
        tokens = dict(zip(texts, self.tokens(texts, self.limit), strict=True))
        groups = defaultdict(list)
        for at, (prefix, target) in enumerate(pairs):
            if len(tokens[target]):
                groups[prefix].append(at)
        packs, width = [], max(PACKED_TOKENS // self.limit, 1)
        for prefix, members in groups.items():
            opening = np.concatenate([[self.opening], *([tokens[prefix], self.gap] if prefix else [])])
            for start in range(0, len(members), width):
                packs.append(_pack(opening, {at: tokens[pairs[at][1]] for at in members[start : start + width]}))
        totals = np.zeros(len(pairs))
        for batch in by_length([len(pack) for pack in packs], self.device):
            np.add.at(totals, *self._token_losses([packs[at] for at in batch]))
        return (totals / [max(len(tokens[target]), 1) for _, target in pairs]).astype(np.float32)

    @torch.inference_mode()
    def _token_losses(self, packs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The pair and the loss of each target token."""
        values, real = padded(packs, self.device)
        token, position, pair, reader = values.unbind(2)
        causal = torch.ones(real.shape[1], real.shape[1], dtype=torch.bool, device=self.device).tril()
        visible = causal & ((pair[:, None, :] < 0) | (pair[:, None, :] == pair[:, :, None]))
        states = self.model.base_model(
            input_ids=token, position_ids=position, attention_mask=visible[:, None], use_cache=False
        ).last_hidden_state
        rows, places = (real & (pair >= 0)).nonzero(as_tuple=True)
        head, size = self.model.get_output_embeddings(), LOGIT_ROWS.get(token.device.type, 1024)
        chunks = zip(states[rows, reader[rows, places]].split(size), token[rows, places].split(size), strict=True)
        losses = [torch.nn.functional.cross_entropy(head(h).float(), truth, reduction="none") for h, truth in chunks]
        return pair[rows, places].cpu().numpy(), torch.cat(losses).cpu().numpy()


def _pack(prefix: np.ndarray, targets: dict[int, np.ndarray]) -> np.ndarray:
    """[T, 4]: each token, its position, its pair (-1 in the prefix), and the place whose state predicts it."""
    count = len(prefix)
    parts = [np.stack([prefix, np.arange(count), np.full(count, -1), np.zeros(count)], axis=1)]
    for pair, target in targets.items():
        steps = np.arange(len(target))
        readers = np.where(steps == 0, len(prefix), count + steps) - 1
        parts.append(np.stack([target, len(prefix) + steps, np.full(len(target), pair), readers], axis=1))
        count += len(target)
    return np.concatenate(parts).astype(np.int64)
