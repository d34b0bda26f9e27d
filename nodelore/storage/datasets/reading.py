"""From a benchmark's name to a checked graph."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.datasets.benchmark import Benchmark
from nodelore.storage.datasets.catalogue import DATASETS, Dataset
from nodelore.storage.datasets.download import download
from nodelore.storage.datasets.folder import Folder, files_under
from nodelore.storage.formats import key_of
from nodelore.storage.home import home
from nodelore.storage.readers import CheckedGraph, read_graph
from nodelore.storage.readers.table import Table
from nodelore.storage.readers.wording import quote


def read_dataset(settings: DataSettings) -> CheckedGraph:
    dataset, name = _chosen(settings), str(settings.dataset)
    benchmark = _loaded(dataset, settings)
    nodes, edges = benchmark.nodes, benchmark.edges
    notes = []
    if nodes.height != dataset.nodes:
        notes.append(
            f"{name}: read {nodes.height:,} nodes, not the published {dataset.nodes:,}, so scores will differ."
        )
    if dataset.sample:
        nodes, edges = _breadth_first(benchmark, dataset.sample)
        notes.append(f"{name}: Odin does not say where its search began, so this is not the paper's own subgraph.")
    if settings.coarse and dataset.groups:
        nodes = nodes.with_columns(pl.col("label").replace_strict(dataset.groups))
    elif settings.coarse:
        notes.append(f"{name}: it has no coarser classes, so --coarse keeps its own.")
    graph = read_graph(Table(name, nodes), Table(name, edges), replace(settings, whole_labels=True, coarse=False))
    return replace(graph, notes=graph.notes + notes)


def dataset_fingerprint(settings: DataSettings) -> str:
    """A hash of the files in `data_dir`, or of where a download comes from. It downloads nothing."""
    dataset = _chosen(settings)
    if not settings.data_dir:
        return key_of(settings.dataset, [(remote.url, remote.sha256) for remote in dataset.remotes])
    root, digests = Path(settings.data_dir).expanduser(), {}
    for path in files_under(root):
        with path.open("rb") as file:
            digests[path.relative_to(root).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return key_of(settings.dataset, digests)


def _chosen(settings: DataSettings) -> Dataset:
    if settings.nodes or settings.edges:
        raise InputError("--dataset takes the place of the tables of nodes and edges. Give one or the other.")
    if (name := str(settings.dataset).lower().replace("_", "-")) not in DATASETS:
        raise InputError(
            f"There is no benchmark {quote(settings.dataset)}. Give --dataset one of {', '.join(DATASETS)}."
        )
    return DATASETS[name]


def _loaded(dataset: Dataset, settings: DataSettings) -> Benchmark:
    path = Path(settings.data_dir).expanduser() if settings.data_dir else home() / "datasets" / dataset.folder
    for remote in () if settings.data_dir else dataset.remotes:
        download(remote, path)
    with Folder(path, settings) as folder:
        try:
            return dataset.load(folder, settings.dataset_split)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # a file in another layout can fail in any way
            cause = str(error).partition("\n")[0][:200]
            raise InputError(
                f"{path}: {folder.last_read}, or a file read with it, is not in the published layout of "
                f"{settings.dataset} ({type(error).__name__}: {cause}). Delete the files, and fetch them again."
            ) from error


def _breadth_first(benchmark: Benchmark, size: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The nodes nearest to the first one of the largest component, and the links among them."""
    from scipy.sparse import coo_array, csgraph

    ids, edges = benchmark.nodes["id"], benchmark.edges
    ends = tuple(end.cast(pl.Enum(ids)).to_physical().to_numpy() for end in edges)
    directed = coo_array((np.ones(edges.height, bool), ends), shape=(len(ids), len(ids))).tocsr()
    adjacency = (directed + directed.T).sorted_indices()
    component = csgraph.connected_components(adjacency)[1]
    root = np.argmax(component == np.bincount(component).argmax())
    kept = np.zeros(len(ids), bool)
    kept[csgraph.breadth_first_order(adjacency, root, return_predecessors=False)[:size]] = True
    return benchmark.nodes.filter(kept), edges.filter(kept[ends[0]] & kept[ends[1]])
