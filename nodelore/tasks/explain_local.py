"""Explanations from the embedded model, cached per term or per text."""

from functools import cache
from typing import TYPE_CHECKING

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.items import ItemCache, item_key
from nodelore.storage.store import Store
from nodelore.text.glossary import definition_in, opening

if TYPE_CHECKING:
    from nodelore.models.generator import Generator


def define_locally(terms: list[str], settings: ExplainSettings, compute: Compute, store: Store) -> list[str | None]:
    folder = fetch_model(settings.local_model)

    @cache
    def generator() -> "Generator":
        from nodelore.models.generator import Generator

        return Generator(folder, compute)

    openings = [opening(term) for term in terms]
    items = ItemCache(store, "definitions", key_of(revision_of(settings.local_model), compute.device, compute.bf16))
    texts = items.fill(
        [item_key(text) for text in openings],
        lambda rows: [text.encode() for text in generator().finish([openings[row] for row in rows], 48)],
        128,
        "Defining terms",
    )
    return [definition_in(term, text.decode()) for term, text in zip(terms, texts, strict=True)]
