"""A trained run at work: new nodes, missing links and wrong labels, with the `fast` preset.

python benchmarks/uses.py DATA
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import header, read_graph, row, run_here, spread

import nodelore


def new_nodes(graph, seed, out, preset):
    """The test nodes' accuracy when they are in the training graph, and when they and their links come afterwards."""
    nodes, edges = read_graph(graph, seed)
    known = run_here(nodes, edges, "score", preset=preset).summary["test"]["accuracy"]
    new = nodes.filter(split="test")
    later = pl.any_horizontal(pl.all().is_in(new["id"].implode()))
    run_here(nodes.filter(pl.col("split") != "test"), edges.filter(~later), out=out, preset=preset)
    predictions = nodelore.load(out).predict(new.drop("label"), edges.filter(later))
    return known, (predictions["predicted"] == new["label"]).mean()


def missing_links(graph, seed):
    """The share of a hidden tenth of the links, each taken from both ends, that are among that end's ten."""
    nodes, edges = read_graph(graph)
    ordered = edges.with_columns(low=pl.min_horizontal(pl.all()), high=pl.max_horizontal(pl.all()))
    pairs = ordered.select("low", "high").unique().sort("low", "high")
    hidden = pairs[np.random.RandomState(seed).permutation(len(pairs))[: len(pairs) // 10]]
    kept = ordered.join(hidden, on=["low", "high"], how="anti").select("source", "target")
    found = set(run_here(nodes.select("id", "text"), kept, preset="fast").links.select("source", "target").rows())
    return np.mean([pair in found for low, high in hidden.rows() for pair in ((low, high), (high, low))])


def wrong_labels(graph, seed):
    """With 5% of all labels changed to another class, the share of that many top suspects that are changed ones."""
    nodes, edges = read_graph(graph)
    random, (classes, numbers) = np.random.RandomState(seed), np.unique(nodes["label"].to_list(), return_inverse=True)
    flipped = random.permutation(len(nodes))[: len(nodes) // 20]
    numbers[flipped] = (numbers[flipped] + random.randint(1, len(classes), len(flipped))) % len(classes)
    result = run_here(nodes.drop("split").with_columns(label=classes[numbers]), edges, preset="fast")
    return result.table("suspect_labels")["id"].head(len(flipped)).is_in(nodes["id"][flipped].implode()).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--preset", default="fast", help="for new nodes")
    asked = parser.parse_args()
    cora, seeds = asked.data / "cora", range(asked.seeds)
    header("measure", "result")
    with tempfile.TemporaryDirectory() as out:
        known, new = np.transpose([new_nodes(cora, seed, out, asked.preset) for seed in seeds])
    row("accuracy on known nodes", spread(known))
    row("accuracy on new nodes", spread(new))
    row("hits@10 of hidden links", spread([missing_links(cora, seed) for seed in range(6 * asked.seeds)]))
    row("flipped labels among the top suspects", spread([wrong_labels(cora, seed) for seed in seeds]))


if __name__ == "__main__":
    main()
