"""The `semantic/candidates` stage: every given edge and each node's nearest texts, with their cosines."""

from functools import partial

import numpy as np
import polars as pl

from nodelore.graph.adjacency import Graph
from nodelore.graph.parallel import in_threads, slices
from nodelore.graph.products import single
from nodelore.graph.randomness import mix
from nodelore.models.contract import Arrays
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import edge_table, load_view
from nodelore.text.neighbours import AT, Index, nearest

SHARD, PAIRS = 1 << 13, 1 << 10


def run(work: Work, count: int, exact_up_to: int) -> Output:
    view, files, facts = load_view(work), {}, {}
    vectors = view.features["vectors"]
    filled = np.flatnonzero(vectors[:, :8].any(axis=1))  # a blank text's vector is zeros, and near to nothing
    corpus = vectors if len(filled) == view.size else vectors[filled]
    search = partial(nearest, corpus=corpus)
    if len(corpus) > exact_up_to:
        order = np.argsort(mix(view.features["keys"][filled], "index"))
        index = Index(corpus, order, work.get("carried/index.safetensors"))
        search, files["index.safetensors"] = index.search, index.state  # type: ignore[assignment]
        facts["approximation"] = (
            f"an index that reads {index.state['probes']} of {len(index.state['centres']):,} cells, "
            f"with a recall@{AT} of {index.state['recall']:.3f} on a sample"
        )

    def neighbours(shard: slice) -> Arrays:
        cosines, rows = search(corpus[shard], k=count + 1)
        cosines[rows == np.arange(shard.start, shard.stop)[:, None]] = 0
        source, target = proposals(cosines, rows, count)
        return {"pairs": filled[np.stack([shard.start + source, target])]}

    found = work.checkpoints.shards(neighbours, slices(len(corpus), SHARD))
    source, target = np.hstack([np.empty((2, 0), int), *(part["pairs"] for part in found)])
    return Output(files | {"pairs.parquet": pair_table(view.graphs["given"], source, target, vectors)}, facts)


def proposals(cosines: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's first `count` neighbours that resemble it at all, as (query, neighbour) pairs."""
    alike = cosines > 0
    kept = alike & (alike.cumsum(axis=1) <= count)
    return kept.nonzero()[0], rows[kept]


def pair_table(given: Graph, source: np.ndarray, target: np.ndarray, vectors: np.ndarray) -> pl.DataFrame:
    """The pairs of either kind, in order."""
    kinds = given.outgoing + 2 * Graph(given.size, source, target).outgoing
    kinds.sort_indices()
    source, target = kinds.nonzero()

    def cosines(pairs: slice) -> np.ndarray:
        return np.vecdot(single(vectors[source[pairs]]), single(vectors[target[pairs]]))

    cosine = np.concatenate([np.empty(0, np.float32), *in_threads(cosines, slices(len(source), PAIRS))])
    return edge_table(source, target, given=kinds.data != 2, near=kinds.data > 1, cosine=cosine)
