"""Replacing the output folder whole or not at all, while leaving files that nodelore did not write."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from nodelore.errors import InputError, StorageError
from nodelore.storage import model_folder
from nodelore.storage.formats import Content, check_version

LEDGER = ".nodelore/files.json"  # the files that nodelore wrote here
MARKER = "summary.json"  # taken away first and put back last: a folder that has it is whole
VERSIONS = {MARKER: 1, "model/model.json": model_folder.FORMAT_VERSION}
ANNOTATIONS = [f"annotations/{name}.parquet" for name in ("nodes", "edges", "explanations", "walks")]
WRITES = {
    "annotate": ["embeddings.parquet", *ANNOTATIONS],
    "compare": ["results.md", "results.parquet", "results.png"],
    "run": [
        *("predictions.parquet", "predictions.csv", "probabilities.parquet", "embeddings.parquet", "links.parquet"),
        *("suspect_labels.parquet", "report.html", "model/model.json", *ANNOTATIONS),
    ],
}


def check_folder(out: Path, command: str) -> None:
    """Before any work, refuse a folder that the command's output could not go to without a loss."""
    command = "run" if command == "update" else command
    if command != "run" and holds_model(out):
        raise InputError(f"{out} holds a trained model, which `{command}` would remove. Choose another with --out.")
    _check_names(out, [*WRITES[command], "config.yaml", MARKER])


def last_run(out: Path) -> str | None:
    """The name of the run whose output the folder holds."""
    with suppress(KeyError, TypeError):
        return str(_document(out / MARKER)["run"])
    return None


def holds_model(out: Path) -> bool:
    return "model/model.json" in _ledger(out) and (out / "model/model.json").exists()


def is_published(path: Path) -> bool:
    """Whether a run wrote this file."""
    path = path.resolve()
    return any(path.relative_to(folder).as_posix() in _ledger(folder) for folder in path.parents[:2])


def _check_names(out: Path, names: Iterable[str]) -> None:
    ours = _ledger(out)
    for name in sorted(ours & VERSIONS.keys()):
        check_version(_document(out / name), VERSIONS[name], out / name)
    for name in names:
        if blocker := next((parent for parent in (out / name).parents if parent.is_file()), None):
            raise InputError(f"{blocker} is a file, where the output needs a folder. Choose another with --out.")
        if name not in ours and (out / name).exists():
            raise InputError(
                f"{out / name} was not written by nodelore, and the output would replace it. "
                "Move it, or choose another folder with --out."
            )


def publish(out: Path, files: Iterable[tuple[str, Content]]) -> None:
    """Write everything beside the old output first, then swap by renames, which are undone if one fails."""
    new, old = out / ".nodelore/new", out / ".nodelore/old"
    try:
        new.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".nodelore/lock"):
            try:
                names = [_write(new, name, content) for name, content in files]
                _check_names(out, names)
                _swap(out, new, old, names)
            finally:
                for folder in (new, old):
                    shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise StorageError(f"The output cannot be written to {out}: {error.strerror}. It is as it was.") from error


def _swap(out: Path, new: Path, old: Path, names: list[str]) -> None:
    before = _ledger(out)
    _write(new, "after.json", json.dumps(sorted(names)).encode())
    _write(new, "during.json", json.dumps(sorted({*before, *names})).encode())
    (new / "during.json").replace(out / LEDGER)
    moves = [
        (out / name, old / name) for name in sorted(before, key=lambda name: name != MARKER) if (out / name).exists()
    ]
    moves += [(new / name, out / name) for name in sorted(names, key=lambda name: name == MARKER)]
    for _, target in moves:
        target.parent.mkdir(parents=True, exist_ok=True)
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
    (new / "after.json").replace(out / LEDGER)
    for folder in sorted({parent for name in before for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it still holds files
            (out / folder).rmdir()


def _write(folder: Path, name: str, content: Content) -> str:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content)
    return name


def _ledger(out: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError):
        return {name for name in _document(out / LEDGER) if (out / name).resolve().is_relative_to(out.resolve())}
    return set()


def _document(path: Path) -> Any:
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return None
