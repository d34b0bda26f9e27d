"""`compare`: methods × variants × seeds under one protocol. Each cell is a job, and all share the store."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nodelore.configs.loader import load_settings, stated_in, to_yaml, validate
from nodelore.errors import InputError, NodeloreError, StorageError
from nodelore.models.contract import STATISTICS
from nodelore.report.comparison import OTHER_METRICS, comparison_files
from nodelore.storage.formats import encode, key_of
from nodelore.storage.output_folder import publish
from nodelore.storage.runs import Run
from nodelore.storage.store import given_graph
from nodelore.tasks.walk.choices import method_names
from nodelore.tasks.walk.job import Job

PROTOCOL = ("data", "split", "bfs", "seed", "compare", "train.seed", "train.refit", "train.methods", "time_limit")
BLEND = "blend"  # as a method: all of a preset's methods together
METRICS = {"classify": "accuracy", "link": "precision@1", "retrieve": "recall@10", "rerank": "precision@1"}


@dataclass(frozen=True)
class Row:
    method: str  # as typed, such as stage@paper-stage
    variant: str
    jobs: list[Job]  # one for each seed


class Comparison:
    def __init__(self, run: Run) -> None:
        """Check the input and every cell's settings. No model is loaded."""
        self.run, self.settings = run, validate(run.settings)
        study, stated = self.settings.compare, stated_in(self.settings)
        for name, changes in (study.variants or {}).items():
            if fixed := [key for key in stated_in(changes) if key in PROTOCOL or key.partition(".")[0] in PROTOCOL]:
                raise InputError(f"The variant {name!r} changes {fixed[0]}, and every row must share one protocol.")
        self.rows = [
            Row(method, variant, [self._job(method, stated, changes, offset) for offset in range(study.seeds)])
            for method in dict.fromkeys(self.settings.train.methods or method_names(self.settings))
            for variant, changes in (study.variants or {"": {}}).items()
        ]
        if study.task != "link" and not all(job.execution.ref("split:test.parquet") for job in self.jobs()):
            raise InputError(
                "No test node has a label, so there is nothing to compare on. Name the labels with --label, check the "
                "split column, or use --task link, which needs none."
            )
        if study.task in ("retrieve", "rerank") and not all(
            j.execution.ref("split:train.parquet") for j in self.jobs()
        ):
            raise InputError(f"--task {study.task} needs some labelled training nodes. Check the split column.")

    def _job(self, method: str, stated: dict[str, Any], changes: dict[str, Any], offset: int) -> Job:
        """What the user stated lies over a method's own preset, so no preset changes the protocol."""
        name, _, preset = method.partition("@")
        if name == BLEND and self.settings.compare.task != "classify":
            raise InputError("The blend only classifies. Name methods that give vectors, such as smooth or light-odin.")
        cell = stated | {"preset": preset or self.settings.preset} | stated_in(changes)
        cell |= {"train.seed": self.settings.training_seed + offset, "train.refit": self.settings.compare.refit}
        cell.pop("train.methods", None)
        settings = load_settings(
            None, cell | {"time_limit": None} | ({} if name == BLEND else {"train.methods": [name]})
        )
        shared: dict[str, Any] = {"id": self.run.id, "sources": self.run.sources, "ingested": self.run.ingested}
        job = Job(Run("score", asdict(settings), None, **shared))
        self.run.sources, self.run.ingested = job.run.sources, job.run.ingested
        return job

    def jobs(self) -> Iterator[Job]:
        """Seed by seed, so that a comparison that is cut short is still a fair one. A storage error ends it."""
        for jobs in zip(*(row.jobs for row in self.rows), strict=True):
            for job in jobs:
                yield job
                if any(isinstance(error, StorageError) for error in job.errors):
                    return

    def settle_cached(self) -> bool:
        return all(job.settle_cached() for job in self.jobs())

    def finish(self) -> dict[str, Any]:
        errors = [error for row in self.rows for job in row.jobs for error in job.errors]
        scores = [[_score(job, "test") for job in row.jobs] for row in self.rows]
        summary = {
            "format_version": 1,
            "run": self.run.id,
            "status": "failed" if errors else "completed",
            "out": self.run.out,
            "seconds": round(time.time() - self.run.started, 2),
            "task": self.settings.compare.task,
            "metric": METRICS[self.settings.compare.task],
            "protocol": self._protocol(),
            "results": [_result(row, own, scores[0]) for row, own in zip(self.rows, scores, strict=True)],
            "notes": list(dict.fromkeys([*(note for job in self.jobs() for note in job.notes), *map(str, errors)])),
        }
        files = comparison_files(summary) | {"config.yaml": to_yaml(self.settings), "summary.json": summary}
        try:
            contents = ((name, file if isinstance(file, bytes) else encode(name, file)) for name, file in files.items())
            publish(Path(str(self.run.out)), contents)
        except NodeloreError as error:
            errors.append(error)
        self.run.close(summary | {"status": "failed" if errors else "completed"}, errors)
        return summary

    def _protocol(self) -> dict[str, Any]:
        executions = [job.execution for job in self.rows[0].jobs]
        tables = [executions[0].ref(f"graph:{name}.parquet") for name in ("nodes", "texts", "edges", "labels")]
        task, history = self.settings.compare.task, executions[0].history
        splits = [execution.history["holdout" if task == "link" else "split"].facts for execution in executions]
        graph = given_graph(history).facts
        return {
            "data_hash": key_of([ref.digest for ref in tables if ref])[:12],
            "nodes": graph["nodes"],
            "edges": graph["edges"],
            "classes": splits[0].get("classes", 0),
            "split": {part: round(np.mean([facts[part] for facts in splits])) for part in ("train", "val", "test")},
            "split_source": f"of links, drawn by seed {self.settings.seed}"
            if task == "link"
            else ("given" if splits[0]["given"] else "drawn for each seed"),
            "trained_on": self._trained_on(),
            "shots": self.settings.split.shots,
            "coarse": self.settings.data.coarse,
            "seeds": [job.settings.training_seed for job in self.rows[0].jobs],
        }

    def _trained_on(self) -> str:
        if self.settings.compare.task != "classify":
            drawn = (job.execution.history.get("examples") for job in self.jobs())
            return f"{max(done.facts['examples'] if done else 0 for done in drawn)} examples from train"
        return "train, then train and validation for the methods that refit" if self.settings.compare.refit else "train"


def _score(job: Job, part: str, metric: str | None = None) -> float | None:
    """The task's own metric, or another, on the part "test" or "val"."""
    history, task = job.execution.history, job.settings.compare.task
    if "evaluate" not in history or job.errors:
        return None
    if (task, part) == ("classify", "val"):
        return history["train/blend"].facts["val_accuracy"]["blend"]
    return history["evaluate"].facts.get(part, {}).get(metric or METRICS[task])


def _result(row: Row, scores: list[float | None], first: list[float | None]) -> dict[str, Any]:
    """A row of the table. Its differences are paired by seed with the first row's scores."""
    values = [score for score in scores if score is not None]
    gaps = [
        ours - theirs for ours, theirs in zip(scores, first, strict=True) if ours is not None and theirs is not None
    ]
    histories = [job.execution.history for job, score in zip(row.jobs, scores, strict=True) if score is not None]
    steps = [[done for name, done in history.items() if "caps" in done.facts] for history in histories]
    every, history = [done for own in steps for done in own], histories[0] if histories else {}
    caps = {cap for done in every for cap in done.facts["caps"]}
    caps |= {"AMI pairs"} if "semantic/ami" in history and history["semantic/ami"].notes else set()
    backbones = {name for done in every for name in done.models} or set(
        history["embed"].models if "embed" in history else ()
    )
    task = row.jobs[0].settings.compare.task
    return {
        "method": row.method,
        "variant": row.variant,
        "mean": _mean(values),
        "std": _deviation(values),
        "values": values,
        "difference": _mean(gaps),
        "difference_std": _deviation(gaps),
        "val_accuracy" if task == "classify" else "validation": _mean([_score(job, "val") for job in row.jobs]),
        **{metric: _mean([_score(job, "test", metric) for job in row.jobs]) for metric in OTHER_METRICS.get(task, ())},
        "seconds": _mean([sum(done.seconds for done in own) for own in steps]),
        "step_seconds": {
            name: _mean([d.seconds for d in every if d.stage == name]) for name in dict.fromkeys(d.stage for d in every)
        },
        "peak_mb": max((done.peak_mb for done in every), default=None),
        **{column: _mean([done.facts.get(name) for done in every]) for name, column in STATISTICS.items()},
        "backbone": ", ".join(sorted(backbones)) or "none",
        "explanations": history["explain"].facts["source"] if "explain" in history else "none",
        "caps": sorted(caps),
        "seeds": f"{len(values)}/{len(scores)}",
    }


def _mean(values: list[Any]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def _deviation(values: list[float]) -> float | None:
    return float(np.std(values, ddof=min(1, len(values) - 1))) if values else None
