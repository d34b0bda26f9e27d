"""Running the real DAG in the test's own process, without Prefect, on tiny models."""

from dataclasses import asdict

import polars as pl

from nodelore.api.options import settings_for
from nodelore.api.result import Result
from nodelore.storage.runs import Run
from nodelore.tasks.walk.undertaking import undertake

CHEAP = ["text", "means", "directed"]


def tiny_settings(encoder, causal):
    """The `standard` preset, with every stage on."""
    return {
        "threads": 1,
        "embed.model": str(encoder),
        "lexical.components": 16,
        "explain.local_model": str(causal),
        "explain.terms": 4,
        "semantic.model": str(causal),
        "g2rammar.pretrain.model": str(causal),
        "finetune.learning_rate": 3e-3,
        "stage.plm.learning_rate": 3e-3,
        "stage.plm.tokens": 32,
        "stage.gnn.epochs": 40,
        **{f"{name}.encoder.model": str(encoder) for name in ("odin", "light_odin")},
        **{f"{name}.encoder.graph_layers": [1] for name in ("odin", "light_odin")},
    }


def run(nodes, edges, out, settings, command="run", **options):
    record = Run(command, asdict(settings_for(nodes, edges, {"settings": settings, **options})), str(out))
    walk(record)
    return Result(record)


def walk(record):
    work = undertake(record)
    for job in work.jobs():
        for stage in job.remaining():
            job.settle(stage)
    work.finish()


def with_status(result, status):
    return {stage["name"] for stage in result.summary["stages"] if stage["status"] == status}


def changed(table, column, where, value):
    return table.with_columns(pl.when(where).then(pl.lit(value, pl.String)).otherwise(column).alias(column))
