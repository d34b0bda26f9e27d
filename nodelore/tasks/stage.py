"""What a stage is: its declaration, what it is handed, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from nodelore.storage.checkpoints import StoredCheckpoints
from nodelore.storage.items import Spread
from nodelore.storage.store import Artifact, Ref, Store


@dataclass(frozen=True)
class Stage:
    """One node of the DAG. Its function is handed only what is declared here, so the key covers all that it reads."""

    name: str
    function: str  # "module:function", called as function(work, **settings)
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)  # name -> "stage:file"; without one, the stage is skipped
    optional: Mapping[str, str] = field(default_factory=dict)  # the same, left out when missing
    models: tuple[str, ...] = ()  # pretrained models, whose revisions are in the key
    sources: str = ""  # a hash of the files that it reads from outside the store
    version: int = 1  # raise it when the same inputs would give another result
    enabled: bool = True
    method: str | None = None  # the method that it trains: if it fails, the run goes on without that method
    extra: str | None = None  # the group of stages that a time limit may drop it with
    reads_history: bool = False  # it is handed every earlier manifest
    carries: tuple[str, ...] = ()  # its files of fitted state, which a job's later runs are handed as "carried/FILE"
    spreads: bool = False  # on a cluster, its shards go to the workers

    @property
    def places(self) -> list[str]:
        return [*self.inputs.values(), *self.optional.values()]


@dataclass(frozen=True)
class Work:
    """A running stage's access to the store."""

    store: Store
    key: str
    refs: Mapping[str, Ref]
    history: Mapping[str, Artifact] = field(default_factory=dict)
    usage: dict[str, Any] = field(default_factory=dict)  # what this attempt spent: kept even if the stage fails
    spread: Spread = map  # for the shards of a stage that `spreads`

    @cached_property
    def checkpoints(self) -> StoredCheckpoints:
        return StoredCheckpoints(self.store, self.key)

    def __getitem__(self, name: str) -> Any:
        """An input: a polars table, a dict of arrays or a JSON document."""
        return self.store.load(self.refs[name])

    def get(self, name: str) -> Any:
        """An optional input, or None."""
        return self[name] if name in self.refs else None

    def __contains__(self, name: str) -> bool:
        return name in self.refs


@dataclass(frozen=True)
class Output:
    files: Mapping[str, Any]  # by file name: "x.parquet" a table, "x.safetensors" arrays, "x.json" a document
    facts: dict[str, Any] = field(default_factory=dict)  # small JSON values for the summary
    notes: list[str] = field(default_factory=list)  # sentences for the user
