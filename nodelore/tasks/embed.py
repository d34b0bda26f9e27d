"""The `embed` stages: frozen sentence vectors of texts, explanations and class names, and lexical features."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from nodelore.configs.annotations import EmbedSettings
from nodelore.configs.compute import Compute
from nodelore.configs.fields import keyed_values
from nodelore.configs.methods import LexicalSettings
from nodelore.graph.products import half
from nodelore.models.encoder import SHARD, Encoder, frozen_encoder
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_same, revision_of
from nodelore.storage.items import ItemCache, item_key
from nodelore.storage.store import Store
from nodelore.tasks.stage import Output, Work
from nodelore.text import lexical


def run(work: Work, settings: EmbedSettings, words: LexicalSettings, compute: Compute) -> Output:
    texts = work["texts"]["text"].to_list()
    with ThreadPoolExecutor(1) as pool:  # counting words is mostly serial, so it runs beside the encoder
        pending = pool.submit(_lexical_files, work, texts, words)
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
    items, keys = vector_cache(work.store, settings, compute), [item_key(text) for text in texts]
    encode = partial(_encode, settings, str(revision_of(str(settings.model))), compute)
    rows = items.fill(keys, texts, encode, SHARD, "sentence vectors", work.spread)
    return np.frombuffer(b"".join(rows), np.float16).reshape(len(texts), -1)


def _encode(settings: EmbedSettings, revision: str, compute: Compute, texts: list[str]) -> list[bytes]:
    encoder = frozen_encoder(fetch_same(str(settings.model), revision), compute)
    return [row.tobytes() for row in sentence_vectors(encoder, texts, settings)]


def _lexical_files(work: Work, texts: list[str], settings: LexicalSettings) -> dict[str, object]:
    if "carried/basis.safetensors" in work:
        lexicon = lexical.Lexicon(work["carried/vocabulary.parquet"], work["carried/basis.safetensors"]["values"])
    else:
        lexicon = lexical.fit(texts, settings, seed=0)  # a fixed basis, which every seed shares
    words, components = lexical.apply(lexicon, texts, half)
    parts = {"data": words.data, "indices": words.indices, "indptr": words.indptr, "shape": np.array(words.shape)}
    return {
        "vocabulary.parquet": lexicon.vocabulary,
        "basis.safetensors": {"values": lexicon.basis},
        "words.safetensors": parts,
        "lexical.safetensors": {"values": components},
    }
