"""Downloads that resume after an interruption, and count only once they are whole."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from nodelore.errors import StageError
from nodelore.progress import track

MAX_BYTES = 4 * 2**30
TIMEOUT = 60  # seconds of silence


@dataclass(frozen=True)
class Remote:
    name: str
    url: str
    sha256: str | None = None


def download(remote: Remote, folder: Path) -> None:
    """Put the file in the folder, unless it is there."""
    from http.client import HTTPException

    from filelock import FileLock

    target, partial = folder / remote.name, folder / f"{remote.name}.part"
    if target.exists():
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{remote.name}.lock"):
            if not target.exists():
                _receive(remote.url, partial)
                _verify(remote, partial)
                partial.replace(target)
    except (OSError, HTTPException) as error:
        raise StageError(
            f"{remote.name} could not be downloaded from {remote.url}: {error}. "
            "Resume to go on from where it stopped, or fetch the files yourself and give their folder with --data-dir."
        ) from error


def _receive(url: str, partial: Path) -> None:
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    version = partial.with_suffix(".version")  # with it, the server sends the whole file again if that has changed
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"User-Agent": "nodelore"}
    if have:
        headers["Range"] = f"bytes={have - 1}-"  # one byte back, so that the range exists even if nothing is missing
        if version.exists() and (tag := version.read_text()):
            headers["If-Range"] = tag
    try:
        response = urlopen(Request(url, headers=headers), timeout=TIMEOUT)
    except HTTPError as error:
        if error.code == 416:  # the file has shrunk
            partial.unlink()
        raise
    with response, partial.open("ab") as file:
        start = have - 1 if response.status == 206 else 0
        file.truncate(start)
        tag = response.headers.get("ETag", "W/")
        version.write_text(response.headers.get("Last-Modified", "") if tag.startswith("W/") else tag)
        expected, received = response.length, 0
        with track(f"Downloading {partial.stem}", expected) as advance:
            while block := response.read(2**18):
                received += file.write(block)
                advance(len(block))
                if start + max(received, expected or 0) > MAX_BYTES:
                    raise OSError(f"it is over {MAX_BYTES:,} bytes, far more than was published")
    if expected is not None and received < expected:
        raise OSError(f"the connection closed after {start + received:,} of {start + expected:,} bytes")
    version.unlink()


def _verify(remote: Remote, partial: Path) -> None:
    with partial.open("rb") as file:
        is_page = file.read(100).lstrip().lower().startswith((b"<!doctype", b"<html"))
        file.seek(0)
        matches = not remote.sha256 or hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256
    if is_page or not matches:
        partial.unlink()
        raise OSError("the server sent a web page instead" if is_page else "its checksum is not the published one")
