"""Readers of users' files: from whatever people have to checked nodes, links and labels."""

from nodelore.storage.readers.cells import as_ids
from nodelore.storage.readers.files import fingerprint
from nodelore.storage.readers.graph import CheckedGraph, read_graph
from nodelore.storage.readers.loading import read_table
from nodelore.storage.readers.new_nodes import NewNodes, read_new
from nodelore.storage.readers.objects import to_tables

__all__ = [
    "CheckedGraph",
    "NewNodes",
    "as_ids",
    "fingerprint",
    "read_graph",
    "read_new",
    "read_table",
    "to_tables",
]
