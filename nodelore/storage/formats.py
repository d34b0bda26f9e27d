"""Values as bytes: tables are Parquet, arrays are safetensors, and documents are JSON. Nothing is pickled."""

import hashlib
import io
import json
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

Arrays = dict[str, np.ndarray]


def encode(name: str, value: Any) -> bytes:
    """The bytes of a file, by its name's ending. Equal values give equal bytes."""
    if name.endswith(".parquet"):
        buffer = io.BytesIO()
        value.rechunk().write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
        return buffer.getvalue()
    if name.endswith(".safetensors"):
        return safetensors.numpy.save({key: np.asarray(array, order="C") for key, array in value.items()})
    if name.endswith(".json"):
        return json.dumps(value, indent=1, allow_nan=False).encode()
    return value.encode()


def decode(name: str, content: bytes) -> Any:
    if name.endswith(".parquet"):
        return pl.read_parquet(content)
    if name.endswith(".safetensors"):
        return safetensors.numpy.load(content)
    if name.endswith(".json"):
        return json.loads(content)
    return content.decode()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def key_of(*parts: Any) -> str:
    """A cache key for JSON-like values."""
    return digest(json.dumps(parts, sort_keys=True).encode())[:32]
