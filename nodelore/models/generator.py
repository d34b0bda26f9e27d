"""Greedy text generation with a local causal language model."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from nodelore.configs.compute import Compute
from nodelore.models.backbone import load_pretrained
from nodelore.models.pretrained import Tokens

SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[A-Zei])(?<![\d\s])\.[\"”)]?\s*$|\S\s*\n")


class Generator:
    def __init__(self, folder: Path, compute: Compute) -> None:
        self.folder, self.device, self.tokens = folder, compute.device, Tokens(folder)
        dtype = torch.bfloat16 if compute.bf16 else torch.float32
        self.network = load_pretrained("AutoModelForCausalLM", folder, compute, dtype=dtype)
        ends = self.network.generation_config.eos_token_id
        self.ends = set(ends) if isinstance(ends, list) else {ends}
        self.context = getattr(self.network.config, "max_position_embeddings", None) or 2048

    def finish(self, openings: list[str], width: int, limit: int) -> list[str]:
        """The rest of each opening's sentence, or as much of it as `limit` tokens hold.

        Every opening is padded or cut, on the left, to `width` tokens. Then rounding does not depend on the batch.
        """
        width, limit = min(width, self.context // 2), min(limit, self.context // 2)
        prompts = [tokens[-width:] for tokens in self.tokens(openings, 8 * width)]
        return [text for text, _ in self.generate(prompts, width, limit, sentence=True)]

    def answer(self, messages: list[str], limit: int) -> list[tuple[str, bool]]:
        """The reply to each message, and whether it ended within `limit` tokens."""
        (before, after), limit = self.frame, min(limit, self.context // 2)
        bodies = self.tokens(messages, max(self.context - limit - len(before) - len(after), 1))
        prompts = [np.array([*before, *body, *after]) for body in bodies]
        return self.generate(prompts, max(map(len, prompts)), limit)

    @cached_property
    def frame(self) -> list[list[int]]:
        """The tokens before and after a message. It is tokenized apart, so that it cannot spell their special ones."""
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        frame = "\0\n"
        if tokenizer.chat_template:
            turn = [{"role": "user", "content": "\0"}]
            frame = tokenizer.apply_chat_template(
                turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        return [tokenizer.encode(part, add_special_tokens=False) for part in frame.split("\0")]

    @torch.inference_mode()
    def generate(
        self, prompts: list[np.ndarray], width: int, limit: int, sentence: bool = False
    ) -> list[tuple[str, bool]]:
        """Decode one batch. A row leaves the batch when it ends, so that short replies don't wait for long ones."""
        padded = np.stack([np.pad(prompt, (width - len(prompt), 0), constant_values=-1) for prompt in prompts])
        tokens = torch.from_numpy(padded).long().to(self.device)  # [B, T]
        tokens, mask = tokens.clamp(min=0), tokens >= 0
        positions = (mask.cumsum(1) - 1).clamp(min=0)
        written: list[list[int]] = [[] for _ in prompts]
        rows, cache, decode = list(range(len(prompts))), None, self.tokens.tokenizer.decode
        for step in range(limit):
            output = self.network(
                input_ids=tokens,
                attention_mask=mask,
                position_ids=positions,
                cache=cache,
                use_cache=True,
                logits_to_keep=1,
            )
            cache, chosen = output.cache, output.logits[:, -1].argmax(1)
            if sentence and step == 0:
                chosen = self.likeliest_word(output.logits[:, -1])
            going = []
            for at, (row, token) in enumerate(zip(rows, chosen.tolist(), strict=True)):
                if token not in self.ends:
                    written[row].append(token)
                    if not (sentence and SENTENCE_END.search(decode(written[row]))):
                        going.append(at)
            rows, kept = [rows[at] for at in going], torch.tensor(going, device=self.device)
            if not rows:
                break
            if len(rows) < len(chosen):
                cache.reorder_cache(kept)
            tokens, positions = chosen[kept, None], positions[kept, -1:] + 1
            mask = torch.nn.functional.pad(mask[kept], (0, 1), value=True)
        return [(decode(ids), row not in rows) for row, ids in enumerate(written)]

    def likeliest_word(self, logits: torch.Tensor) -> torch.Tensor:
        """The best token that starts a word, as a model would often end ": a" with a full stop: [B, V] -> [B]."""
        ranked = logits.topk(min(8, logits.shape[1])).indices.tolist()
        decode = self.tokens.tokenizer.decode
        words = [next((token for token in row if re.match(r" \w\w", decode([token]))), row[0]) for row in ranked]
        return torch.tensor(words, device=self.device)
