import polars as pl
import pytest

from nodelore.configs.data import DataSettings
from nodelore.storage.readers import read_graph


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save


@pytest.fixture
def read():
    """Read paths, frames or dicts of columns. Nodes in a dict get ids and texts if they lack them."""

    def read(nodes, edges=None, **settings):
        if isinstance(nodes, dict):
            rows = range(len(next(iter(nodes.values()))))
            nodes = pl.DataFrame({"id": [f"n{row}" for row in rows], "text": [f"text {row}" for row in rows]} | nodes)
        paths = {role: value for role, value in (("nodes", nodes), ("edges", edges)) if isinstance(value, str)}
        edges = pl.DataFrame(edges) if isinstance(edges, dict) else edges
        return read_graph(nodes, edges, DataSettings(**paths, **settings))

    return read
