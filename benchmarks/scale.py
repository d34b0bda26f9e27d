"""How time and memory grow: `run --preset fast` on generated graphs, each as a whole process on an empty store.

    python benchmarks/scale.py [FOLDER] --nodes 100000 1000000

A million nodes take about 15 GB of disk. FOLDER keeps the work, and a size that it holds is not run again.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

import numpy as np
from common import NODELORE, header, row, timed
from generate import save

from nodelore.storage.runs import load_run
from nodelore.storage.store import Store
from nodelore.text.neighbours import Index, nearest

SHOWN = 0.02  # the least share of a run that gets a row


def measure(folder, nodes):
    record = folder / "measured.json"
    if not record.exists():
        if not (folder / "edges.parquet").exists():
            save(folder, nodes, 10 * nodes)
        os.environ["NODELORE_HOME"] = str(folder / "home")
        job = [folder / "nodes.parquet", folder / "edges.parquet", "--preset", "fast", "--json"]
        planned = json.loads(
            timed([*NODELORE, "plan", *job], os.environ | {"NODELORE_HOME": str(folder / "plan")}).output
        )
        done = timed([*NODELORE, "run", *job, "--out", folder / "out"])
        disk = sum(path.stat().st_size for part in ("home", "out") for path in (folder / part).rglob("*"))
        found = {"summary": json.loads(done.output), "plan": planned, "seconds": done.seconds}
        record.write_text(json.dumps(found | {"gib": done.peak_gib, "disk": disk, "recall": recall(found["summary"])}))
    return json.loads(record.read_text())


def recall(summary, queries=1000):
    """Of the run's index at ten, against exact search, on other nodes than it was tuned on."""
    store, keys = Store(), load_run(summary["run"]).artifacts
    vectors = store.load(store.find(keys["embed"]).files["vectors.safetensors"])["values"]
    if not (state := store.find(keys["semantic/candidates"]).files.get("index.safetensors")):
        return 1.0
    asked = vectors[np.random.default_rng(0).choice(len(vectors), queries, replace=False)]
    found, least = Index(vectors, None, store.load(state)).search(asked, 11)[0], nearest(asked, vectors, 11)[0]
    return float((found[:, 1:] >= least[:, -1:] - 1e-4).mean())


def main(folder, sizes):
    runs = [measure(Path(folder).absolute() / str(nodes), nodes) for nodes in sizes]
    seconds = [{stage["name"]: stage["seconds"] for stage in run["summary"]["stages"]} for run in runs]
    header("stage", *(f"{nodes:,} nodes, s" for nodes in sizes), "share of the last", "growth")
    for name in seconds[-1]:
        if max(own[name] / run["seconds"] for own, run in zip(seconds, runs, strict=True)) >= SHOWN:
            share, growth = seconds[-1][name] / runs[-1]["seconds"], seconds[-1][name] / seconds[0][name]
            row(f"`{name}`", *(f"{own[name]:.1f}" for own in seconds), f"{share:.1%}", f"{growth:.1f}×")
    row(
        "the process",
        *(f"{run['seconds']:.0f}" for run in runs),
        "",
        f"{runs[-1]['seconds'] / runs[0]['seconds']:.1f}×",
    )
    print()
    header("nodes", "peak GiB", "`plan` said", "disk GiB", "`plan` said", "`plan`'s seconds", "recall@10", "accuracy")
    for nodes, run in zip(sizes, runs, strict=True):
        sizes = (
            run["gib"],
            *(size / 2**30 for size in (run["plan"]["memory_bytes"], run["disk"], run["plan"]["disk_bytes"])),
        )
        scores = f"{run['recall']:.3f}", f"{100 * run['summary']['test']['accuracy']:.1f}"
        row(f"{nodes:,}", *(f"{size:.1f}" for size in sizes), f"{run['plan']['seconds']:.0f}", *scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--nodes", type=int, nargs="+", default=[100_000, 1_000_000])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.folder or scratch, given.nodes)
