"""The `semantic/ami` stage: mutual information from a causal language model, for as many pairs as the cap allows."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nodelore.configs.annotations import capped
from nodelore.configs.compute import Compute
from nodelore.configs.fields import keyed_values
from nodelore.graph.randomness import mix
from nodelore.models.pretrained import CHARACTERS_PER_TOKEN
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_same, revision_of
from nodelore.storage.items import ItemCache, item_key
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import load_view

SAMPLE_SHARE = 0.25
SHARD = 512


def run(work: Work, model: str, tokens: int, pairs_per_node: float | None, compute: Compute, seed: int) -> Output:
    view, pairs = load_view(work), work["pairs"]
    texts = [text[: tokens * CHARACTERS_PER_TOKEN].strip() for text in view.features["text"]]
    source, target = pairs["source"].to_numpy(), pairs["target"].to_numpy()
    filled = np.array([bool(text) for text in texts])
    eligible = np.flatnonzero(filled[source] & filled[target])
    cap = int(min(capped(pairs_per_node, view.size), len(eligible)))
    ends = source[eligible], target[eligible]
    sample, rest = (
        eligible[part] for part in choose(*ends, view.features["keys"], view.graphs["given"].degree, cap, seed)
    )
    chosen = np.sort(np.concatenate([sample, rest]))  # by source, so that a shard's pairs share prefixes

    wanted = [(texts[source[at]], texts[target[at]]) for at in chosen] + [("", texts[target[at]]) for at in chosen]

    revision = str(revision_of(model))
    items = ItemCache(work.store, "perplexities", key_of(revision, tokens, keyed_values(compute)))
    keys, score = [item_key(*pair) for pair in wanted], partial(_losses, model, revision, compute, tokens)
    losses = items.fill(keys, wanted, score, SHARD, "mutual information", work.spread)
    _language_model.cache_clear()  # a cluster's workers keep theirs
    conditional, alone = np.frombuffer(b"".join(losses), np.float32).reshape(2, -1)
    ami = np.full(len(pairs), np.nan, np.float32)
    ami[chosen] = alone - conditional
    table = pl.DataFrame({"ami": pl.Series(ami, nan_to_null=True), "sampled": np.isin(np.arange(len(pairs)), sample)})
    share = cap / max(len(pairs), 1)
    note = f"AMI scored {cap:,} of {len(pairs):,} pairs ({share:.0%}); the others are estimated from their cosines."
    return Output({"ami.parquet": table}, {"share": share}, [note] if cap < len(eligible) else [])


def choose(
    source: np.ndarray, target: np.ndarray, keys: np.ndarray, degree: np.ndarray, cap: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions of `cap` pairs: a random sample, then the pairs of the nodes with the fewest given edges."""
    draws = mix(mix(keys, seed, "source")[source] ^ keys[target], "pair")
    sample = np.argsort(draws)[: cap if cap == len(source) else int(cap * SAMPLE_SHARE)]
    needy = np.lexsort((draws, mix(keys, seed, "needy")[source], degree[source]))
    return sample, needy[~np.isin(needy, sample)][: cap - len(sample)]


def _losses(model: str, revision: str, compute: Compute, tokens: int, pairs: list[tuple[str, str]]) -> list[bytes]:
    return [loss.tobytes() for loss in _language_model(fetch_same(model, revision), compute, tokens).losses(pairs)]


@lru_cache(1)
def _language_model(folder: Path, compute: Compute, tokens: int) -> Any:
    from nodelore.models.ami import LanguageModel

    return LanguageModel(folder, compute, tokens)
