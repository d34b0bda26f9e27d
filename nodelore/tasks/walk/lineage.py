"""What a run takes over from earlier runs into its output folder: their fitted state, and a trained model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from nodelore.configs.job import JobSettings
from nodelore.errors import InputError
from nodelore.storage.output_folder import holds_model, last_run
from nodelore.storage.runs import Heritage, Run, find_run
from nodelore.storage.store import Artifact, Store
from nodelore.tasks.stage import Stage
from nodelore.tasks.views import earlier_rows
from nodelore.tasks.walk.execution import GRAPH_STAGES, Execution

TABLES = ("nodes", "texts", "edges")
MODEL = {*GRAPH_STAGES, "split", "train/final", "links"}  # what `update` reads of the run that trained it
NODE_CHANGES, LINK_CHANGES = ("added", "removed", "edited"), ("links_added", "links_removed")


class Lineage:
    """It is settled at a run's first attempt and kept in its record, so that a resumed run takes over the same."""

    def __init__(self, run: Run, execution: Execution, settings: JobSettings) -> None:
        self.execution, self.store, self.settings = execution, execution.store, settings
        out = Path(run.out) if run.out else None
        run.lineage = run.lineage or {
            "previous": last_run(out) if out else None,
            "has_model": bool(out and holds_model(out)),
        }
        self.record: Heritage = run.lineage
        if self.record.get("ingested") != run.ingested:
            self.record.update(self._trace(settings.fitted_by if out else None))
            self.record["ingested"] = run.ingested

    @property
    def carried_from(self) -> str | None:
        """The run whose state was fitted to another graph than this one, and carries over."""
        return self.record["fitted"] if self.record["drift"] else None

    def carry(self, stages: list[Stage]) -> None:
        """Hand the annotation stages their earlier state, unless there is a reason to fit it anew."""
        if not (run := find_run(self.record["fitted"])):
            return
        fitted = self._artifacts(run.id, [stage.name for stage in stages])
        ran = (stage for stage in stages if stage.enabled and (stage.name in run.artifacts or not stage.extra))
        recipes = {stage.name: self.execution.recipe(stage) for stage in ran}  # a time limit may have dropped extras
        reasons = {
            "as you asked": self.settings.refit,
            f"as {min(self.record['drift'], 1):.0%} of the graph has changed since the last fit": self.record["drift"]
            > self.settings.refit_above,
            "as the earlier one had other settings, or has left the store": recipes
            != {name: artifact.recipe for name, artifact in fitted.items()},
        }
        if reason := next((reason for reason, holds in reasons.items() if holds), None):
            self.record.update({"fitted": None, "refitted": reason})
        else:
            self.execution.fitted = fitted

    def inherit_model(self) -> bool:
        """Let stages read the run that trained the folder's model, as "trained/STAGE". False if there is no model."""
        if not self.record["has_model"]:
            return False
        run = find_run(self.record["trained"])
        trained = self._artifacts(run.id, list(run.artifacts)) if run else {}
        if not run or "export" not in trained or (run.artifacts.keys() & MODEL) - trained.keys():
            raise InputError(
                "The store no longer holds the run that trained this folder's model. Train it again with "
                "`nodelore run`, or score new nodes with `nodelore predict`, which needs no store."
            )
        trained["graph"] = next(trained[name] for name in GRAPH_STAGES if name in trained)
        self.execution.inherited = {f"trained/{name}": artifact for name, artifact in trained.items()}
        return True

    def check_model(self, out: Path, run: str) -> None:
        """Before `update` writes: it must not put an older model back."""
        if self.execution.inherited and last_run(out) not in (self.record["previous"], run, None):
            raise InputError(f"Run {last_run(out)} has written to {out} meanwhile. Start `update` again.")

    def changes(self) -> dict[str, Any] | None:
        """For the summary."""
        return self.record["changes"] and self.record["changes"] | {"carried": bool(self.record["fitted"])}

    def notes(self) -> list[str]:
        changes, notes = self.record["changes"], []
        changed = changes and any(changes[name] for name in NODE_CHANGES + LINK_CHANGES)
        if changes and changed:
            notes.append(
                "Since run {since}, {added:,} nodes were added, {removed:,} removed and {edited:,} edited, and "
                "{links_added:,} links were added and {links_removed:,} removed.".format(**changes)
            )
        state = "The glossary, lexical basis, index and thresholds"
        if self.carried_from:
            notes.append(f"{state} carry over from run {self.record['fitted']}; --refit fits them anew.")
        elif "refitted" in self.record and (self.record["drift"] or self.execution.inherited):
            notes.append(f"{state} were fitted anew, {self.record['refitted']}.")
        elif self.settings.fitted_by and not find_run(self.settings.fitted_by):
            notes.append(f"{state} were fitted anew, as this machine has no run {self.settings.fitted_by}.")
        return notes

    def _trace(self, named: str | None) -> Heritage:
        previous = find_run(self.record["previous"])
        earlier = (previous.lineage if previous else None) or Heritage()
        fitted = earlier.get("fitted") or (previous.id if previous else named)
        changes = self._compared(previous.id) if previous else None
        drifted = changes if previous and fitted == previous.id else self._compared(fitted)
        return {
            "changes": changes and {name: changes[name] for name in ("since", *NODE_CHANGES, *LINK_CHANGES)},
            "fitted": fitted if drifted else None,
            "drift": drifted["share"] if drifted else 0.0,
            "trained": earlier["trained"] if previous and "predict" in previous.artifacts else self.record["previous"],
        }

    def _compared(self, name: str | None) -> dict[str, Any] | None:
        """How the graph differs from that run's, if the store still has it."""
        earlier = self._artifacts(name, list(GRAPH_STAGES), verify=True)
        if not earlier:
            return None
        now = self.execution.history[self.execution.source("graph")]
        return {"since": name} | differences(self.store, next(iter(earlier.values())), now)

    def _artifacts(self, name: str | None, stages: list[str], verify: bool = False) -> dict[str, Artifact]:
        keys = run.artifacts if (run := find_run(name)) else {}
        found = {
            stage: self.store.find(keys[stage], verify or self.execution.verify) for stage in stages if stage in keys
        }
        return {stage: artifact for stage, artifact in found.items() if artifact}


def differences(store: Store, before: Artifact, after: Artifact) -> dict[str, Any]:
    """Counts of what changed between two graphs, and the larger `share` of the first's nodes or links that it makes."""
    refs = [[graph.files[f"{name}.parquet"] for name in TABLES] for graph in (before, after)]
    if all(one.digest == other.digest for one, other in zip(*refs, strict=True)):
        return dict.fromkeys((*NODE_CHANGES, *LINK_CHANGES, "share"), 0)
    (old, old_texts, old_links), (new, new_texts, new_links) = (map(store.load, graph) for graph in refs)
    rows = earlier_rows(old["id"], new["id"])
    ends = [rows.cast(pl.UInt64).gather(new_links[end]) for end in ("source", "target")]
    pairs = old_links["source"].cast(pl.UInt64) * len(old) + old_links["target"]
    links = int((ends[0] * len(old) + ends[1]).is_in(pairs.implode()).sum())
    counts: Mapping[str, int] = {
        "added": rows.null_count(),
        "removed": len(old) - rows.count(),
        "edited": int((old_texts["text"].gather(rows) != new_texts["text"]).sum()),
        "links_added": len(new_links) - links,
        "links_removed": len(old_links) - links,
    }
    totals = {NODE_CHANGES: len(old), LINK_CHANGES: max(len(old_links), 1)}
    return {**counts, "share": max(sum(map(counts.__getitem__, names)) / total for names, total in totals.items())}
