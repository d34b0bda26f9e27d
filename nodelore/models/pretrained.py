"""Reading a pretrained model without importing transformers."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from nodelore.errors import StageError

CHARACTERS_PER_TOKEN = 16  # far above any language's mean, so that a cut text still fills its budget


class Tokens:
    """Text to token ids. Text that spells a special token, such as `[SEP]`, stays plain text."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True
        self.frame = self.tokenizer.encode("").ids  # an encoder's opening and closing tokens
        self.config = config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        positions = config.get("max_position_embeddings") or config.get("n_positions") or 512
        self.longest = positions - 2 * (config["model_type"] in ("roberta", "xlm-roberta", "mpnet"))

    def __call__(self, texts: list[str], limit: int) -> list[np.ndarray]:
        """Each text's first `limit` tokens, with no special ones."""
        cut = [text[: limit * CHARACTERS_PER_TOKEN] for text in texts]
        encodings = self.tokenizer.encode_batch_fast(cut, add_special_tokens=False)
        return [np.array(encoding.ids[:limit], np.int32) for encoding in encodings]

    def framed(self, tokens: np.ndarray) -> np.ndarray:
        """The tokens between the opening and the closing one."""
        return np.concatenate([self.frame[:1], tokens, self.frame[1:]], dtype=np.int32, casting="unsafe")


def without_head(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A tuned classifier's weights that belong to its encoder."""
    return {name: value for name, value in weights.items() if not name.startswith("head.")}


def check_names(changed: Iterable[str], known: Iterable[str]) -> None:
    """Tuned weights that replaced nothing would leave the encoder untuned, with no sign of it."""
    if unknown := sorted(set(changed) - set(known)):
        raise StageError(
            f"The encoder has no weight {unknown[0]!r} to replace. Install the release of transformers that it was "
            "tuned with, or train again."
        )
