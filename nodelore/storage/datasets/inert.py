"""The arrays in a PyG `.pt` file, without running it.

Such a file is a zip holding a pickle: a program that imports and calls whatever it names. Here every name stands for
a class that only keeps its state, so nothing is imported or called, and tensors are read from the zip as raw numbers.
"""

import io
import pickle
import zipfile
from typing import Any

import numpy as np

STORAGES = {
    "BoolStorage": "?",
    "ByteStorage": "u1",
    "CharStorage": "i1",
    "ShortStorage": "<i2",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
}


class Inert(dict):
    """Stands in for any class or function."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def __init__(self, archive: zipfile.ZipFile) -> None:
        [program] = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        super().__init__(io.BytesIO(archive.read(program)))
        self.archive, self.root = archive, program.removesuffix("data.pkl")

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild_tensor_v2":
            return lambda storage, offset, shape, strides, *_: _tensor(storage, offset, shape, strides)
        return STORAGES.get(name) or type("Inert", (Inert,), {})  # a class of its own, which the file may alter

    def persistent_load(self, reference: Any) -> np.ndarray:
        _, kind, key, *_ = reference
        return np.frombuffer(self.archive.read(f"{self.root}data/{key}"), kind)


def read_graph_file(content: bytes) -> dict[str, Any]:
    """The fields of a `torch_geometric.data.Data`. Tensors are NumPy arrays, and other objects are `Inert`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > len(content):
            raise ValueError("it is compressed, which a file saved by PyTorch is not")
        return _Reader(archive).load().state["_store"].state["_mapping"]


def _tensor(storage: np.ndarray, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> np.ndarray:
    """A view of the storage. NumPy's constructor refuses one that would reach outside it."""
    size = storage.itemsize
    view: np.ndarray = np.ndarray(shape, storage.dtype, storage, offset * size, [stride * size for stride in strides])
    if view.size > storage.size:
        raise ValueError("a tensor is larger than its data")
    return view
