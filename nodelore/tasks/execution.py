"""Walking the DAG over the store: each stage is skipped, found or computed. It knows no orchestrator."""

import pkgutil
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from nodelore.configs.fields import keyed_values
from nodelore.errors import InputError, NodeloreError, StageError, StorageError
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.store import Artifact, Ref, Store
from nodelore.tasks.memory import peak_memory
from nodelore.tasks.stage import Stage, Work

GRAPH_STAGES = ("holdout", "subgraph", "ingest")  # "graph" is the first of these that ran
PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Outcome:
    status: str  # computed, cached, skipped or failed
    artifact: Artifact | None = None
    seconds: float = 0.0
    usage: dict[str, Any] = field(default_factory=dict)
    error: NodeloreError | None = None


class Execution:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.outcomes: dict[str, Outcome] = {}
        self.revision = cache(revision_of)

    @property
    def history(self) -> dict[str, Artifact]:
        return {name: outcome.artifact for name, outcome in self.outcomes.items() if outcome.artifact}

    def source(self, place: str) -> str:
        """The stage in a "stage:file" address."""
        stage = place.partition(":")[0]
        return stage if stage != "graph" else next(name for name in GRAPH_STAGES if name in self.history)

    def ref(self, place: str) -> Ref | None:
        artifact = self.history.get(self.source(place))
        return artifact.files.get(place.partition(":")[2]) if artifact else None

    def peek(self, stage: Stage) -> Outcome | None:
        """The stage's outcome, if it takes no work."""
        if not stage.enabled or not all(self.ref(place) for place in stage.inputs.values()):
            return Outcome("skipped")
        artifact = self.store.find(self._key(stage))
        return Outcome("cached", artifact) if artifact else None

    def settle(self, stage: Stage) -> Outcome:
        """Find or compute a stage. A failure is an outcome too: `stops` says whether the run may go on."""
        self.outcomes[stage.name] = outcome = self.peek(stage) or self._compute(stage)
        return outcome

    def _compute(self, stage: Stage) -> Outcome:
        started, usage = time.perf_counter(), {}
        try:
            for name in stage.models:
                if self.revision(name) is None:
                    fetch_model(name)
                    self.revision.cache_clear()
            key = self._key(stage)
            work = Work(self.store, key, self._refs(stage), self.history if stage.reads_history else {})
            usage = work.usage
            with peak_memory() as peak:
                output = pkgutil.resolve_name(stage.function)(work, **stage.settings)
            seconds, models = time.perf_counter() - started, {name: str(self.revision(name)) for name in stage.models}
            manifest = Artifact(key, stage.name, output.facts, output.notes, seconds, peak(), models, usage)
            artifact = self.store.save(manifest, output.files)
        except Exception as error:
            return Outcome("failed", None, time.perf_counter() - started, usage, _explained(stage, error))
        return Outcome("computed", artifact, time.perf_counter() - started, usage)

    def _refs(self, stage: Stage) -> Mapping[str, Ref]:
        return {name: ref for name, place in {**stage.optional, **stage.inputs}.items() if (ref := self.ref(place))}

    def _key(self, stage: Stage) -> str:
        return key_of(
            stage.name,
            stage.version,
            {name: keyed_values(value) for name, value in stage.settings.items()},
            [self.revision(name) for name in stage.models],
            {name: ref.digest for name, ref in self._refs(stage).items()},
            stage.sources,
            [artifact.key for artifact in self.history.values()] if stage.reads_history else None,
        )


def stops(stage: Stage, outcome: Outcome) -> bool:
    """A failure stops the run, unless it is one method's own."""
    return outcome.error is not None and (not stage.method or isinstance(outcome.error, StorageError | InputError))


def _explained(stage: Stage, error: Exception) -> NodeloreError:
    if isinstance(error, NodeloreError):
        return error
    place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(PACKAGE)][-1]
    explained = StageError(f"{stage.name} failed at {place.filename}:{place.lineno}: {type(error).__name__}: {error}")
    explained.__cause__ = error
    return explained
