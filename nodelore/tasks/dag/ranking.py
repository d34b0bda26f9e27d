"""The stages of `compare`'s ranking tasks, for one method."""

from collections.abc import Iterator
from dataclasses import replace

from nodelore.configs.compute import Compute
from nodelore.configs.settings import RANKING_EXAMPLES, Settings
from nodelore.tasks.dag.places import FIRST_CLASSES, TEST, TRAIN, VAL, stage, view
from nodelore.tasks.dag.training import step_stages
from nodelore.tasks.stage import Stage
from nodelore.tasks.walk.choices import find_matcher


def ranking(settings: Settings, compute: Compute) -> Iterator[Stage]:
    task, (name,) = settings.compare.task, settings.train.methods
    drawing = {"count": settings.split.shots or RANKING_EXAMPLES[task], "seed": settings.training_seed}
    answers = {} if task == "link" else {"classes": FIRST_CLASSES}
    if task == "link":
        yield stage("examples", "examples:of_links", drawing, view("keys", "given"))
    else:
        yield stage("examples", "examples:of_names", drawing, view("keys", "text") | answers | {"train": TRAIN})
        embedding, model = {"settings": settings.embed, "compute": compute, "column": "class"}, settings.embed.model
        yield stage("embed/classes", "embed:run_column", embedding, {"table": FIRST_CLASSES}, models=(str(model),))

    # A last step that reads labels is handed the examples instead. Any other is the same for every seed.
    steps = find_matcher(name, settings)
    learns = steps[-1].reads_labels
    *earlier, last = step_stages(name, [replace(step, reads_labels=False) for step in steps], settings, compute)
    inputs = {**last.inputs, **answers} | ({"examples": "examples:examples.safetensors"} if learns else {})
    inputs |= {"names": "embed/classes:vectors.safetensors"} if answers and "vectors" in steps[-1].features else {}
    seeded = {**last.settings, "seed": settings.training_seed if learns else settings.seed}
    yield from earlier
    yield replace(last, function="nodelore.tasks.matching:run", settings=seeded, inputs=inputs)

    inputs, optional = ({part: f"{last.name}:{part}.safetensors"} for part in ("queries", "answers"))
    if task == "link":
        held = {part: f"holdout:{part}_links.parquet" for part in ("val", "test")}
        yield stage("evaluate", "ranking:links", {}, inputs | view("keys", "given") | held, optional)
    else:
        inputs |= view("keys", "text") | answers | {"test": TEST}
        yield stage("evaluate", "ranking:names", {"rerank": task == "rerank"}, inputs, optional | {"val": VAL})
