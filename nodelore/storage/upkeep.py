"""`store ls`, `verify` and `gc`: what the store holds, what is damaged, and what no run needs."""

import re
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodelore.errors import StorageError
from nodelore.storage.claims import MARKS, claims_folder, gate, own_marks
from nodelore.storage.items import is_whole
from nodelore.storage.runs import Run, check_records, inputs_folder, list_runs, needed_runs
from nodelore.storage.store import Artifact, Store

OURS = re.compile(r"(artifacts|checkpoints)/[0-9a-f]{32}/|items/\w+/[0-9a-f]{32}/")  # the store may share a folder
MARK = re.compile(rf"{MARKS}/[^/]+/((artifacts|items/\w+)/[0-9a-f]{{32}})")
PAID = "items/replies/"
YOUNG_SECONDS = 3600  # a table that Python has only just handed over has no run yet


@dataclass(frozen=True)
class Survey:
    sizes: dict[str, int]  # of every file
    manifests: dict[str, Artifact]  # by their attempt's folder
    live: set[str]  # the folders that running runs have claimed, or other homes have marked
    marks: dict[str, str]  # this home's, and the folder that each is on

    @classmethod
    def of(cls, store: Store, own: str) -> "Survey":
        """`own` is the folder of this home's marks."""
        every = store.sizes()
        sizes = {path: size for path, size in every.items() if OURS.match(path)}
        marks = {path: mark[1] for path in every if (mark := MARK.fullmatch(path))}
        others = {marks.pop(path) for path in list(marks) if not path.startswith(f"{own}/")}
        attempts = [_folder(path) for path in sizes if path.startswith("artifacts/") and _is_manifest(path)]
        manifests = {attempt: artifact for attempt in attempts if (artifact := store.manifest(attempt))}
        return cls(sizes, manifests, _claimed(run for run in _claimants() if run.is_live()) | others, marks)

    def spare(self, claimed: set[str], replies: bool) -> list[str]:
        """The files that neither those claims, running runs nor other homes need, with the manifests first."""
        claimed = claimed | self.live
        kept = {attempt: artifact for attempt, artifact in self.manifests.items() if _claim(attempt) in claimed}
        files = {f"{attempt}/manifest.json" for attempt in kept}
        files |= {ref.path for artifact in kept.values() for ref in artifact.files.values()}
        caches = claimed | {folder for artifact in kept.values() for folder in artifact.caches}
        unfinished = claimed - {_claim(attempt) for attempt in kept}

        def needed(path: str) -> bool:
            if path.startswith(PAID):
                return not replies
            if path.startswith("items/"):
                return _claim(path) in caches
            return path in files or (path.startswith("checkpoints/") and _claim(path) in unfinished)

        spare = (path for path in self.sizes if _claim(path) not in self.live and not needed(path))
        return sorted(spare, key=lambda path: not _is_manifest(path))


def contents() -> dict[str, Any]:
    """Files and bytes by stage and by kind of item, and the bytes that `collect` would free."""
    store = Store()
    survey = Survey.of(store, own_marks())
    groups: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for path, size in survey.sizes.items():
        kind, name = path.split("/")[0], ""
        if kind == "artifacts":
            artifact = survey.manifests.get(_folder(path))
            name = artifact.stage if artifact else "(unfinished, or shared by others)"
        elif kind == "items":
            name = path.split("/")[1]
        groups[kind, name].update(files=1, bytes=size)
    return {
        "store": store.url,
        "bytes": sum(survey.sizes.values()),
        "spare_bytes": sum(survey.sizes[path] for path in survey.spare(_claimed(needed_runs()), False)),
        "parts": [{"kind": kind, "name": name, **counts} for (kind, name), counts in sorted(groups.items())],
    }


def verify(repair: bool = False) -> dict[str, Any]:
    """Check every file against its hash. `repair` removes what is damaged, so that it is computed again."""
    store = Store()
    survey, damaged = Survey.of(store, own_marks()), {}
    for attempt, artifact in survey.manifests.items():
        if bad := [name for name, ref in artifact.files.items() if not store.has(ref, verify=True)]:
            damaged[f"{attempt}/manifest.json"] = f"{artifact.stage}: {', '.join(bad)} changed or missing"
    for path in (path for path in survey.sizes if _claim(path) not in survey.live):  # those may be half written
        if path.startswith(("items/", "checkpoints/")):
            with suppress(StorageError):  # it has gone meanwhile
                if not is_whole(path, store.read(path)):
                    damaged[path] = "changed or cut short"
        elif _is_manifest(path) and _folder(path) not in survey.manifests:
            damaged[path] = "changed or cut short"
    for path in damaged if repair else ():
        store.remove(path)
    found = [{"path": path, "damage": damage} for path, damage in damaged.items()]
    return {"store": store.url, "files": len(survey.sizes), "damaged": found, "repaired": repair}


def collect(everything: bool = False, replies: bool = False, dry_run: bool = False) -> dict[str, Any]:
    """Remove what no running or resumable run needs, nor the last run into an output folder that still exists.

    With `everything`, only running runs count. Paid replies stay, unless `replies` is set. What another home has
    marked stays until that home lets go of it.
    """
    store, own = Store(), own_marks()
    with gate():
        check_records()
        survey = Survey.of(store, own)
        runs = [run for run in list_runs() if run.status == "running"] if everything else needed_runs()
        spare, inputs = survey.spare(_claimed(runs), replies), _spare_inputs(runs)
        freed = sum(survey.sizes[path] for path in spare) + sum(f.stat().st_size for d in inputs for f in d.iterdir())
        if not dry_run:
            _sweep(store, survey, spare)
            running = [run for run in _claimants() if run.is_live()]
            _unmark(store, survey, _claimed([*runs, *running]), replies)
            for folder in inputs if running else [*inputs, claims_folder() / "stages"]:
                shutil.rmtree(folder, ignore_errors=True)
            for run in _claimants():
                if run.id not in {kept.id for kept in runs} and not run.is_live():
                    run.claims().path.unlink(missing_ok=True)
    return {"store": store.url, "files": len(spare), "freed_bytes": freed, "dry_run": dry_run}


def _sweep(store: Store, survey: Survey, spare: list[str]) -> None:
    for path in spare:
        store.remove(path)
    left = {_claim(path) for path in survey.sizes.keys() - set(spare)} | survey.live
    for folder in {_folder(path) for path in spare if _claim(path) not in left}:
        store.remove(folder if folder.startswith("items/") else "/".join(folder.split("/")[:2]))


def _unmark(store: Store, survey: Survey, claimed: set[str], replies: bool) -> None:
    for mark, folder in survey.marks.items():
        if folder not in claimed and (replies or not folder.startswith(PAID)):
            store.remove(mark)


def _spare_inputs(runs: list[Run]) -> list[Path]:
    used = {Path(table).parent for run in runs for table in map(run.settings["data"].get, ("nodes", "edges")) if table}
    old = time.time() - YOUNG_SECONDS
    return [folder for folder in inputs_folder().glob("*") if folder not in used and folder.stat().st_mtime < old]


def _claimants() -> list[Run]:
    """A run claims folders before it has a record."""
    return [Run("", {}, None, path.stem) for path in claims_folder().glob("*.claims")]


def _claimed(runs: Iterable[Run]) -> set[str]:
    return {folder for run in runs for folder in run.claims().folders()}


def _folder(path: str) -> str:
    """An attempt, a cache of items, or a loop's checkpoints."""
    return "/".join(path.split("/")[:3])


def _claim(path: str) -> str:
    """The claim that covers a path. A key's covers its checkpoints too."""
    return _folder(path) if path.startswith("items/") else "/".join(["artifacts", *path.split("/")[1:2]])


def _is_manifest(path: str) -> bool:
    return path == f"{_folder(path)}/manifest.json"
