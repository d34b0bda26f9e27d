"""Each benchmark's publisher, files and loader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from nodelore.storage.datasets import amazon, arxiv, citations, wikics
from nodelore.storage.datasets.benchmark import Benchmark
from nodelore.storage.datasets.classes import ARXIV_GROUPS, PRODUCT_GROUPS
from nodelore.storage.datasets.download import Remote
from nodelore.storage.datasets.folder import Folder


@dataclass(frozen=True)
class Dataset:
    description: str
    source: str
    licence: str
    load: Callable[[Folder, int], Benchmark]  # given the files and the number of the split
    folder: str  # for its downloads
    remotes: tuple[Remote, ...]
    nodes: int  # as published
    groups: Mapping[str, str] | None = None  # each class's coarse class
    sample: int | None = None  # keep this many nodes, by breadth-first search


def _drive(file_id: str) -> str:
    return f"https://drive.usercontent.google.com/download?id={file_id}&export=download&confirm=t"


def _tape(commit: str, path: str, sha256: str | None = None) -> Remote:
    url = f"https://raw.githubusercontent.com/XiaoxinHe/TAPE/{commit}/dataset/{path}"
    return Remote(path.rpartition("/")[2], url, sha256)


TAPE = "https://github.com/XiaoxinHe/TAPE"
WIKICS = "https://github.com/pmernyei/wiki-cs-dataset"
CSTAG = "https://huggingface.co/datasets/Sherirto/CSTAG"
UNSTATED = "None stated for the data; TAPE's repository is MIT"

OGBN_ARXIV = Dataset(
    description="169,343 computer-science papers on arXiv in 40 subjects, split by year",
    source="https://ogb.stanford.edu",
    licence="ODC-BY",
    load=arxiv.load_ogbn,
    folder="ogbn-arxiv",
    remotes=(
        Remote(
            "arxiv.zip",
            "https://snap.stanford.edu/ogb/data/nodeproppred/arxiv.zip",
            "49f85c801589ecdcc52cfaca99693aaea7b8af16a9ac3f41dd85a5f3193fe276",
        ),
        Remote("titleabs.tsv.gz", "https://snap.stanford.edu/ogb/data/misc/ogbn_arxiv/titleabs.tsv.gz"),
    ),
    nodes=169_343,
    groups=ARXIV_GROUPS,
)

DATASETS = {
    "cora": Dataset(
        description="2,708 machine-learning papers in 7 topics, with their citations",
        source=TAPE,
        licence="Free for research; cite McCallum et al. (2000)",
        load=citations.load_cora,
        folder="cora",
        remotes=(Remote("cora_orig.zip", _drive("1hxE0OPR7VLEHesr48WisynuoNMhXJbpl")),),
        nodes=2_708,
    ),
    "citeseer": Dataset(
        description="3,186 computer-science papers in 6 fields, with their citations",
        source=TAPE,
        licence=UNSTATED,
        load=citations.load_citeseer,
        folder="citeseer",
        remotes=tuple(
            _tape("331e61664be928847af439b27de661eb8f182205", f"CiteSeer-Orig/{name}")
            for name in ("citeseer_texts.txt", "citeseer.cites")
        ),
        nodes=3_186,
    ),
    "pubmed": Dataset(
        description="19,717 papers on diabetes in 3 classes, with their citations",
        source=TAPE,
        licence=UNSTATED,
        load=citations.load_pubmed,
        folder="pubmed",
        remotes=(Remote("PubMed_orig.zip", _drive("1sYZX-jP6H8OkopVa9cp8-KXdEti5ki_W")),),
        nodes=19_717,
    ),
    "wikics": Dataset(
        description="11,701 Wikipedia articles on computing in 10 branches, with 20 stored splits",
        source=WIKICS,
        licence="MIT (the repository); Wikipedia's text is CC BY-SA",
        load=wikics.load,
        folder="wikics",
        remotes=tuple(Remote(name, f"{WIKICS}/raw/master/dataset/{name}") for name in ("data.json", "metadata.json")),
        nodes=11_701,
    ),
    "arxiv-2023": Dataset(
        description="46,198 recent computer-science papers on arXiv in 38 subjects, with their citations",
        source=TAPE,
        licence=UNSTATED,
        load=arxiv.load_2023,
        folder="arxiv-2023",
        remotes=tuple(
            _tape("26f1e43b6aa9de39a8f68ab79d1f2b607d8baf01", path)
            for path in ("arxiv_2023/graph.pt", "arxiv_2023_orig/paper_info.csv")
        ),
        nodes=46_198,
        groups=ARXIV_GROUPS,
    ),
    "ogbn-arxiv": OGBN_ARXIV,
    **{
        f"ogbn-arxiv-{size}": replace(
            OGBN_ARXIV, description=f"{size:,} papers of ogbn-arxiv, by breadth-first search as in Odin", sample=size
        )
        for size in (3000, 6000, 10000)
    },
    "ogbn-products-subset": Dataset(
        description="54,025 Amazon products in 42 categories, linked when bought together",
        source=TAPE,
        licence="Amazon's licence, as for ogbn-products",
        load=amazon.load_products,
        folder="ogbn-products-subset",
        remotes=(
            _tape(
                "d9881f7e277823d0c3a56851c6ccd0412adc773f",
                "ogbn_products_orig/ogbn-products_subset.csv",
                "87b3733d24563efda4aaf2e03b42f3acba9a61daa9e5c3d40c8f25f822f45137",
            ),
            _tape(
                "d9881f7e277823d0c3a56851c6ccd0412adc773f",
                "ogbn_products/ogbn-products_subset.pt",
                "70bc85fcbc20c65637729abda51f996bb46fdbfc98145d07ec3855a2ba1779e4",
            ),
        ),
        nodes=54_025,
        groups=PRODUCT_GROUPS,
    ),
    "ele-photo": Dataset(
        description="48,362 Amazon photography products in 12 categories, each with a review, split by year",
        source=CSTAG,
        licence="Not confirmed; see the publisher's page",
        load=amazon.load_photo,
        folder="ele-photo",
        remotes=(Remote("Photo.csv", f"{CSTAG}/resolve/main/Photo/Photo.csv"),),
        nodes=48_362,
    ),
}
