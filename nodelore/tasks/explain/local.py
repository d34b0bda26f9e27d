"""Explanations from the embedded model, cached per term or per text."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.graph.parallel import slices
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.items import ItemCache, item_key
from nodelore.storage.store import Store
from nodelore.text.glossary import definition_in, opening
from nodelore.text.prompts import prompt_for
from nodelore.text.replies import Explained, Reply, parse

if TYPE_CHECKING:
    from nodelore.models.generator import Generator

OPENING_TOKENS, DEFINITION_TOKENS = 36, 32
LOAD_SECONDS, TERM_SECONDS, TOKEN_SECONDS = 4.0, 0.05, 0.003  # for `plan`: the default model on two cores


def cache_for(settings: ExplainSettings, compute: Compute, store: Store) -> ItemCache:
    limits = (OPENING_TOKENS, DEFINITION_TOKENS) if settings.mode == "glossary" else settings.max_tokens
    device = compute.device.partition(":")[0]
    return ItemCache(store, "generations", key_of(revision_of(settings.local_model), device, compute.bf16, limits))


def loader(settings: ExplainSettings, compute: Compute) -> Callable[[], "Generator"]:
    """Fetch the model now, since its revision keys the cache, and load it only if something is not cached."""
    folder = fetch_model(settings.local_model)

    @cache
    def load() -> "Generator":
        from nodelore.models.generator import Generator

        return Generator(folder, compute)

    return load


def define_locally(
    excerpts: Mapping[str, str], settings: ExplainSettings, compute: Compute, store: Store
) -> list[str | None]:
    """A definition of each term, or None where the model wrote junk."""
    generator, openings = loader(settings, compute), [opening(*entry) for entry in excerpts.items()]

    def finish(shard: list[str]) -> list[bytes]:
        return [rest.encode() for rest in generator().finish(shard, OPENING_TOKENS, DEFINITION_TOKENS)]

    batch = 96 if compute.device == "cpu" else 512
    keys = list(map(item_key, openings))
    rests = cache_for(settings, compute, store).fill(keys, openings, finish, batch, "Defining terms")
    return [definition_in(term, rest.decode()) for term, rest in zip(excerpts, rests, strict=True)]


def ask_locally(texts: Sequence[str], settings: ExplainSettings, compute: Compute, store: Store) -> list[Explained]:
    """The model's answer to the per-node prompt, in batches of texts of like length."""
    generator, ordered = loader(settings, compute), sorted(set(texts), key=lambda text: (-len(text), text))

    def answer(shard: list[str]) -> list[bytes]:
        return [json.dumps([reply.text, reply.finish]).encode() for reply in _replies(generator(), shard, settings)]

    keys = [item_key(prompt_for(text, settings)) for text in ordered]
    replies = cache_for(settings, compute, store).fill(keys, ordered, answer, settings.local_batch, "Explaining texts")
    pairs = zip(ordered, replies, strict=True)
    results = {text: parse(Reply(*json.loads(reply)), text, settings.reply_format) for text, reply in pairs}
    return [results[text] for text in texts]


def ask_loaded(texts: Sequence[str], settings: ExplainSettings, generator: "Generator") -> list[Explained]:
    """The same from a model that is at hand, with no store."""
    batches = (texts[at] for at in slices(len(texts), settings.local_batch))
    replies = (reply for batch in batches for reply in _replies(generator, batch, settings))
    return [parse(reply, text, settings.reply_format) for reply, text in zip(replies, texts, strict=True)]


def local_seconds(prompts: Sequence[str], settings: ExplainSettings, compute: Compute, store: Store) -> float:
    """A rough time for the prompts that are not cached."""
    keys = set(map(item_key, prompts))
    missing = len(keys) - len(cache_for(settings, compute, store).get(keys))
    each = TERM_SECONDS if settings.mode == "glossary" else TOKEN_SECONDS * settings.max_tokens
    return LOAD_SECONDS + missing * each * (1 if compute.bf16 else 2) if missing else 0.0


def _replies(generator: "Generator", texts: Sequence[str], settings: ExplainSettings) -> list[Reply]:
    answers = generator.answer([prompt_for(text, settings) for text in texts], settings.max_tokens)
    return [Reply(text, "stop" if ended else "length") for text, ended in answers]
