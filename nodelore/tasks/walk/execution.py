"""Walking the DAG over the store: each stage is skipped, found or computed. It knows no orchestrator."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import cache

from nodelore.configs.fields import keyed_values
from nodelore.errors import InputError, NodeloreError, StorageError
from nodelore.storage.claims import claims_folder, locked
from nodelore.storage.formats import key_of
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.store import Artifact, Ref, Store
from nodelore.tasks.stage import Stage
from nodelore.tasks.walk.performing import Order, Outcome, perform

GRAPH_STAGES = ("holdout", "subgraph", "ingest")  # "graph" is the first of these that ran

Performer = Callable[[Order, Store], Outcome]


class Execution:
    def __init__(self, store: Store, verify: bool = False) -> None:
        """With `verify`, a cached stage's files are hashed before it counts as done."""
        self.store, self.verify = store, verify
        self.outcomes: dict[str, Outcome] = {}
        self.fitted: Mapping[str, Artifact] = {}  # an earlier run's stages, whose state carries over
        self.inherited: Mapping[str, Artifact] = {}  # an earlier run's stages, which later stages may read
        self.revision = cache(revision_of)

    @property
    def history(self) -> dict[str, Artifact]:
        return {**self.inherited} | {name: done.artifact for name, done in self.outcomes.items() if done.artifact}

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
        artifact = self.store.find(self.order(stage).key, self.verify)
        return Outcome("cached", artifact) if artifact else None

    def settle(self, stage: Stage, performer: Performer = perform) -> Outcome:
        """Find or compute a stage. A failure is an outcome too: `stops` says whether the run may go on."""
        try:
            outcome = self.peek(stage) or self._compute(stage, performer)
        except NodeloreError as error:
            outcome = Outcome("failed", error=error)
        self.outcomes[stage.name] = outcome
        return outcome

    def ahead(
        self, stages: Iterable[Stage], dropped: Callable[[Stage], bool]
    ) -> Iterator[tuple[Stage, str, Order | None]]:
        """Each unsettled stage, its status (cached, skipped or to do), and its order if all that it reads is there."""
        trial = copy(self)
        pending: set[str] = set()
        trial.outcomes = dict(self.outcomes)
        for stage in (stage for stage in stages if stage.name not in self.outcomes):
            waiting = [place for place in stage.places if trial.source(place) in pending]
            possible = all(place in waiting or trial.ref(place) for place in stage.inputs.values())
            blocked = bool(waiting or (stage.reads_history and pending))
            outcome: Outcome | None = Outcome("skipped")
            if stage.enabled and possible and not dropped(stage):
                outcome = None if blocked else trial.peek(stage)
            if outcome:
                trial.outcomes[stage.name] = outcome
                yield stage, outcome.status, None
            else:
                pending.add(stage.name)
                yield stage, "to do", None if blocked else trial.order(stage)

    def order(self, stage: Stage) -> Order:
        recipe, history = self.recipe(stage), self.history if stage.reads_history else {}
        refs = {name: ref for name, place in {**stage.optional, **stage.inputs}.items() if (ref := self.ref(place))}

        def key() -> str:
            digests = {name: ref.digest for name, ref in refs.items()}
            return key_of(recipe, digests, stage.sources, [artifact.key for artifact in history.values()])

        # On the very input that it was fitted to, the earlier artifact serves as it is.
        if (fitted := self.fitted.get(stage.name)) and fitted.key != key():
            refs |= {f"carried/{name}": fitted.files[name] for name in stage.carries if name in fitted.files}
        return Order(stage, key(), recipe, refs, history, {name: str(self.revision(name)) for name in stage.models})

    def recipe(self, stage: Stage) -> str:
        settings = {name: keyed_values(value) for name, value in stage.settings.items()}
        return key_of(stage.name, stage.version, settings, [self.revision(name) for name in stage.models])

    def _compute(self, stage: Stage, performer: Performer) -> Outcome:
        for name in stage.models:
            if self.revision(name) is None:
                fetch_model(name)
                self.revision.cache_clear()
        order = self.order(stage)
        # Only to share work: if another run is at this very stage, wait for its artifact.
        with locked(claims_folder() / "stages" / f"{order.key}.lock"):
            return self.peek(stage) or performer(order, self.store)


def stops(stage: Stage, outcome: Outcome) -> bool:
    """A failure stops the run, unless it is one method's own."""
    return outcome.error is not None and (not stage.method or isinstance(outcome.error, StorageError | InputError))
