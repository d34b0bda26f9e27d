"""The two graphs of arXiv papers: OGB's and TAPE's."""

import io
import tarfile

import numpy as np
import polars as pl

from nodelore.storage.datasets.benchmark import (
    Benchmark,
    ids_or_numbers,
    links_by_row,
    paper_text,
    random_split,
    stored_split,
)
from nodelore.storage.datasets.classes import ARXIV
from nodelore.storage.datasets.folder import Folder
from nodelore.storage.datasets.inert import read_graph_file

SUBJECTS = pl.Series(list(ARXIV.values()))


def load_ogbn(folder: Folder, run: int) -> Benchmark:
    def numbers(name: str) -> np.ndarray:
        return pl.read_csv(folder.read(f"{name}.csv"), has_header=False).to_numpy()

    ids = folder.table("mapping/nodeidx2paperid.csv")["paper id"]
    texts = _titles_and_abstracts(folder.read("titleabs.tsv"))
    parts = (numbers(f"split/time/{part}").ravel() for part in ("train", "valid", "test"))
    nodes = pl.DataFrame(
        {
            "id": ids,
            "text": [texts.get(paper, "") for paper in ids],
            "label": SUBJECTS.gather(numbers("raw/node-label").ravel()),
            "split": stored_split(len(ids), *parts),
            "year": numbers("raw/node_year").ravel(),
        }
    )
    return Benchmark(nodes, links_by_row(ids, *numbers("raw/edge").T))


def load_2023(folder: Folder, run: int) -> Benchmark:
    papers, graph = folder.table("paper_info.csv"), read_graph_file(folder.read("graph.pt"))
    nodes = pl.DataFrame(
        {
            "id": ids_or_numbers(papers, "arxiv_id"),
            "text": [paper_text(*paper) for paper in papers.select("title", "abstract").iter_rows()],
            "label": SUBJECTS.gather(graph["y"].ravel()),
            "split": random_split(papers.height, run),
        }
    )
    return Benchmark(nodes, links_by_row(nodes["id"], *graph["edge_index"]))


def _titles_and_abstracts(content: bytes) -> dict[str, str]:
    """Despite its name, the published `titleabs.tsv.gz` holds a tar. Its quotation marks are text."""
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            member = max(archive, key=lambda member: member.size)
        content = content[member.offset_data : member.offset_data + member.size]
    rows = (line.decode(errors="replace").split("\t", 2) for line in io.BytesIO(content))
    return {row[0]: paper_text(row[1], "".join(row[2:])) for row in rows if len(row) > 1 and row[0].isdigit()}
