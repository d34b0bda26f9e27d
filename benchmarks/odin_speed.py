"""Odin against a plain implementation that encodes one neighbour tree for each root, and Odin's memory on a big graph.

python benchmarks/odin_speed.py DATA [--steps 3] [--roots 400]
python benchmarks/odin_speed.py DATA --memory debian [--layers 2]

Both sides run the same layers, kernels, precision and chunks of like length. A "full" tree has five slots under each
node, as fixed-shape tensors do, and empty ones are masked out. A "pruned" tree holds real neighbours only.
"""

import argparse
import resource
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch
from common import header, read_graph, row
from scipy import sparse

from nodelore.configs.annotations import ENCODER
from nodelore.configs.compute import find_compute
from nodelore.configs.loader import load_settings
from nodelore.graph.randomness import node_keys
from nodelore.models.backbone import load_backbone
from nodelore.models.contract import Context, View
from nodelore.models.odin import learning, pretrain
from nodelore.models.odin.batches import embedded, encode_batch, mean_of, run_segment
from nodelore.models.odin.sampling import Hop
from nodelore.models.odin.whole import encode_graph
from nodelore.models.training import Schedule, train, tuned
from nodelore.storage.hub import fetch_model
from nodelore.tasks.views import as_graph


def encode_trees(network, read, roots, sample, full):
    """A node is encoded once for every place that it has in any root's tree, with all of its tokens in each layer."""
    nodes, hops = roots, []
    for _ in network.graph_layers:
        near = sample(nodes)
        slots = np.full(near.shape, True) if full else near >= 0
        places = len(nodes) + slots.cumsum().reshape(near.shape) - 1
        hops.insert(0, Hop(np.arange(len(nodes)), np.where(near >= 0, places, -1)))
        nodes = np.concatenate([nodes, np.where(near >= 0, near, nodes[:, None])[slots]])
    inputs = embedded(network, read, nodes)
    for segment, hop in enumerate(hops):
        pooled, states = run_segment(network, segment, inputs, np.arange(len(inputs[1])))
        inputs = states[: len(hop.own)], inputs[1][: len(hop.own)], *mean_of(pooled, hop)
    pooled, states = run_segment(network, len(hops), inputs, np.arange(len(roots)))
    return network.vectors(pooled), states


PEERS = {"full trees": partial(encode_trees, full=True), "pruned trees": partial(encode_trees, full=False)}


def view_of(folder):
    nodes, edges = read_graph(folder)
    rows = edges.select(pl.col("source", "target").cast(pl.Enum(nodes["id"])).to_physical())
    features = {"keys": node_keys(nodes["id"]), "text": nodes["text"].to_list()}
    return View(len(nodes), features, {"given": as_graph(rows, len(nodes))})


def pretraining_steps(view, settings, context, steps, encode):
    """The median seconds of a step after the first, and the first loss."""
    network, head, rates = pretrain.load_with_head(settings, context)
    pairs, keys = pretrain.undirected_pairs(view)
    batches = learning.draw(keys, len(keys), settings.batch, 0)
    objective, times, losses = pretrain.objective(network, head, view, context, encode), [], []

    def loss(step):
        times.append(time.perf_counter())
        losses.append((value := objective(step, pairs[batches[step]])).item())
        return value

    train(torch.nn.ModuleList(rates), loss, Schedule(1 + steps, 1.0, clip=1.0, gains=rates), context)
    return np.median(np.diff([*times[1:], time.perf_counter()])), losses[0]


def speed(view, context, steps, roots):
    settings = replace(load_settings(None, {"preset": "paper-light-odin"}).light_odin.encoder, model=ENCODER)
    settings = replace(settings, dropout=False)  # so that the outputs can be compared
    header("work", "peer", "its seconds", "our seconds", "ratio", "largest difference")
    ours, first = pretraining_steps(view, settings, context, steps, encode_batch)
    for name, encode in PEERS.items():
        seconds, loss = pretraining_steps(view, settings, context, steps, encode)
        row(
            "step",
            name,
            f"{seconds:.2f}",
            f"{ours:.2f}",
            f"{seconds / ours:.1f}",
            f"{abs(loss / first - 1):.1e} of the loss",
        )

    network, sample = learning.load_network(settings, None, context), learning.step_sampler(view, 5, 0, context)
    started = time.perf_counter()
    table = sample(np.arange(view.size))
    links = sparse.csr_array(
        (np.ones((table >= 0).sum()), ((table >= 0).nonzero()[0], table[table >= 0])), (view.size,) * 2
    )
    vectors = encode_graph(network, learning.training_reader(view, settings, context), links, view.share, context)
    ours, chosen = time.perf_counter() - started, np.argsort(view.features["keys"])[:roots]
    for name, encode in PEERS.items():
        started, read = time.perf_counter(), learning.training_reader(view, settings, context)
        with torch.no_grad(), tuned(context):
            found = [encode(network, read, part, sample)[0] for part in np.array_split(chosen, -(-len(chosen) // 32))]
        seconds = (time.perf_counter() - started) * view.size / len(chosen)
        cosine = torch.cosine_similarity(torch.cat(found).cpu(), torch.from_numpy(vectors[chosen])).min()
        row(
            "whole graph", name, f"{seconds:.1f}", f"{ours:.1f}", f"{seconds / ours:.1f}", f"{1 - cosine:.1e} in cosine"
        )


def memory(view, context, layers):
    """MiniLM's first layers at their full width, without their feed-forward work: token states are what could grow."""
    with tempfile.TemporaryDirectory() as folder:
        backbone = load_backbone(fetch_model(ENCODER), context.compute)
        backbone.config.update({"num_hidden_layers": layers, "intermediate_size": 16})
        type(backbone)(backbone.config).save_pretrained(folder)
        (Path(folder) / "tokenizer.json").write_bytes((fetch_model(ENCODER) / "tokenizer.json").read_bytes())
        changes = {"model": folder, "graph_layers": tuple(range(1, layers)), "links_per_node": 0.01, "tokens": 32}
        settings = replace(load_settings().light_odin.encoder, frozen_layers=0, **changes)
        header("after", "seconds", "peak GiB")
        started = time.perf_counter()

        def report(work):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            row(work, f"{time.perf_counter() - started:.0f}", f"{peak:.2f}")

        report("loading")
        network = learning.load_network(settings, pretrain.fit(view, None, settings, context), context)
        report(f"pretraining; the largest hub has {view.graphs['given'].degree.max():,} links")
        learning.vectors_of(network, view, 1, context)
        report(f"{view.size:,} vectors")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--roots", type=int, help="time the trees of this many nodes, and scale up; all by default")
    parser.add_argument("--memory", metavar="GRAPH")
    parser.add_argument("--layers", type=int, default=2)
    asked, context = parser.parse_args(), Context(0, find_compute(), fetch_model)
    if asked.memory:
        memory(view_of(asked.data / asked.memory), context, asked.layers)
    else:
        speed(view_of(asked.data / "cora"), context, asked.steps, asked.roots)


if __name__ == "__main__":
    main()
