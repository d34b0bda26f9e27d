"""Ingesting many edges, beside polars' own read and join of the same files.

python benchmarks/ingest.py [--edges 10000000] [--nodes 1000000] [--cases parquet-text csv-integer ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.storage.readers import read_graph

CASES = [f"{form}-{ids}" for form in ("parquet", "csv") for ids in ("text", "integer")]


def write_graph(folder: Path, case: str, nodes: int, edges: int) -> tuple[str, str]:
    form, kind = case.split("-")
    random = np.random.default_rng(0)
    ids = pl.Series(random.permutation(nodes))
    ids = "n" + ids.cast(pl.String) if kind == "text" else ids
    labels = "class " + pl.Series(random.integers(20, size=nodes)).cast(pl.String)
    tables = {
        "nodes": pl.DataFrame({"id": ids, "text": "the text of node " + ids.cast(pl.String), "label": labels}),
        "edges": pl.DataFrame({end: ids.gather(random.integers(nodes, size=edges)) for end in ("source", "target")}),
    }
    for name, table in tables.items():
        getattr(table, f"write_{form}")(folder / f"{name}.{form}")
    return str(folder / f"nodes.{form}"), str(folder / f"edges.{form}")


def with_polars(nodes: str, edges: str) -> None:
    read = getattr(pl, f"read_{Path(nodes).suffix[1:]}")
    rows, links = read(nodes).select("id").with_row_index("row"), read(edges)
    links.join(rows, left_on="source", right_on="id").join(rows, left_on="target", right_on="id")


def with_nodelore(nodes: str, edges: str) -> None:
    read_graph(nodes, edges, DataSettings())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=[*CASES, "ndjson-text"], default=CASES)
    options = parser.parse_args()
    print("| files | polars | nodelore | ratio |\n|---|---|---|---|")
    for case in options.cases:
        seconds: dict[object, list[float]] = {with_polars: [], with_nodelore: []}
        with tempfile.TemporaryDirectory() as folder:
            paths = write_graph(Path(folder), case, options.nodes, options.edges)
            for read in [with_polars, with_nodelore] * options.repeats:  # in turn, so that both meet the same load
                start = time.perf_counter()
                read(*paths)
                seconds[read].append(time.perf_counter() - start)
        theirs, ours = map(min, seconds.values())
        print(f"| {case} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
