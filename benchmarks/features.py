"""Every feature, through the command line and through Python, on inputs that no default was chosen on.

    python benchmarks/features.py DATA [--only tiny cut generated long classes]

The peer script and each interface start from nothing, with `--preset fast` unless a row says otherwise. Python's
calls are made in one process, so only the first pays for its imports.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from timeit import timeit

import polars as pl
from common import NODELORE, PEER, header, row, timed, with_split
from generate import generate
from serving import serve_seconds

import nodelore
from nodelore.graph.randomness import node_keys
from nodelore.graph.traversal import bfs_rows
from nodelore.storage.output_folder import last_run
from nodelore.tasks.views import as_graph, earlier_rows

NEW = 100  # nodes that arrive after training
GRAPHS = ("old", "today", "new")
QUERY = "a text editor"


def cut(data, count=2000):
    nodes, edges = (pl.read_parquet(data / f"debian/{name}.parquet") for name in ("nodes", "edges"))
    rows = pl.DataFrame({end: earlier_rows(nodes["id"], edges[end]) for end in ("source", "target")})
    nodes = nodes[bfs_rows(as_graph(rows, len(nodes)), node_keys(nodes["id"]), count, seed=0)]
    return nodes.select("id", "text", "label"), among(edges, nodes)


def among(edges, nodes):
    return edges.filter(pl.all_horizontal(pl.col("source", "target").is_in(nodes["id"].implode())))


INPUTS = {
    "tiny": partial(cut, count=400),
    "cut": cut,
    "generated": lambda _: generate(20_000, 200_000, seed=1),
    "long": lambda _: generate(1000, 5000, words=200, seed=1),
    "classes": lambda _: generate(10_000, 50_000, classes=1000, seed=1),
}


def features(folder, out, node, costly):
    """Each one's name, its command and any call. Take them one at a time: each builds on those before."""
    old, today, new = ([folder / name / "nodes.parquet", folder / name / "edges.parquet"] for name in GRAPHS)
    aside, model, names = out.with_suffix(".aside"), partial(nodelore.load, out), folder / "names.txt"

    def job(name, graph, out, **options):
        options = {"preset": "fast", "out": out} | options
        flags = [part for option, value in options.items() for part in (f"--{option}", value)]
        return [name, *graph, *flags, "--json"], partial(getattr(nodelore, name), *graph, progress=False, **options)

    yield "run", *job("run", old, out)
    yield "run again", *job("run", old, out)
    yield "resume", ["resume", last_run(out)], partial(nodelore.resume, last_run(out), progress=False)
    yield "plan", ["plan", *old], partial(nodelore.plan, *old)
    yield "predict", ["predict", out, *new, "--out", folder / "new.csv"], lambda: model().predict(*new)
    yield "why", ["why", out, node], lambda: model().why(node)
    yield "search", ["search", out, QUERY], lambda: model().search(QUERY)
    yield "search --names", ["search", out, "--names", names], lambda: model().rank(names)
    yield "update", *job("update", today, out)
    yield "annotate", *job("annotate", today, aside / "annotate")
    yield "compare", *job("compare", old, aside / "classify", methods="text,gcn", seeds=2)
    for task in ("link", "retrieve", "rerank"):
        yield f"compare --task {task}", *job("compare", old, aside / task, task=task, methods="bm25,smooth", seeds=1)
    if costly:
        yield "run --preset standard", *job("run", old, aside / "standard", preset="standard")
    for command in ("runs", "store ls", "store verify", "store gc"):
        yield command, command.split(), None


def save(nodes, edges, folder):
    nodes = with_split(nodes.drop_nulls("label")).join(
        nodes, on=["id", "text", "label"], how="right", maintain_order="right"
    )
    old, new = nodes.head(-NEW), nodes.tail(NEW)
    fresh = edges.join(among(edges, old), on=["source", "target"], how="anti")
    (folder / "names.txt").write_text("\n".join(nodes["label"].drop_nulls().unique().sort()))
    for name, tables in zip(GRAPHS, [(old, among(edges, old)), (nodes, edges), (new, fresh)], strict=True):
        (folder / name).mkdir()
        for part, table in zip(("nodes", "edges"), tables, strict=True):
            table.write_parquet(folder / name / f"{part}.parquet")


def measure(nodes, edges, folder, costly):
    """The table's column for one input."""
    save(nodes, edges, folder)
    peer, node = timed([*PEER, folder / "old"]), nodes["id"][0]
    os.environ["NODELORE_HOME"] = str(folder / "shell")
    commands = features(folder, folder / "shell-out", node, costly)
    shell = {name: timed([*NODELORE, *command]) for name, command, _ in commands}
    form = {name: str(folder / f"today/{name}.parquet") for name in ("nodes", "edges")}
    served = serve_seconds(**form, preset="fast", out=str(folder / "shell-out"))
    cells = {"the script": f"{peer.seconds:.1f}"} | {f"`{name}`": f"{took.seconds:.1f}" for name, took in shell.items()}
    os.environ["NODELORE_HOME"] = str(folder / "python")
    for name, _, call in features(folder, folder / "python-out", node, costly):
        if call:
            cells[f"`{name}`"] += f", {timeit(call, number=1):.1f}"
    cells |= {name: f"{seconds:.1f}" for name, seconds in served.items()}
    scores = json.loads(peer.output)["accuracy"], json.loads(shell["run"].output)["test"]["accuracy"]
    return cells | {
        "`run` against the script": f"{peer.seconds / shell['run'].seconds:.1f}×",
        "accuracy: the script, `run`": ", ".join(f"{100 * score:.1f}" for score in scores),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--standard", nargs="*", choices=INPUTS, default=["cut"], help="inputs to run `standard` on")
    asked, columns = parser.parse_args(), []
    for name in asked.only:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(measure(*INPUTS[name](asked.data), Path(scratch), name in asked.standard))
        print(name, columns[-1], file=sys.stderr)  # so that a later failure loses nothing
    header("seconds: command, Python", *asked.only)
    for name in max(columns, key=len):
        row(name, *(column.get(name, "") for column in columns))


if __name__ == "__main__":
    main()
