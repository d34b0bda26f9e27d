"""The `explain` stage: a language model's explanation of each node's terms (STAGE §3.2.1).

Its source is the embedded model, an endpoint or a file of replies. A model either defines each of the corpus's terms
once (mode `glossary`) or is asked about each text (mode `per_node`).
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.errors import InputError
from nodelore.storage.readers import fingerprint
from nodelore.storage.schemas import SCHEMAS
from nodelore.storage.store import Store
from nodelore.tasks.explain.endpoint import ask_endpoint, estimate_endpoint
from nodelore.tasks.explain.local import ask_loaded, ask_locally, define_locally, local_seconds
from nodelore.tasks.explain.replies import explain_from_file, read_replies
from nodelore.tasks.explain.settings import resolved
from nodelore.tasks.stage import Output, Stage, Work
from nodelore.text.glossary import explain_with, glossary_of, opening
from nodelore.text.prompts import prompt_for
from nodelore.text.replies import Explained
from nodelore.text.terms import find_terms, term_budget

if TYPE_CHECKING:
    from nodelore.models.generator import Generator

FALLBACKS = {
    "empty": "the text is empty",
    "no_terms": "no term was found in the text",
    "missing": "the file has no reply",
    "malformed": "the reply was malformed",
    "cut_off": "the reply was cut off at explain.max_tokens",
    "filtered": "the endpoint's filter held the reply back",
    "rejected": "the endpoint rejected the request",
    "unanswered": "the endpoint never answered",
}


def stage(settings: ExplainSettings, compute: Compute, enabled_inputs: Mapping[str, str]) -> Stage:
    """The declaration, whose key holds only what the chosen source reads. Raises InputError for bad settings."""
    declared = Stage("explain", "nodelore.tasks.explain:run", inputs=enabled_inputs)
    if settings.model and not (settings.url or settings.replies):
        raise InputError("--llm-model needs --llm-url. For an embedded model, --set explain.local_model.")
    if not is_on(settings):
        return replace(declared, enabled=False)
    settings = resolved(settings)
    if settings.replies:
        read_replies(settings.replies)
        return replace(declared, settings={"settings": settings}, sources=fingerprint(settings.replies))
    if settings.url:
        return replace(declared, settings={"settings": settings})
    compute = replace(compute, int8=False)
    return replace(declared, settings={"settings": settings, "compute": compute}, models=(settings.local_model,))


def is_on(settings: ExplainSettings) -> bool:
    return bool(settings.enabled or settings.url or settings.replies)


def run(work: Work, settings: ExplainSettings, compute: Compute | None = None) -> Output:
    settings, compute = resolved(settings), compute or Compute()
    ids, texts = work["nodes"]["id"], work["texts"]["text"].fill_null("").to_list()
    work.usage.update(requests=0, cost_usd=None)
    glossary, facts = glossary_of(), {}
    if settings.replies:
        results = explain_from_file(ids.to_list(), texts, settings)
    elif settings.mode == "per_node" and settings.url:
        results = unless_empty(texts, lambda asked: ask_endpoint(asked, settings, work.store, work.usage))
    elif settings.mode == "per_node":
        results = unless_empty(texts, lambda asked: ask_locally(asked, settings, compute, work.store))
    elif "carried/glossary.parquet" in work:
        glossary = work["carried/glossary.parquet"]
        facts = {"terms": len(glossary), "defined": len(glossary)}
        results = unless_empty(texts, lambda asked: from_glossary(asked, glossary, settings))
    else:
        excerpts = terms_of(texts, settings)
        if settings.url:
            definitions = [found for found, _ in ask_endpoint(list(excerpts), settings, work.store, work.usage)]
        else:
            definitions = define_locally(excerpts, settings, compute, work.store)
        glossary = glossary_of(excerpts, definitions)
        facts = {"terms": len(excerpts), "defined": len(glossary)}
        results = unless_empty(texts, lambda asked: from_glossary(asked, glossary, settings))

    table = pl.DataFrame(results, SCHEMAS["explanations"], orient="row")
    counts = dict(table["status"].value_counts().sort("status").iter_rows())
    local = "glossary" if settings.mode == "glossary" else "local"
    source = "replies" if settings.replies else "endpoint" if settings.url else local
    return Output(
        {"explanations.parquet": table, "glossary.parquet": glossary},
        {"source": source, "mode": settings.mode, "explained": counts.pop("ok", 0), "fallbacks": counts, **facts},
        [fallback_note(status, ids.filter(table["status"] == status)) for status in counts],
    )


def apply(
    texts: list[str], glossary: pl.DataFrame, settings: ExplainSettings, generator: "Generator | None" = None
) -> list[str | None]:
    """New nodes' explanations: from the glossary or embedded model that known nodes used, or from a given URL."""
    if generator:
        asking = partial(ask_loaded, settings=resolved(settings), generator=generator)
        return [found for found, _ in unless_empty(texts, asking)]
    if settings.url and settings.mode != "glossary" and glossary.is_empty():
        # One unusable reply among a few new nodes is no reason to refuse them all a prediction.
        lenient = replace(resolved(replace(settings, replies=None)), max_fallbacks=1.0)
        return [found for found, _ in unless_empty(texts, lambda asked: ask_endpoint(asked, lenient, Store(), {}))]
    return explain_with(glossary, [text or "" for text in texts], settings.terms_per_node)


def estimate(texts: list[str], settings: ExplainSettings, compute: Compute, store: Store) -> dict[str, Any]:
    """The requests, tokens, dollars and seconds that what is not cached yet would take. Sends nothing."""
    nothing = {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": None, "seconds": 0.0}
    if not is_on(settings) or settings.replies:
        return nothing
    settings, texts = resolved(settings), [text or "" for text in texts]
    excerpts = terms_of(texts, settings) if settings.mode == "glossary" else {}
    subjects = list(excerpts) if settings.mode == "glossary" else [text for text in texts if text.strip()]
    if settings.url:
        return estimate_endpoint(subjects, settings, store)
    prompts = [opening(text, excerpts[text]) if excerpts else prompt_for(text, settings) for text in subjects]
    return nothing | {"seconds": local_seconds(prompts, settings, compute, store)}


def terms_of(texts: list[str], settings: ExplainSettings) -> dict[str, str]:
    return find_terms(texts, settings.terms or term_budget(len(texts)))


def from_glossary(texts: list[str], glossary: pl.DataFrame, settings: ExplainSettings) -> list[Explained]:
    found = explain_with(glossary, texts, settings.terms_per_node)
    return [Explained(explanation, "ok" if explanation else "no_terms") for explanation in found]


def unless_empty(texts: list[str], explain: Callable[[list[str]], list[Explained]]) -> list[Explained]:
    results = iter(explain([text for text in texts if text and text.strip()]))
    return [next(results) if text and text.strip() else Explained(None, "empty") for text in texts]


def fallback_note(status: str, ids: pl.Series) -> str:
    nodes = "1 node has" if len(ids) == 1 else f"{len(ids):,} nodes have"
    return f"{nodes} no explanation, as {FALLBACKS[status]} (such as {', '.join(map(repr, ids.head(3)))})."
