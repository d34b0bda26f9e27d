"""A file's bytes, unpacked within the limits."""

import bz2
import gzip
import io
import lzma
import tempfile
import zlib
from collections.abc import Callable
from typing import IO, Any

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.files import File

MB = 2**20
RATIO = 100  # real tables shrink 3 to 20 times
OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


def read_bytes(file: File, settings: DataSettings) -> bytes:
    size, blocks = settings.max_cell_mb * MB, []
    with file.open() as stream:
        while block := stream.read(size):
            blocks.append(block)
            if file.suffix in (".csv", ".tsv") and len(block) == size and b"\n" not in block and b"\r" not in block:
                line = sum(block.count(b"\n") for block in blocks) + 1
                raise cell_too_large(file.name, f"line {line}", settings)
    return unpacked(file.name, b"".join(blocks), settings)


def unpacked(name: str, content: bytes, settings: DataSettings) -> bytes:
    """The content, decompressed if it starts as gzip, bzip2 or xz does."""
    opener = next((opener for magic, opener in OPENERS.items() if content.startswith(magic)), None)
    if opener is None:
        return content
    try:
        with opener(io.BytesIO(content)) as packed, tempfile.SpooledTemporaryFile(64 * MB) as spool:
            while block := packed.read(4 * MB):
                spool.write(block)
                check_unpacked(name, len(content), spool.tell(), settings)
            spool.seek(0)
            return spool.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} cannot be unpacked: {error}. Fetch or save it again.") from None


def check_unpacked(name: str, packed: int, size: int, settings: DataSettings) -> None:
    if size > max(settings.max_unpacked_mb * MB, RATIO * packed):
        raise InputError(
            f"{name} unpacks to over {settings.max_unpacked_mb:,} MB and over {RATIO} times its size. "
            "If that is right, raise the limit with --set data.max_unpacked_mb=N."
        )


def cell_too_large(name: str, place: str, settings: DataSettings) -> InputError:
    return InputError(
        f"{name}: {place} holds over {settings.max_cell_mb:,} MB in one cell. "
        "Look for a quote that is never closed, or raise the limit with --set data.max_cell_mb=N."
    )
