"""One run, from its record to its output folder. The flow calls `settle` for each stage, then `finish`."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from nodelore.configs.compute import Compute, find_compute
from nodelore.configs.loader import to_yaml, validate
from nodelore.configs.settings import Settings
from nodelore.errors import InputError, NodeloreError
from nodelore.storage.formats import encode
from nodelore.storage.output_folder import publish
from nodelore.storage.runs import Run
from nodelore.storage.store import Store
from nodelore.tasks import dag, ingest
from nodelore.tasks.dag.annotation import annotation
from nodelore.tasks.dag.updating import updating
from nodelore.tasks.export import PUBLISHED_AS
from nodelore.tasks.plan.planner import Planner
from nodelore.tasks.stage import Stage
from nodelore.tasks.summary import findings
from nodelore.tasks.walk import choices
from nodelore.tasks.walk.execution import Execution, Performer, stops
from nodelore.tasks.walk.lineage import Lineage
from nodelore.tasks.walk.performing import Order, Outcome, perform


def placed(stage: Stage, settings: Settings) -> Stage:
    """The stage with the device and threads of a task on the cluster, if that is where its work is done."""
    cluster = settings.cluster
    if not cluster.ray or not (stage.method or stage.spreads):
        return stage
    tuned = settings.precision == "auto"
    compute = Compute("cuda", bf16=tuned) if cluster.gpus else find_compute("cpu", settings.precision)
    return replace(stage, settings={**stage.settings, "compute": replace(compute, threads=cluster.cpus)})


class Job:
    def __init__(self, run: Run) -> None:
        """Read and check the input, which loads no model, and lay out the DAG. Bad input raises here."""
        self.run, asked = run, validate(run.settings)
        self.execution = Execution(Store(claim=run.claims().add), verify=run.attempts > 1)
        choices.method_names(asked)
        self.compute = find_compute(asked.device, asked.precision, asked.threads)
        self.reading = self._read(asked)
        facts = {name: artifact.facts for name, artifact in self.execution.history.items()}
        self.settings = choices.resolve(asked, facts["ingest"]["foreign_script"])
        split = facts.get("split", {})
        self.lineage = Lineage(run, self.execution, asked.job)
        self.working = [placed(stage, self.settings) for stage in self._working(split)]
        self.lineage.carry([placed(stage, self.settings) for stage in annotation(self.settings, self.compute)])
        learners = [stage for stage in self.working if stage.method]
        if learners and split.get("classes") and not split["train"] and all("train" in s.inputs for s in learners):
            raise InputError("With class names alone, --methods must include `means`: the others need labelled nodes.")
        self.planner = Planner(self.execution, self.working, self.settings, self.compute)
        self.notes = list(self.settings.stand_ins)
        if self.settings.embed.model != asked.embed.model and facts["ingest"]["foreign_script"]:
            self.notes.append(f"The text is mostly not in Latin script, so the encoder is {self.settings.embed.model}.")

    def _read(self, settings: Settings) -> list[Stage]:
        # A run keeps to the input that it started with, for as long as the store has it.
        if not (self.run.ingested and self.execution.store.find(self.run.ingested, self.execution.verify)):
            self.run.sources = ingest.sources(settings.data)
        stages = dag.reading(settings, self.run.command, self.run.sources)
        for stage in stages:
            outcome = self.execution.settle(stage)
            if outcome.error:
                raise outcome.error
            if (seen := self.run.stages.get(stage.name)) and seen["status"] == "computed":  # by its first process
                self.execution.outcomes[stage.name] = replace(outcome, status=seen["status"], seconds=seen["seconds"])
            self._record(stage)
        self.run.ingested = self.execution.history["ingest"].key
        return stages

    def _working(self, split: dict[str, Any]) -> list[Stage]:
        if self.run.command != "update":
            return dag.working(self.settings, self.run.command, self.compute, split)
        if not self.lineage.inherit_model():
            return dag.working(self.settings, "run", self.compute, split)
        annotating = dag.working(self.settings, "annotate", self.compute, split)
        return updating(annotating, self.settings, str(self.run.out), self.execution.history["trained/export"])

    def jobs(self) -> list["Job"]:
        return [self]

    @property
    def errors(self) -> list[NodeloreError]:
        return [outcome.error for outcome in self.execution.outcomes.values() if outcome.error]

    def settle_cached(self) -> bool:
        """Settle every stage if none needs work, and say whether that was so."""
        if any(outcome.status == "computed" for outcome in self.execution.outcomes.values()):
            return False
        for stage in self.working:
            if not self.drops(stage) and self.execution.peek(stage) is None:
                return False
            self.settle(stage)
        return True

    def settle(self, stage: Stage, performer: Performer = perform) -> Outcome:
        if stage.name not in self.execution.outcomes:
            if self.drops(stage):
                self.execution.outcomes[stage.name] = Outcome("skipped")
            else:
                self.execution.settle(stage, performer)
            self._record(stage)
        return self.execution.outcomes[stage.name]

    def drops(self, stage: Stage) -> bool:
        return self.planner.drops(stage, self._elapsed())

    def adopt(self, stage: Stage, outcome: Outcome) -> None:
        """Take an outcome that was reached elsewhere."""
        self.execution.outcomes[stage.name] = outcome
        self._record(stage)

    def ready(self) -> list[Order]:
        """The methods' steps that could start now. One that a time limit may yet drop must wait for its turn."""
        limited = self.settings.time_limit is not None
        ahead = self.execution.ahead(self.working, lambda stage: bool(self.planner.decided.get(stage.extra or "")))
        orders = [order for stage, _, order in ahead if order and stage.method and "None" not in order.models.values()]
        return [order for order in orders if not limited or order.stage.extra in self.planner.decided]

    def remaining(self) -> Iterator[Stage]:
        """Each stage in turn, until a failure stops the run."""
        for stage in (*self.reading, *self.working):
            yield stage
            if stops(stage, self.execution.outcomes[stage.name]):
                return

    def finish(self) -> dict[str, Any]:
        """Replace the output folder, if `export` was reached, and close the record."""
        errors = self.errors
        summary, export = self._summary(errors), self.execution.history.get("export")
        # No one watches a scheduled job, so a blend that lacks a method must not replace a whole one.
        if errors and self.settings.job.cron and self.lineage.record["previous"]:
            export = summary["model_id"] = None
        if export and self.run.out:
            store = self.execution.store
            stored = ((PUBLISHED_AS.get(name, name), store.content(ref)) for name, ref in export.files.items())
            own = [("config.yaml", to_yaml(self._as_repeated()).encode()), ("summary.json", encode(".json", summary))]
            try:
                self.lineage.check_model(Path(self.run.out), self.run.id)
                publish(Path(self.run.out), (file for files in (stored, own) for file in files))
            except NodeloreError as error:
                errors.append(error)
                summary = self._summary(errors)
        self.run.exported = export.key if export else None
        self.run.close(summary, errors)
        return summary

    def _as_repeated(self) -> Settings:
        """The settings that give this result again in another folder."""
        return replace(self.settings, job=replace(self.settings.job, refit=False, fitted_by=self.lineage.carried_from))

    def _summary(self, errors: list[NodeloreError]) -> dict[str, Any]:
        found, export = findings(self.execution.history), self.execution.history.get("export")
        usage = self.execution.outcomes.get("explain", Outcome("skipped")).usage
        notes = *self.lineage.notes(), *self.notes, *self.planner.notes(self._elapsed())
        return {
            "format_version": 1,
            "run": self.run.id,
            "model_id": export.facts.get("model_id") if export else None,
            "status": "failed" if errors else "completed",
            "preset": self.settings.preset,
            "out": self.run.out,
            "seconds": round(self._elapsed(), 2),
            **found,
            "stages": self.run.overview()["stages"],
            "changes": self.lineage.changes(),
            "llm": {"requests": 0, "cost_usd": None} | usage,
            "notes": [*found["notes"], *notes, *map(str, errors)],
        }

    def _record(self, stage: Stage) -> None:
        outcome = self.execution.outcomes[stage.name]
        self.run.stages[stage.name] = {"status": outcome.status, "seconds": round(outcome.seconds, 2)}
        self.run.artifacts = {
            name: done.artifact.key for name, done in self.execution.outcomes.items() if done.artifact
        }

    def _elapsed(self) -> float:
        return time.time() - self.run.started
