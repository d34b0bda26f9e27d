"""Values as bytes: tables are Parquet, arrays are safetensors, and documents are JSON. Nothing is pickled."""

import hashlib
import io
import json
import math
from collections.abc import Iterator
from mmap import mmap
from typing import IO, Any

import numpy as np
import polars as pl
import safetensors.numpy

from nodelore.errors import InputError

Arrays = dict[str, np.ndarray]
Content = bytes | mmap
KINDS = {"F": "f", "I": "i", "U": "u"}  # of safetensors' types, which go on with their bits


def dump(name: str, value: Any, file: IO[bytes]) -> None:
    """Write a file, by its name's ending. A table may come as an iterator of its parts, which are never joined."""
    if isinstance(value, Iterator):
        from pyarrow.parquet import ParquetWriter

        first = next(value).to_arrow()
        with ParquetWriter(file, first.schema, compression="zstd", compression_level=1) as writer:
            writer.write_table(first)
            for part in value:
                writer.write_table(part.to_arrow())
    elif name.endswith(".parquet"):
        value.rechunk().write_parquet(file, compression="zstd", compression_level=1, statistics=False)
    elif name.endswith(".safetensors"):
        file.write(safetensors.numpy.save({key: np.asarray(array, order="C") for key, array in value.items()}))
    else:
        file.write((json.dumps(value, indent=1, allow_nan=False) if name.endswith(".json") else value).encode())


def encode(name: str, value: Any) -> bytes:
    """The bytes of a file. Equal values give equal bytes."""
    buffer = io.BytesIO()
    dump(name, value, buffer)
    return buffer.getvalue()


def decode(name: str, content: Content) -> Any:
    if name.endswith(".safetensors"):
        return _mapped(content) if isinstance(content, mmap) else safetensors.numpy.load(content)
    if name.endswith(".parquet"):
        return pl.read_parquet(content[:])
    return json.loads(content[:]) if name.endswith(".json") else content[:].decode()


def check_version(document: Any, known: int, place: object) -> None:
    """Refuse a document that states another format version. One that states none is its reader's to judge."""
    if isinstance(document, dict) and (version := document.get("format_version", known)) != known:
        raise InputError(
            f"{place} has format version {version!r}, and this nodelore reads version {known}. Upgrade nodelore."
        )


def digest(content: Content) -> str:
    return hashlib.sha256(content).hexdigest()


def key_of(*parts: Any) -> str:
    """A cache key for JSON-like values."""
    return digest(json.dumps(parts, sort_keys=True).encode())[:32]


def _mapped(content: mmap) -> Arrays:
    """Arrays that point into the file. The library's own numpy reader copies them."""
    start = 8 + int.from_bytes(content[:8], "little")
    arrays = {}
    for name, entry in json.loads(content[8:start]).items():
        kind, shape = entry["dtype"], entry["shape"]
        dtype = np.dtype(bool if kind == "BOOL" else f"<{KINDS[kind[0]]}{int(kind[1:]) // 8}")
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), start + entry["data_offsets"][0]).reshape(shape)
    return arrays
