"""The `embed` stages: frozen sentence vectors of texts, explanations and class names, and lexical features."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from nodelore.configs.annotations import EmbedSettings
from nodelore.configs.compute import Compute
from nodelore.configs.fields import keyed_values
from nodelore.configs.methods import LexicalSettings
from nodelore.models.encoder import Encoder
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.items import ItemCache, item_key
from nodelore.storage.store import Store
from nodelore.tasks.stage import Output, Work
from nodelore.text import lexical

SHARD = 2048


def run(work: Work, settings: EmbedSettings, words: LexicalSettings, compute: Compute) -> Output:
    texts = work["texts"]["text"].to_list()
    with ThreadPoolExecutor(1) as pool:  # counting words is mostly serial, so it runs beside the encoder
        pending = pool.submit(_lexical_files, texts, words)
        vectors = cached_vectors(work, texts, settings, compute)
        return Output({"vectors.safetensors": {"values": vectors}} | pending.result())


def run_column(work: Work, column: str, settings: EmbedSettings, compute: Compute) -> Output:
    texts = work["table"][column].fill_null("").to_list()
    return Output({"vectors.safetensors": {"values": cached_vectors(work, texts, settings, compute)}})


def sentence_vectors(encoder: Encoder, texts: list[str], settings: EmbedSettings) -> np.ndarray:
    """Half-precision unit vectors. A blank text gets zeros, so that it is near to nothing."""
    filled = np.array([bool(text.strip()) for text in texts])
    return (encoder.vectors(texts, settings.tokens) * filled[:, None]).astype(np.float16)


def vector_cache(store: Store, settings: EmbedSettings, compute: Compute) -> ItemCache:
    return ItemCache(store, "vectors", key_of(revision_of(str(settings.model)), settings.tokens, keyed_values(compute)))


def cached_vectors(work: Work, texts: list[str], settings: EmbedSettings, compute: Compute) -> np.ndarray:
    name, items = str(settings.model), vector_cache(work.store, settings, compute)

    def compute_shard(positions: list[int]) -> list[bytes]:
        return [
            row.tobytes()
            for row in sentence_vectors(_encoder(name, compute), [texts[at] for at in positions], settings)
        ]

    rows = items.fill([item_key(text) for text in texts], compute_shard, SHARD, "sentence vectors")
    return np.frombuffer(b"".join(rows), np.float16).reshape(len(texts), -1)


@cache
def _encoder(name: str, compute: Compute) -> Encoder:
    return Encoder(fetch_model(name), compute)


def _lexical_files(texts: list[str], settings: LexicalSettings) -> dict[str, object]:
    lexicon = lexical.fit(texts, settings, seed=0)  # a fixed basis, which every seed shares
    words, components = lexical.apply(lexicon, texts)
    parts = {"data": words.data, "indices": words.indices, "indptr": words.indptr, "shape": np.array(words.shape)}
    return {
        "vocabulary.parquet": lexicon.vocabulary,
        "basis.safetensors": {"values": lexicon.basis},
        "words.safetensors": parts,
        "lexical.safetensors": {"values": components.astype(np.float16)},
    }
