"""The `explain` stage: a language model's explanation of each node's terms (STAGE §3.2.1)."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.storage.schemas import SCHEMAS
from nodelore.storage.store import Store
from nodelore.tasks.explain_local import define_locally
from nodelore.tasks.stage import Output, Stage, Work
from nodelore.text.glossary import explain_with, glossary_of
from nodelore.text.replies import Explained, parse_terms
from nodelore.text.terms import find_terms, term_budget


def stage(settings: ExplainSettings, compute: Compute, enabled_inputs: Mapping[str, str]) -> Stage:
    sources = ""
    if settings.replies:
        from nodelore.storage.readers import fingerprint

        sources = fingerprint(settings.replies)
    return Stage(
        "explain",
        "nodelore.tasks.explain:run",
        {"settings": settings, "compute": compute},
        enabled_inputs,
        models=() if settings.replies or not settings.enabled else (settings.local_model,),
        sources=sources,
        enabled=bool(settings.enabled or settings.url or settings.replies),
    )


def run(work: Work, settings: ExplainSettings, compute: Compute) -> Output:
    texts = work["texts"]["text"].fill_null("").to_list()
    work.usage.update(requests=0, cost_usd=None)
    glossary = glossary_of()
    if settings.replies:
        from nodelore.storage.readers import as_ids, read_table

        table = read_table(settings.replies)
        replies = dict(zip(as_ids(table["id"]), table["reply"], strict=True))
        nodes = zip(work["nodes"]["id"], texts, strict=True)
        rows = [parse_terms(replies.get(node) or "", text) for node, text in nodes]
    else:
        terms = find_terms(texts, settings.terms or term_budget(len(texts)))
        glossary = glossary_of(terms, define_locally(terms, settings, compute, work.store))
        rows = [Explained(found, "ok" if found else "no_terms") for found in apply(texts, glossary, settings)]
    explanations = pl.DataFrame(rows, SCHEMAS["explanations"], orient="row")
    facts = {"source": "replies" if settings.replies else "glossary", "explained": Counter(r[1] for r in rows)["ok"]}
    return Output({"explanations.parquet": explanations, "glossary.parquet": glossary}, facts)


def apply(texts: list[str], glossary: pl.DataFrame, settings: ExplainSettings) -> list[str | None]:
    return explain_with(glossary, texts, settings.terms_per_node)


def estimate(texts: list[str], settings: ExplainSettings, compute: Compute, store: Store) -> dict[str, Any]:
    seconds = 0.0 if settings.replies else 5 + 0.06 * term_budget(len(texts))
    return {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost_usd": None, "seconds": seconds}
