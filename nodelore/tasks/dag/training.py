"""The stages from labels to a score, laid out from the methods' own declarations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from nodelore.configs.compute import Compute
from nodelore.configs.settings import Settings
from nodelore.models.contract import Step
from nodelore.models.lookup import file_name, find_method, source_hash
from nodelore.tasks.dag.places import (
    CENTRALITY,
    CLASSES,
    DELIVERED,
    FINAL,
    FIRST_CLASSES,
    LABELS,
    TEST,
    TRAIN,
    VAL,
    stage,
    view,
)
from nodelore.tasks.stage import Stage

LABEL_INPUTS = {"train": TRAIN, "val": VAL}
FOLD_INPUTS = ("vectors", "lexical", "explained", "given", "semantic")
SWITCHES = {
    "explanations": ("explanation", "explained"),
    "roles": ("roles", "strong"),
    "semantic": ("semantic", "hybrid"),
}


def training(settings: Settings, compute: Compute, split: Mapping[str, Any], explaining: str | None) -> Iterator[Stage]:
    """`explaining` is the group that a time limit drops explanations with."""
    embedding, models = {"settings": settings.embed, "compute": compute}, (str(settings.embed.model),)
    wanted = settings.train.explanations and split["classes"] > 0
    for name, column, table, options in (
        ("explanations", "explanation", "explain:explanations.parquet", {"enabled": wanted, "extra": explaining}),
        ("classes", "class", CLASSES, {}),
    ):
        own = embedding | {"column": column}
        yield stage(f"embed/{name}", "embed:run_column", own, {"table": table}, models=models, **options)

    lasts, refits = [], []
    for name in settings.train.methods:
        method = find_method(name, settings.train.import_path)
        steps = list(step_stages(name, method.steps, settings, compute, method.needs_examples))
        yield from steps
        lasts.append(steps[-1])
        if method.refits and settings.train.refit and split["final"] > split["train"]:
            refits.append(_refit(steps[-1]))
    first = {f"first/{entry.method}": f"{entry.name}:outputs.safetensors" for entry in lasts}
    scores = first | {f"refit/{entry.method}": f"{entry.name}:outputs.safetensors" for entry in refits}
    weighing = {"settings": settings.blend}, {"classes": FIRST_CLASSES}, LABEL_INPUTS | first
    yield stage("train/blend", "blend:weigh", *weighing, version=2)
    yield from refits

    folding = {"settings": settings.blend, "compute": compute, "seed": settings.training_seed}
    inputs = view("keys") | {"classes": CLASSES, "train": FINAL}
    yield stage("train/folds", "blend:fold", folding, inputs, _allowed(settings, *FOLD_INPUTS), version=4)
    learned = {"final": FINAL, "train": TRAIN, "folds": "train/folds:outputs.safetensors"}
    yield stage("train/final", "blend:deliver", {}, {"blend": "train/blend:blend.json"}, scores | learned)
    inputs = {
        "test": TEST,
        "classes": FIRST_CLASSES,
        "labels": LABELS,
        "delivered": DELIVERED,
        "centrality": CENTRALITY,
    }
    yield stage("evaluate", "evaluate:run", {"every_label": split["every_label"]}, inputs, scores | {"train": TRAIN})


def saved_steps(settings: Settings) -> dict[str, list[dict[str, Any]]]:
    """For model.json: each method's stages, their versions, and the features and graphs that each may read."""
    return {
        name: [
            {
                "stage": _stage_name(name, step),
                "version": step.version,
                "inputs": list(_allowed(settings, *step.features, *step.graphs)),
            }
            for step in find_method(name, settings.train.import_path).steps
        ]
        for name in settings.train.methods
    }


def step_stages(
    name: str, steps: Iterable[Step], settings: Settings, compute: Compute, needs_examples: bool = True
) -> Iterator[Stage]:
    earlier: dict[str, str] = {}
    for step in steps:
        section = settings.section(step.section)
        inputs, optional = view("keys") | earlier, _allowed(settings, *step.features, *step.graphs)
        if step.reads_labels:
            inputs |= {"classes": FIRST_CLASSES} | ({"train": TRAIN} if needs_examples else {})
            optional |= LABEL_INPUTS | {"names": "embed/classes:vectors.safetensors"}
        seed = settings.training_seed if step.reads_labels else settings.seed  # so that all splits share the others
        yield stage(
            _stage_name(name, step),
            "train:run",
            {"module": step.module, "settings": section, "compute": compute, "seed": seed},
            inputs,
            optional,
            models=(section.model,) if hasattr(section, "model") else (),
            sources=source_hash(name),
            version=step.version,
            method=name,
            extra=name,
            spreads=step.spreads,
        )
        earlier = {
            f"earlier/{part}": f"{_stage_name(name, step)}:{part}.safetensors" for part in ("weights", "outputs")
        }


def _refit(first: Stage) -> Stage:
    """The same step on more labels, if the blend gave it any weight."""
    chosen = f"train/blend:chosen/{file_name(str(first.method))}.json"
    inputs = {**first.inputs, "classes": CLASSES, "train": FINAL}
    inputs |= {"previous": f"{first.name}:weights.safetensors", "chosen": chosen}
    optional = {name: place for name, place in first.optional.items() if name not in LABEL_INPUTS}
    return replace(first, name=f"{first.name}/refit", inputs=inputs, optional=optional)


def _stage_name(method: str, step: Step) -> str:
    return f"train/{file_name(method)}/{step.name}".rstrip("/")


def _allowed(settings: Settings, *names: str) -> dict[str, str]:
    off = [name for switch, members in SWITCHES.items() if not getattr(settings.train, switch) for name in members]
    return view(*(name for name in names if name not in off))
