"""The DAG, as plain data in an order that can be run. `run`, `plan` and `resume` all read it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from nodelore.configs.annotations import ENCODER, MULTILINGUAL_ENCODER
from nodelore.configs.compute import Compute
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.models import registry
from nodelore.models.contract import Step
from nodelore.tasks import explain
from nodelore.tasks.stage import Stage
from nodelore.tasks.views import SOURCES

NODES, TEXTS, EDGES, LABELS = (f"graph:{name}.parquet" for name in ("nodes", "texts", "edges", "labels"))
CLASSES, TRAIN, VAL, TEST, FINAL = (f"split:{name}.parquet" for name in ("classes", "train", "val", "test", "final"))
NAMES, DELIVERED = "embed/classes:vectors.safetensors", "train/final:outputs.safetensors"
FOLD_INPUTS = ("vectors", "lexical", "words", "explained", "roles", "given", "semantic")
TUNED = ("finetune", "stage")
PRESET_METHODS = {
    "fast": registry.FAST,
    "standard": (*registry.STANDARD, *TUNED),
    "best": (*registry.BEST, *TUNED, "grammar"),
}
SWITCHES = {
    "explanations": ("explanation", "explained"),
    "roles": ("roles", "strong"),
    "semantic": ("semantic", "hybrid"),
}


def reading(settings: Settings, command: str, sources: str) -> list[Stage]:
    """The first stages, which check the input. The rest of the DAG depends on what they find."""
    tables = {name: f"ingest:{name}.parquet" for name in ("nodes", "texts", "edges", "labels")}
    cut = {"count": settings.bfs, "seed": settings.seed}
    parts = {"settings": settings.split, "names": settings.data.classes, "seed": settings.seed}
    return [
        Stage("ingest", "nodelore.tasks.ingest:run", {"settings": settings.data}, sources=sources),
        Stage("subgraph", "nodelore.tasks.subgraph:run", cut, tables, enabled=settings.bfs is not None),
        Stage(
            "split",
            "nodelore.tasks.split:run",
            parts,
            {"nodes": NODES, "texts": TEXTS, "labels": LABELS},
            enabled=command == "run",
        ),
    ]


def resolve(settings: Settings, foreign_script: bool) -> Settings:
    """The settings with every model and method named."""
    encoder = settings.embed.model or (MULTILINGUAL_ENCODER if foreign_script else ENCODER)
    plm = replace(settings.stage.plm, model=settings.stage.plm.model or encoder)
    classifier = replace(settings.g2rammar.classifier, model=settings.g2rammar.pretrain.model)
    return replace(
        settings,
        embed=replace(settings.embed, model=encoder),
        finetune=replace(settings.finetune, model=settings.finetune.model or encoder),
        stage=replace(settings.stage, plm=plm, selector=replace(settings.stage.selector, model=plm.model)),
        g2rammar=replace(settings.g2rammar, classifier=classifier),
        train=replace(settings.train, methods=method_names(settings)),
    )


def method_names(settings: Settings) -> tuple[str, ...]:
    names = settings.train.methods or PRESET_METHODS.get(settings.preset, ())
    if unknown := [name for name in names if name not in registry.METHODS]:
        raise InputError(f"There is no method {unknown[0]!r}. Choose from {', '.join(registry.METHODS)}.")
    return tuple(dict.fromkeys(names))


def working(settings: Settings, command: str, compute: Compute, split: Mapping[str, Any]) -> list[Stage]:
    """The stages after `reading`, for resolved settings. `split` holds that stage's facts."""
    stages = list(_annotation(settings, compute))
    tables = {
        "nodes": NODES,
        "centrality": "grammar:centrality.parquet",
        "walks": "grammar:walks.parquet",
        "relations": "semantic:relations.parquet",
        "hybrid": "semantic:hybrid.parquet",
    }
    explained = {"explanations": SOURCES["explanation"]}
    if command == "annotate":
        return [*stages, Stage("export", "nodelore.tasks.export:annotations", {}, tables | _view("vectors"), explained)]
    tables |= {
        "texts": TEXTS,
        "labels": LABELS,
        "parts": "split:parts.parquet",
        "links": "links:links.parquet",
        "embeddings": "links:embeddings.safetensors",
    }
    return [
        *stages,
        Stage(
            "links",
            "nodelore.tasks.links:run",
            {"settings": settings.links, "seed": settings.seed},
            _view("keys", "given", "vectors", "lexical"),
        ),
        *_training(settings, compute, split),
        Stage(
            "export",
            "nodelore.tasks.export:run",
            {"settings": settings.export, "recipe": _recipe(settings)},
            tables,
            explained | {"classes": CLASSES, "delivered": DELIVERED},
            reads_history=True,
        ),
    ]


def _annotation(settings: Settings, compute: Compute) -> Iterator[Stage]:
    seed, semantic, graph = settings.seed, settings.semantic, _view("keys", "given")
    explaining = explain.stage(settings.explain, compute, {"nodes": NODES, "texts": TEXTS})
    yield replace(explaining, extra="explain" if explaining.models else None)
    yield Stage("grammar", "nodelore.tasks.grammar:run", {"settings": settings.grammar, "seed": seed}, graph)
    embedding = {"settings": settings.embed, "words": settings.lexical, "compute": compute, "seed": 0}
    yield Stage("embed", "nodelore.tasks.embed:run", embedding, {"texts": TEXTS}, models=(str(settings.embed.model),))
    yield Stage(
        "semantic/candidates", "nodelore.tasks.candidates:run", {"count": semantic.candidates}, graph | _view("vectors")
    )
    pairs = {"pairs": "semantic/candidates:pairs.parquet"}
    scoring = {name: getattr(semantic, name) for name in ("model", "tokens", "pairs_per_node")}
    yield Stage(
        "semantic/ami",
        "nodelore.tasks.ami:run",
        scoring | {"compute": compute, "seed": seed},
        graph | pairs | _view("text"),
        models=(semantic.model,),
        enabled=semantic.pairs_per_node != 0,
        extra="semantic/ami",
    )
    inputs = graph | pairs | {"grammar": "grammar:state.safetensors"}
    ranking = {"keep": semantic.keep, "alpha": semantic.alpha}
    yield Stage("semantic", "nodelore.tasks.semantic:run", ranking, inputs, {"ami": "semantic/ami:ami.parquet"})


def _training(settings: Settings, compute: Compute, split: Mapping[str, Any]) -> Iterator[Stage]:
    def embedding(name: str, table: str, column: str, enabled: bool = True) -> Stage:
        options = {"column": column, "settings": settings.embed, "compute": compute}
        return Stage(
            name,
            "nodelore.tasks.embed:run_column",
            options,
            {"table": table},
            models=(str(settings.embed.model),),
            enabled=enabled,
        )

    wanted = settings.train.explanations and split["classes"] > 0
    yield embedding("embed/explanations", SOURCES["explanation"], "explanation", wanted)
    yield embedding("embed/classes", CLASSES, "class")

    lasts = {}
    for name in settings.train.methods:
        method = registry.METHODS[name]
        earlier: dict[str, str] = {}
        for step in method.steps:
            stage = _step(name, step, settings, compute)
            needed = {"train": TRAIN} if method.needs_examples and step.reads_labels else {}
            lasts[name] = replace(stage, inputs={**stage.inputs, **needed, **earlier})
            earlier = {f"earlier/{part}": f"{stage.name}:{part}.safetensors" for part in ("weights", "outputs")}
            yield lasts[name]
    first = {f"first/{name}": f"{stage.name}:outputs.safetensors" for name, stage in lasts.items()}
    labels = {"train": TRAIN, "val": VAL}
    yield Stage(
        "train/blend", "nodelore.tasks.blend:weigh", {"settings": settings.blend}, {"classes": CLASSES}, labels | first
    )

    refits = {}
    for name, stage in lasts.items():
        if registry.METHODS[name].refits and settings.train.refit and split["final"] > split["train"]:
            more = {
                "train": FINAL,
                "previous": f"{stage.name}:weights.safetensors",
                "chosen": f"train/blend:chosen/{name}.json",
            }
            optional = {key: place for key, place in stage.optional.items() if key not in labels}
            refits[f"refit/{name}"] = f"{stage.name}/refit:outputs.safetensors"
            yield replace(stage, name=f"{stage.name}/refit", inputs={**stage.inputs, **more}, optional=optional)

    folds = {"settings": settings.blend, "compute": compute, "seed": settings.seed}
    inputs = {"classes": CLASSES, "train": FINAL} | _view("keys")
    yield Stage("train/folds", "nodelore.tasks.blend:fold", folds, inputs, _allowed(settings, *FOLD_INPUTS))
    learned = {"final": FINAL, "train": TRAIN, "folds": "train/folds:outputs.safetensors"}
    yield Stage(
        "train/final", "nodelore.tasks.blend:deliver", {}, {"blend": "train/blend:blend.json"}, first | refits | learned
    )
    inputs = {
        "test": TEST,
        "classes": CLASSES,
        "labels": LABELS,
        "delivered": DELIVERED,
        "centrality": "grammar:centrality.parquet",
    }
    yield Stage(
        "evaluate",
        "nodelore.tasks.evaluate:run",
        {"every_label": split["every_label"]},
        inputs,
        first | refits | {"train": TRAIN},
    )


def _step(method: str, step: Step, settings: Settings, compute: Compute) -> Stage:
    section = settings.section(step.section)
    inputs, optional = _view("keys"), _allowed(settings, *step.features, *step.graphs)
    if step.reads_labels:
        inputs |= {"classes": CLASSES}
        optional |= {"train": TRAIN, "val": VAL, "names": NAMES}
    return Stage(
        _step_name(method, step),
        "nodelore.tasks.train:run",
        {"module": step.module, "settings": section, "compute": compute, "seed": settings.seed},
        inputs,
        optional,
        models=(section.model,) if hasattr(section, "model") else (),
        version=step.version,
        method=method,
        extra=method,
    )


def _recipe(settings: Settings) -> dict[str, Any]:
    """What `predict` must know. It names no endpoint, so a saved model contacts none by itself."""
    kept = {
        name: value
        for name, value in asdict(settings).items()
        if name not in ("data", "time_limit", "threads", "device")
    }
    kept["explain"] = asdict(replace(settings.explain, url=None, replies=None))
    methods = {
        name: [
            {"stage": _step_name(name, step), "inputs": list(_allowed(settings, *step.features, *step.graphs))}
            for step in registry.METHODS[name].steps
        ]
        for name in settings.train.methods
    }
    return {"preset": settings.preset, "settings": kept, "methods": methods}


def _step_name(method: str, step: Step) -> str:
    return f"train/{method}/{step.name}".rstrip("/")


def _allowed(settings: Settings, *names: str) -> dict[str, str]:
    off = [name for switch, members in SWITCHES.items() if not getattr(settings.train, switch) for name in members]
    return _view(*(name for name in names if name not in off))


def _view(*names: str) -> dict[str, str]:
    return {name: SOURCES[name] for name in names}
