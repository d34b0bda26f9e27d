"""The `ingest` stage: the user's tables, or a named benchmark, as checked nodes, edges and labels."""

from pathlib import PurePath

import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.datasets import dataset_fingerprint, read_dataset
from nodelore.storage.formats import key_of
from nodelore.storage.readers import fingerprint, read_graph
from nodelore.tasks.stage import Output, Work


def run(work: Work, settings: DataSettings) -> Output:
    graph = read_dataset(settings) if settings.dataset else read_graph(_nodes(settings), settings.edges, settings)
    nodes = graph.nodes
    files = {
        "nodes.parquet": nodes.select("id"),
        "texts.parquet": nodes.select("text"),
        "edges.parquet": graph.edges,
        "labels.parquet": nodes.select("label", "split", "time", "group"),
    }
    facts = {
        "nodes": nodes.height,
        "edges": graph.edges.height,
        "labelled": nodes["label"].count(),
        "columns": graph.columns,
        "foreign_script": _mostly_foreign(nodes["text"]),
    }
    return Output(files, facts, graph.notes)


def sources(settings: DataSettings) -> str:
    """A hash of everything that `run` would read."""
    if settings.dataset:
        return dataset_fingerprint(settings)
    tables = filter(None, (_nodes(settings), settings.edges))
    return key_of([(PurePath(table).name, fingerprint(table)) for table in tables])  # the notes name each file


def _nodes(settings: DataSettings) -> str:
    if settings.data_dir:
        raise InputError("--data-dir is for a benchmark. Name one with --dataset, or leave it out.")
    if not settings.nodes:
        raise InputError("There is nothing to read. Give a table of nodes, or name a benchmark with --dataset.")
    return settings.nodes


def _mostly_foreign(texts: pl.Series) -> bool:
    """Whether most of the text is outside the Latin script, the only one whose words the default encoder knows."""
    sample = texts.gather_every(len(texts) // 5000 + 1).str.head(1000)
    latin, other, dense = (
        int(sample.str.count_matches(letters).sum())
        for letters in (r"\p{Latin}", r"[\p{L}--\p{Latin}]", r"[\p{Han}\p{Hangul}]")
    )
    return other + 2 * dense > latin  # one Han or Hangul character says about as much as three letters
