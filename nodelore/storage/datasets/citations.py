"""Cora, CiteSeer and PubMed, from the raw files that TAPE publishes."""

import json
import re

import polars as pl

from nodelore.storage.datasets.benchmark import Benchmark, paper_text, random_split
from nodelore.storage.datasets.classes import CITESEER, PUBMED
from nodelore.storage.datasets.folder import Folder


def load_cora(folder: Folder, run: int) -> Benchmark:
    files = {row[0]: row[1] for row in folder.rows("cora/papers") if len(row) > 1}  # the last listed, as in TAPE
    extractions = {name.rpartition("/")[2]: name for name in folder.names if "extractions/" in name}
    loosely = {_loose(name): path for name, path in extractions.items()}
    papers = []
    for paper, *_, label in folder.rows("cora.content"):
        name = files.get(paper, "")
        path = extractions.get(name) or extractions.get(name.replace(":", "_")) or loosely.get(_loose(name))
        fields = folder.text(path) if path else ""
        papers.append((paper, paper_text(_field(fields, "Title"), _field(fields, "Abstract")), label.replace("_", " ")))
    return _benchmark(papers, [(citing, cited) for cited, citing in folder.rows("cora.cites")], run)


def load_citeseer(folder: Folder, run: int) -> Benchmark:
    lines = folder.text("citeseer_texts.txt").rstrip("\n").split("\n")
    records = zip(lines[0::3], lines[1::3], lines[2::3], strict=True)
    papers = [(paper.strip(), text, CITESEER[label.strip()]) for paper, text, label in records]
    return _benchmark(papers, [(citing, cited) for cited, citing in folder.rows("citeseer.cites")], run)


def load_pubmed(folder: Folder, run: int) -> Benchmark:
    # Joined by id: one record has none, so pairing by position would shift the later texts.
    records = json.loads(folder.text("pubmed.json"))
    texts = {str(record.get("PMID")): paper_text(record.get("TI"), record.get("AB")) for record in records}
    rows = folder.rows("Pubmed-Diabetes.NODE.paper.tab")[2:]
    links = [
        (citing.removeprefix("paper:"), cited.removeprefix("paper:"))
        for _, citing, _, cited in folder.rows("Pubmed-Diabetes.DIRECTED.cites.tab")[2:]
    ]
    return _benchmark([(paper, texts.get(paper, ""), PUBMED[label]) for paper, label, *_ in rows], links, run)


def _benchmark(papers: list[tuple[str, str, str]], links: list[tuple[str, str]], run: int) -> Benchmark:
    nodes = pl.DataFrame(papers, ["id", "text", "label"], orient="row")
    edges = pl.DataFrame(links, ["source", "target"], orient="row")
    return Benchmark(nodes.with_columns(split=pl.Series(random_split(len(papers), run))), edges)


def _field(fields: str, key: str) -> str | None:
    match = re.search(rf"^{key}:(.*)", fields, re.MULTILINE)
    return match[1] if match else None


def _loose(name: str) -> str:
    """The tables spell `http:##` where the files have `http_##`, and a few differ in case."""
    return name.replace(":", "_").lower()
