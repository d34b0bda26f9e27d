"""The stages that read no labels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nodelore.configs.compute import Compute
from nodelore.configs.settings import Settings
from nodelore.tasks import explain
from nodelore.tasks.dag.places import NODES, TEXTS, stage, view
from nodelore.tasks.stage import Stage

STATE = ("state.safetensors",)


def annotation(settings: Settings, compute: Compute) -> Iterator[Stage]:
    seed, semantic, graph = settings.seed, settings.semantic, view("keys", "given")
    explaining = explain.stage(settings.explain, compute, {"nodes": NODES, "texts": TEXTS})
    dropped = "explain" if explaining.models else None  # what the user asked for is not dropped
    yield replace(explaining, extra=dropped, carries=("glossary.parquet",))
    yield stage("grammar", "grammar:run", {"settings": settings.grammar, "seed": seed}, graph, carries=STATE, version=3)
    embedding = {"settings": settings.embed, "words": settings.lexical, "compute": compute}
    options: dict[str, Any] = {
        "models": (str(settings.embed.model),),
        "carries": ("vocabulary.parquet", "basis.safetensors"),
    }
    yield stage("embed", "embed:run", embedding, {"texts": TEXTS}, spreads=True, **options)
    searching, vectors = {"count": semantic.candidates, "exact_up_to": semantic.exact_up_to}, graph | view("vectors")
    yield stage("semantic/candidates", "candidates:run", searching, vectors, carries=("index.safetensors",), version=2)

    pairs = graph | {"pairs": "semantic/candidates:pairs.parquet"}
    scoring = {name: getattr(semantic, name) for name in ("model", "tokens", "pairs_per_node")}
    scoring |= {"compute": compute, "seed": seed}
    options = {"models": (semantic.model,), "enabled": semantic.pairs_per_node != 0, "extra": "semantic/ami"}
    yield stage("semantic/ami", "ami:run", scoring, pairs | view("text"), spreads=True, **options)
    ranking, inputs = {"keep": semantic.keep, "alpha": semantic.alpha}, pairs | {"grammar": "grammar:state.safetensors"}
    yield stage("semantic", "semantic:run", ranking, inputs, {"ami": "semantic/ami:ami.parquet"}, carries=STATE)
