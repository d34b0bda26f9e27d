"""Computing one stage and storing its artifact, in this process or on another machine."""

import pkgutil
import time
import traceback
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nodelore.errors import NodeloreError, StageError
from nodelore.storage.checkpoints import StoredCheckpoints
from nodelore.storage.hub import fetch_same
from nodelore.storage.items import Spread
from nodelore.storage.store import Artifact, Ref, Store
from nodelore.tasks.stage import Stage, Work
from nodelore.tasks.walk.memory import peak_memory, release_memory

PACKAGE = str(Path(__file__).parents[2])


@dataclass(frozen=True)
class Order:
    """A stage with all that it reads looked up. It is plain data."""

    stage: Stage
    key: str
    recipe: str
    refs: Mapping[str, Ref]
    history: Mapping[str, Artifact]
    models: dict[str, str]  # the revision of each


@dataclass(frozen=True)
class Outcome:
    status: str  # computed, cached, skipped or failed
    artifact: Artifact | None = None
    seconds: float = 0.0
    usage: dict[str, Any] = field(default_factory=dict)
    error: NodeloreError | None = None


def perform(order: Order, store: Store, spread: Spread = map) -> Outcome:
    started, stage, caches = time.perf_counter(), order.stage, set()

    def claim(folder: str) -> None:
        store.claim(folder)
        caches.add(folder)

    watched = copy(store)
    watched.claim = claim
    work = Work(watched, order.key, order.refs, order.history, spread=spread)
    try:
        for name, revision in order.models.items():
            fetch_same(name, revision)
        with peak_memory() as peak:
            output = pkgutil.resolve_name(stage.function)(work, **stage.settings)
        about = output.facts, output.notes, time.perf_counter() - started, peak(), order.models, work.usage
        artifact = store.save(Artifact(order.key, stage.name, *about, order.recipe, sorted(caches)), output.files)
    except Exception as error:
        return Outcome("failed", None, time.perf_counter() - started, work.usage, _explained(stage, error))
    del output
    StoredCheckpoints(store, order.key).clear()
    release_memory()
    return Outcome("computed", artifact, time.perf_counter() - started, work.usage)


def _explained(stage: Stage, error: Exception) -> NodeloreError:
    if isinstance(error, NodeloreError):
        return error
    place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(PACKAGE)][-1]
    explained = StageError(f"{stage.name} failed at {place.filename}:{place.lineno}: {type(error).__name__}: {error}")
    explained.__cause__ = error
    return explained
