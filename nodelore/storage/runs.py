"""The record of each run: what it was asked, and how far it got."""

import json
import uuid
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nodelore.errors import InputError, NodeloreError, StorageError
from nodelore.storage.store import home


@dataclass
class Run:
    command: str  # run, annotate or compare
    settings: dict[str, Any]
    out: str | None
    id: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}")
    started: float = field(default_factory=lambda: datetime.now(UTC).timestamp())  # the latest attempt
    status: str = "running"  # or completed, failed, interrupted
    sources: str = ""  # the hash of its input files
    ingested: str | None = None  # the key of the artifact made from them
    exported: str | None = None  # the key of the artifact that holds its output
    stages: dict[str, dict[str, Any]] = field(default_factory=dict)
    summary: dict[str, Any] | None = None
    error: str | None = None
    exit_status: int = 0
    format_version: int = 1

    @property
    def path(self) -> Path:
        return home() / "runs" / f"{self.id}.json"

    def save(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_suffix(f".{uuid.uuid4().hex[:8]}.draft")
            draft.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")
            draft.replace(self.path)
        except OSError as error:
            raise StorageError(f"{self.path} cannot be written: {error.strerror}. Free some space there.") from error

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
        return FileLock(self.path.with_suffix(".lock"), blocking=False)


def load_run(name: str) -> Run:
    path = home() / "runs" / f"{Path(name).name}.json"
    if not path.is_file():
        raise InputError(f"There is no run {name!r}. `nodelore runs` lists them.")
    run = Run(**json.loads(path.read_bytes()))
    if run.status == "running":
        try:
            with run.lock():
                run.status = "interrupted"
        except Timeout:
            pass
    return run


def list_runs() -> list[Run]:
    """Oldest first."""
    return sorted((load_run(path.stem) for path in (home() / "runs").glob("*.json")), key=lambda run: run.started)
