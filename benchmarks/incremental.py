"""`annotate`, then again with 1% of the nodes changed, against applying the same fitted state to the whole new graph.

    python benchmarks/incremental.py DATA/debian --preset standard

A third of the changed nodes are new, a third are removed and a third have an edited text. New and removed nodes bring
and take their links.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import NODELORE, header, row, timed

from nodelore.storage.runs import load_run

SHARE = 0.01


def nights(graph):
    nodes, edges = (pl.read_parquet(Path(graph) / f"{name}.parquet") for name in ("nodes", "edges"))
    changed = nodes["id"].sample(int(SHARE * len(nodes)), seed=0, shuffle=True)
    added, removed, edited = (changed.gather_every(3, start).implode() for start in range(3))
    revised = pl.when(pl.col("id").is_in(edited)).then("Revised. " + pl.col("text")).otherwise("text")
    for absent, table in ((added, nodes), (removed, nodes.with_columns(text=revised))):
        present = ~pl.col("source").is_in(absent) & ~pl.col("target").is_in(absent)
        yield table.filter(~pl.col("id").is_in(absent)).select("id", "text", "label"), edges.filter(present)


def main(graph, preset, folder, check):
    os.environ["NODELORE_HOME"] = str(folder / "home")
    files, runs = [folder / "nodes.parquet", folder / "edges.parquet"], []
    for tables in nights(graph):
        for table, path in zip(tables, files, strict=True):
            table.write_parquet(path)
        runs.append(timed([*NODELORE, "annotate", *files, "--preset", preset, "--out", folder / "out", "--json"]))
    summaries = [json.loads(run.output) for run in runs]
    header("stage", "first run, s", "after the change, s")
    for first, second in zip(*(summary["stages"] for summary in summaries), strict=True):
        row(f"`{first['name']}`", first["seconds"], second["seconds"])
    row("the process", f"{runs[0].seconds:.1f}", f"{runs[1].seconds:.1f} ({runs[1].seconds / runs[0].seconds:.1%})")
    print(summaries[1]["changes"], flush=True)
    if check:
        compare(folder, summaries[1]["run"])


def compare(folder, run):
    """Without the second run's artifacts and any cached item, its config.yaml computes every node and pair again."""
    store = folder / "home/store/v1"
    for path in [store / "items", *(store / "artifacts" / key for key in load_run(run).artifacts.values())]:
        shutil.rmtree(path)
    timed([*NODELORE, "annotate", "--config", folder / "out/config.yaml", "--out", folder / "whole"])
    header("table", "rows", "identical")
    for name in ("embeddings", *(f"annotations/{part}" for part in ("explanations", "nodes", "walks", "edges"))):
        ours, whole = (pl.read_parquet(folder / out / f"{name}.parquet") for out in ("out", "whole"))
        row(name, len(ours), ours.equals(whole))
    both = ours.join(whole, on=["source", "target"])
    gap = np.nanmax(np.abs((both["ami"] - both["ami_right"]).to_numpy()), initial=0)
    same = (both["relation"] == both["relation_right"]).sum()
    print(f"Of {len(whole):,} edges, {same:,} are there with the same relation. AMI differs by at most {gap:.4f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--keep", help="an empty folder to work in, which is left afterwards")
    parser.add_argument("--no-check", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.graph, given.preset, Path(given.keep or scratch).absolute(), not given.no_check)
