"""The record of each run: what it was asked, and how far it got."""

import json
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict

from filelock import FileLock, Timeout

from nodelore.errors import InputError, NodeloreError
from nodelore.storage.claims import Claims, claims_folder
from nodelore.storage.formats import check_version
from nodelore.storage.home import home, writing
from nodelore.storage.output_folder import last_run

FORMAT_VERSION = 1  # raise it with any new field of Run, or an older nodelore takes the record for a damaged one


class Heritage(TypedDict, total=False):
    previous: str | None  # the run whose output the folder held when this one began
    has_model: bool
    trained: str | None  # the run that trained that model
    ingested: str | None  # the input that the rest is about
    changes: dict[str, Any] | None  # since the previous run
    fitted: str | None  # the run whose state carries over
    drift: float  # the share of that run's graph that has changed
    refitted: str  # why none carries over


@dataclass
class Run:
    command: str  # run, annotate, update or compare
    settings: dict[str, Any]
    out: str | None
    id: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}")
    started: float = field(default_factory=lambda: datetime.now(UTC).timestamp())  # the latest attempt
    status: str = "running"  # or completed, failed, interrupted
    sources: str = ""  # the hash of its input files
    ingested: str | None = None  # the key of the artifact made from them
    exported: str | None = None  # the key of the artifact that holds its output
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    attempts: int = 1
    artifacts: dict[str, str] = field(default_factory=dict)  # each stage's key
    lineage: Heritage | None = None  # what it takes over from earlier runs into its output folder
    summary: dict[str, Any] | None = None
    error: str | None = None
    exit_status: int = 0
    format_version: int = FORMAT_VERSION

    @property
    def path(self) -> Path:
        return home() / "runs" / f"{self.id}.json"

    def save(self) -> None:
        with writing(self.path):
            draft = self.path.with_suffix(f".{uuid.uuid4().hex[:8]}.draft")
            draft.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")
            draft.replace(self.path)

    def close(self, summary: dict[str, Any] | None, errors: list[NodeloreError]) -> None:
        self.summary, self.status = summary, "failed" if errors else "completed"
        self.error = "\n".join(dict.fromkeys(map(str, errors))) or None
        self.exit_status = max((error.exit_status for error in errors), default=0)
        self.save()

    def overview(self) -> dict[str, Any]:
        """What `nodelore runs` shows."""
        return {
            "run": self.id,
            "command": self.command,
            "status": self.status,
            "out": self.out,
            "accuracy": ((self.summary or {}).get("test") or {}).get("accuracy"),
            "error": self.error,
            "stages": [{"name": name} | seen for name, seen in self.stages.items()],
            "summary": self.summary,
        }

    def lock(self) -> FileLock:
        """Held while the run is alive. The system frees it when its process dies."""
        return FileLock(claims_folder() / f"{self.id}.lock", blocking=False)

    def is_live(self) -> bool:
        with suppress(Timeout), self.lock():
            return False
        return True

    def claims(self) -> Claims:
        return Claims(claims_folder() / f"{self.id}.claims")

    def forget(self) -> None:
        """Remove the traces of a run that never got a record."""
        for path in claims_folder().glob(f"{self.id}.*"):
            path.unlink(missing_ok=True)


def inputs_folder() -> Path:
    """Where tables that came from Python are kept."""
    return home() / "inputs"


def load_run(name: str) -> Run:
    path = home() / "runs" / f"{Path(name).name}.json"
    if not path.is_file():
        raise InputError(f"There is no run {name!r}. `nodelore runs` lists them.")
    try:
        run = Run(**_read(path))
    except TypeError as error:
        raise InputError(f"{path} is damaged. Start the run again: it reuses all finished work.") from error
    if run.status == "running" and not run.is_live():
        run.status = "interrupted"
    return run


def list_runs() -> list[Run]:
    """Those that can be read, oldest first."""
    runs = []
    for path in (home() / "runs").glob("*.json"):
        with suppress(InputError):
            runs.append(load_run(path.stem))
    return sorted(runs, key=lambda run: run.started)


def check_records() -> None:
    """Refuse a home with a record of another format version: what that run needs cannot be told."""
    for path in (home() / "runs").glob("*.json"):
        _read(path)


def needed_runs() -> list[Run]:
    """Those that are running or can be resumed, and those whose output a folder holds."""
    return [
        run
        for run in list_runs()
        if run.status == "running" or _holder(run) == run.id or (run.status != "completed" and not _overtaker(run))
    ]


def to_resume(name: str | None) -> Run:
    """The named run, or the last unfinished one. Never one that would replace a later run's output."""
    if name is None:
        if unfinished := [r for r in list_runs() if r.status in ("failed", "interrupted") and not _overtaker(r)]:
            return unfinished[-1]
        raise InputError("There is no unfinished run to resume. `nodelore runs` lists them all.")
    if later := _overtaker(run := load_run(name)):
        raise InputError(
            f"The later run {later.id} has written to {run.out}, and resuming would replace its output. "
            "Start a new run instead: it reuses all finished work."
        )
    return run


def find_run(name: str | None) -> Run | None:
    with suppress(InputError):
        return load_run(name) if name else None
    return None


def _read(path: Path) -> Any:
    """None, if it is not JSON."""
    try:
        document = json.loads(path.read_bytes())
    except ValueError:
        return None
    check_version(document, FORMAT_VERSION, path)
    return document


def _holder(run: Run) -> str | None:
    return last_run(Path(run.out)) if run.out else None


def _overtaker(run: Run) -> Run | None:
    """The later run whose output this one's folder holds."""
    holder = find_run(_holder(run))
    return holder if holder and holder.started > run.started else None
