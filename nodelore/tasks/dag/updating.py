"""The stages of `update`: annotation, then the model of the run that trained the output folder."""

from dataclasses import replace

from nodelore.configs.settings import Settings
from nodelore.storage.store import Artifact
from nodelore.tasks.dag.places import CLASSES, DELIVERED, FIRST_CLASSES, LABELS, NODES, TEXTS, stage
from nodelore.tasks.stage import Stage


def updating(annotating: list[Stage], settings: Settings, out: str, trained: Artifact) -> list[Stage]:
    """`annotating` is the DAG of `annotate`, and `trained` the earlier run's export."""
    *stages, export = annotating
    changes = {name: getattr(settings, name) for name in ("device", "precision", "threads")}
    changes |= {"train.methods": settings.train.methods, "train.import_path": settings.train.import_path}
    earlier = {"nodes": NODES, "texts": TEXTS, "parts": "split:parts.parquet", "links": "links:links.parquet"}
    earlier["embeddings"] = "links:embeddings.safetensors"
    inputs = {"nodes": NODES, "texts": TEXTS, "labels": LABELS, "edges": "graph:edges.parquet"}
    inputs |= {f"trained/{name}": f"trained/{place}" for name, place in earlier.items()}
    scoring = {"out": out, "model_id": trained.facts["model_id"], "changes": changes}
    optional = {"trained/delivered": f"trained/{DELIVERED}", "explanations": "explain:explanations.parquet"}
    classes = {"classes": f"trained/{CLASSES}", "first_classes": f"trained/{FIRST_CLASSES}"}
    predict = stage("predict", "rescoring:run", scoring, inputs, optional | classes)

    tables = {"texts": TEXTS} | {name: f"predict:{name}.parquet" for name in ("labels", "parts", "links", "changed")}
    export = replace(
        export,
        function="nodelore.tasks.export:updated",
        settings={"settings": settings.export},
        inputs={**export.inputs, **tables, "embeddings": "predict:embeddings.safetensors"},
        optional={**export.optional, **classes, "delivered": "predict:outputs.safetensors"},
        reads_history=True,
    )
    return [*stages, predict, export]
