"""Whole processes from an empty store, beside the peer script, with models already downloaded.

python benchmarks/speed.py DATA/cora --presets fast standard [--demo]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import NODELORE, PEER, header, read_graph, row, timed

import nodelore


def latency(graph, out):
    """The median seconds of `predict` on a loaded model, for a copy of one node with its links."""
    nodes, edges = read_graph(graph)
    model, seconds = nodelore.load(out), []
    for name, text in nodes.sample(60, seed=0).select("id", "text").rows():
        links = edges.filter(pl.any_horizontal(pl.all() == name)).select(pl.all().replace(name, "a new node"))
        new, started = pl.DataFrame({"id": ["a new node"], "text": [text]}), time.perf_counter()
        model.predict(new, links)
        seconds.append(time.perf_counter() - started)
    return np.median(seconds[10:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--presets", nargs="+", default=["fast"])
    parser.add_argument("--demo", action="store_true", help="also time `nodelore demo`")
    parser.add_argument("--homes", type=Path, help="a new folder to keep the stores in")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.homes or Path(scratch)
        folder.mkdir(exist_ok=not asked.homes)
        files = [folder / "nodes.parquet", folder / "edges.parquet"]
        for table, path in zip(read_graph(asked.graph), files, strict=True):
            table.write_parquet(path)

        header("process", "seconds", "against the script", "peak GiB", "test accuracy", "`plan` said")
        peer = timed([*PEER, folder])

        def show(name, took, accuracy, planned=""):
            ratio = f"{took.seconds / peer.seconds:.3f}"
            row(name, f"{took.seconds:.1f}", ratio, f"{took.peak_gib:.2f}", f"{100 * accuracy:.1f}", planned)

        show("the script", peer, json.loads(peer.output)["accuracy"])
        for preset in asked.presets:
            job, env = [*files, "--preset", preset, "--json"], os.environ | {"NODELORE_HOME": str(folder / preset)}
            plan = timed([*NODELORE, "plan", *job], env | {"NODELORE_HOME": str(folder / "plan")})
            for name, planned in ((preset, json.loads(plan.output)["seconds"]), (f"{preset}, again", "")):
                took = timed([*NODELORE, "run", *job, "--out", folder / f"{preset}-out"], env)
                show(name, took, json.loads(took.output)["test"]["accuracy"], planned)
            row(f"{preset}, one new node", f"{latency(asked.graph, folder / f'{preset}-out'):.3f}", *[""] * 4)
        if asked.demo:
            env = os.environ | {"NODELORE_HOME": str(folder / "demo")}
            took = timed([*NODELORE, "demo", "--json", "--out", folder / "demo-out"], env)
            show("demo", took, json.loads(took.output)["test"]["accuracy"])
    for name, command in (("--help", [*NODELORE, "--help"]), ("import torch", [sys.executable, "-c", "import torch"])):
        row(name, f"{min(timed(command).seconds for _ in range(3)):.2f}", "", "", "", "")


if __name__ == "__main__":
    main()
