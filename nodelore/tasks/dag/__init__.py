"""The DAG, as plain data in an order that can be run. `run`, `plan`, `resume` and `compare` all read it.

A command is `run`, `annotate`, `update`, or `score`: a run that stops at `evaluate` and learns from no test label.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from nodelore.configs.compute import Compute
from nodelore.configs.explain import CALLERS_OWN
from nodelore.configs.settings import Settings
from nodelore.tasks.dag.annotation import annotation
from nodelore.tasks.dag.places import CENTRALITY, CLASSES, DELIVERED, FIRST_CLASSES, LABELS, NODES, TEXTS, stage, view
from nodelore.tasks.dag.ranking import ranking
from nodelore.tasks.dag.training import saved_steps, training
from nodelore.tasks.explain.settings import resolved
from nodelore.tasks.stage import Stage


def reading(settings: Settings, command: str, sources: str) -> list[Stage]:
    """The first stages, which check the input. The rest of the DAG depends on what they find."""
    task = settings.compare.task if command == "score" else "classify"
    cut = {"count": settings.bfs, "seed": settings.seed}
    parts = {
        "settings": settings.split if task == "classify" else replace(settings.split, shots=None),
        "names": settings.data.classes,
        "seed": settings.training_seed,
        "delivering": command in ("run", "update"),
    }
    labelled = {"nodes": NODES, "texts": TEXTS, "labels": LABELS}
    holding = {"share": settings.compare.held_out, "seed": settings.seed}  # so that all seeds share what follows
    return [
        stage("ingest", "ingest:run", {"settings": settings.data}, sources=sources),
        stage("subgraph", "subgraph:run", cut, _graph("ingest"), enabled=settings.bfs is not None),
        stage("holdout", "holdout:run", holding, _graph("subgraph" if settings.bfs else "ingest"))
        if task == "link"
        else stage("split", "split:run", parts, labelled, enabled=command != "annotate"),
    ]


def working(settings: Settings, command: str, compute: Compute, split: Mapping[str, Any]) -> list[Stage]:
    """The stages after `reading`, for resolved settings. `split` holds that stage's facts."""
    stages = list(annotation(settings, compute))
    explained = {"explanations": "explain:explanations.parquet"}
    tables = {
        "nodes": NODES,
        "centrality": CENTRALITY,
        "walks": "grammar:walks.parquet",
        "relations": "semantic:relations.parquet",
        "hybrid": "semantic:hybrid.parquet",
    }
    if command == "annotate":
        return [*stages, stage("export", "export:annotations", {}, tables | view("vectors"), explained)]
    if command == "score" and settings.compare.task != "classify":
        return _needed([*stages, *ranking(settings, compute)])
    stages += training(settings, compute, split, stages[0].extra)
    if command == "score":
        return _needed([entry for entry in stages if entry.name != "train/folds"])

    linking = {"settings": settings.links, "seed": settings.seed}
    tables |= {"texts": TEXTS, "labels": LABELS, "parts": "split:parts.parquet"}
    tables |= {"links": "links:links.parquet", "embeddings": "links:embeddings.safetensors"}
    exporting = {"settings": settings.export, "recipe": _recipe(settings)}
    results = explained | {"classes": CLASSES, "first_classes": FIRST_CLASSES, "delivered": DELIVERED}
    return [
        *stages,
        stage("links", "links:run", linking, view("keys", "given", "vectors", "lexical"), version=2),
        stage("export", "export:run", exporting, tables, results, reads_history=True),
    ]


def _graph(source: str) -> dict[str, str]:
    return {name: f"{source}:{name}.parquet" for name in ("nodes", "texts", "edges", "labels")}


def _needed(stages: list[Stage]) -> list[Stage]:
    """The last stage, and those that it depends on."""
    wanted = {stages[-1].name}
    for entry in reversed(stages):
        if entry.name in wanted and entry.enabled:
            wanted |= {place.partition(":")[0] for place in entry.places}
    return [entry for entry in stages if entry.name in wanted]


def _recipe(settings: Settings) -> dict[str, Any]:
    """What `predict` must know. It names no endpoint, so a saved model contacts none by itself."""
    prompt = resolved(settings.explain).prompt if settings.explain.prompt_file else settings.explain.prompt
    local = ("data", "time_limit", "threads", "device", "compare", "job", "cluster")
    kept = {name: value for name, value in asdict(settings).items() if name not in local}
    kept["explain"] |= {"prompt": prompt, **dict.fromkeys(CALLERS_OWN)}
    outside = settings.explain.url or settings.explain.replies
    kept["explain"]["enabled"] &= not outside  # it now says whether the embedded model explained
    kept["data"] = {name: getattr(settings.data, name) for name in ("text_characters", "positive", "unlabelled")}
    del kept["train"]["import_path"]
    return {"preset": settings.preset, "settings": kept, "methods": saved_steps(settings)}
