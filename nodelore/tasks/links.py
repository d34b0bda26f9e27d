"""The `links` stage: every node's embedding, and its likeliest missing links."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.configs.links import LinkSettings
from nodelore.graph.adjacency import Graph
from nodelore.graph.links import ranker
from nodelore.graph.links.candidates import Known, Nodes, candidates, prior, traits
from nodelore.graph.links.embedding import TEXT_SHARE, embed, principal_axes, project, unit
from nodelore.graph.links.paths import strongest
from nodelore.graph.links.search import make_cells, search, search_itself, similarities
from nodelore.graph.parallel import in_threads, slices
from nodelore.graph.products import half, single
from nodelore.graph.randomness import mix, uniform
from nodelore.models.contract import Arrays, View
from nodelore.storage.items import Spread
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import edge_table, load_view

SAMPLE = 20_000  # texts that the axes are fitted on
LEXICAL = 1.3  # the weight of lexical features beside sentence vectors
SIMILAR = 80  # similar texts that are found for a node
STORED = 10  # those that other nodes' paths go on to
CHUNK = 512  # nodes whose candidates are held at once
SHARD = 8192  # nodes whose texts are
FOLDS = 20  # each lesson of the ranker holds out one link in this many
EXAMPLES = 12_000  # nodes with a held-out link that are enough to train on


def run(work: Work, settings: LinkSettings, seed: int) -> Output:
    spread = partial(work.checkpoints.shards, spread=in_threads)
    state, embeddings, links = fit(load_view(work), settings, seed, spread)
    return Output(
        {"links.parquet": links, "embeddings.safetensors": {"embedding": embeddings}, "state.safetensors": state}
    )


def fit(view: View, settings: LinkSettings, seed: int, spread: Spread = map) -> tuple[Arrays, np.ndarray, pl.DataFrame]:
    """What `apply` needs, the embeddings in half precision, and the links."""
    # Nodes are taken in the order of their hashes, so that ties and rounding do not follow the order of the rows.
    rows = np.argsort(mix(view.features["keys"], seed, "links")).astype(np.int32)
    places, graph, keys = np.argsort(rows), view.graphs["given"].among(rows), view.features["keys"][rows]
    centre, axes = principal_axes(_content(view, rows[:SAMPLE]))
    text = _text(view, rows, centre, axes)
    del view  # its vectors are as large as all that follows
    state, known, table = _fit_in_order(text, graph, keys, settings, seed, spread)
    del text
    similar = known.similar[places][:, places]
    state |= {"centre": centre, "axes": axes, "traits": known.traits[places]}
    state |= {name: state[name][places] for name in ("cells", "density")}
    state |= {"similar.data": similar.data, "similar.indices": similar.indices.astype(np.int32)}
    state |= {"similar.indptr": similar.indptr.astype(np.int32), "popular": rows[known.popular]}
    table = edge_table(*(rows[table[end].to_numpy()] for end in ("source", "target")), score=table["score"])
    return state, half(known.embeddings)[places], table.sort("source", maintain_order=True)


def _fit_in_order(
    text: np.ndarray, graph: Graph, keys: np.ndarray, settings: LinkSettings, seed: int, spread: Spread
) -> tuple[Arrays, Known, pl.DataFrame]:
    centres, cells = make_cells(text)
    similar, density = similarities(*search_itself(text, centres, cells, SIMILAR + 1, spread))
    parts = in_threads(lambda at: strongest(similar[at], STORED), slices(graph.size, SHARD))
    stored = sparse.vstack(list(parts), format="csr")

    def seen_through(graph: Graph) -> tuple[Nodes, Known]:
        embeddings = embed(text, graph.undirected, graph.degree)
        popular = np.argsort(-graph.degree, kind="stable")
        own = traits(graph.outgoing, graph.incoming, density, embeddings)
        nodes = Nodes(np.arange(graph.size), embeddings, graph.outgoing, graph.incoming, similar, own)
        return nodes, Known(graph, embeddings, stored, own, popular)

    # A pair's keys add up to the same either way, so a link is held out in both directions.
    folds = (uniform(keys[graph.source] + keys[graph.target], seed, "held out") * FOLDS).astype(int)
    lessons, room = [], EXAMPLES if settings.count else 0
    for fold in np.unique(folds):
        hidden, rest = (_part(graph, kept) for kept in (folds == fold, folds != fold))
        rows = np.flatnonzero(hidden.degree)[:room]
        if not len(rows):
            break
        lessons += _lessons(*seen_through(rest), rows, hidden, settings)
        room -= len(rows)
    weights = ranker.train(lessons, prior(), seed)

    nodes, known = seen_through(graph)
    state = {"centres": centres, "cells": cells, "density": density, **weights}
    return state, known, _suggest(nodes, known, weights, settings, spread)


def apply(
    view: View, state: Arrays, embeddings: np.ndarray, graph: Graph, settings: LinkSettings
) -> tuple[np.ndarray, pl.DataFrame]:
    """New nodes' embeddings, and their links to rows of the training graph.

    Hand every call the same `graph` object: it keeps its sparse matrices, which cost more to build than a node.
    """
    given, size, text = (
        view.graphs["given"],
        view.size,
        _text(view, np.arange(view.size), state["centre"], state["axes"]),
    )
    touched = np.empty(0, int) if view.known is None else view.known
    degree = np.concatenate([given.degree[:size], graph.degree[touched]])
    own = embed(text, given.undirected[:size], degree, embeddings[touched])

    def to_known(links: sparse.csr_array) -> sparse.csr_array:
        part = links[:size, size:]
        return sparse.csr_array((part.data, touched[part.indices], part.indptr), (size, graph.size))

    # The known texts are the embeddings' first halves, which are shorter than unit vectors.
    found = search(text / TEXT_SHARE**0.5, embeddings[:, : text.shape[1]], state["centres"], state["cells"], SIMILAR)
    similar, density = similarities(*found, state["density"])
    sides = to_known(given.outgoing), to_known(given.incoming)
    nodes = Nodes(np.full(size, -1), own, *sides, similar, traits(*sides, density, own))
    parts = tuple(state[f"similar.{part}"] for part in ("data", "indices", "indptr"))
    known = Known(graph, embeddings, sparse.csr_array(parts, (graph.size,) * 2), state["traits"], state["popular"])
    return own.astype(np.float16), _suggest(nodes, known, state, settings)


def _content(view: View, rows: np.ndarray) -> np.ndarray:
    vectors, lexical = (single(view.features[name][rows]) for name in ("vectors", "lexical"))
    return np.hstack([vectors, LEXICAL * unit(lexical)], dtype=np.float32)


def _text(view: View, rows: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    text = np.empty((len(rows), axes.shape[1]), np.float32)
    for at in slices(len(rows), SHARD):
        text[at] = project(_content(view, rows[at]), centre, axes, view.features["keys"][rows[at]])
    return text


def _part(graph: Graph, kept: np.ndarray) -> Graph:
    return replace(graph, source=graph.source[kept], target=graph.target[kept])


def _candidates(nodes: Nodes, known: Known, settings: LinkSettings) -> tuple[np.ndarray, np.ndarray]:
    width = min(max(settings.candidates, settings.count), known.graph.size)
    return candidates(nodes, known, width, min(settings.count, width))


def _lessons(
    nodes: Nodes, known: Known, rows: np.ndarray, hidden: Graph, settings: LinkSettings
) -> list[ranker.Lesson]:
    """The candidates of the nodes at `rows`, marked where they are `hidden` links."""

    def lesson(chunk: np.ndarray) -> ranker.Lesson:
        ends, features = _candidates(nodes[chunk], known, settings)
        found = hidden.undirected[chunk[:, None], ends].toarray() * (ends >= 0)
        return features, ends >= 0, (found / hidden.degree[chunk, None]).astype(np.float32)

    return list(in_threads(lesson, [rows[at] for at in slices(len(rows), CHUNK)]))


def _suggest(nodes: Nodes, known: Known, weights: Arrays, settings: LinkSettings, spread: Spread = map) -> pl.DataFrame:
    def best(at: slice) -> Arrays:
        ends, features = _candidates(nodes[at], known, settings)
        scores = ranker.probabilities(features, ends >= 0, weights)
        order = np.argsort(-scores, axis=1, kind="stable")[:, : settings.count]
        ends, scores = (np.take_along_axis(array, order, axis=1) for array in (ends, scores))
        real = ends >= 0
        return {"source": at.start + real.nonzero()[0], "target": ends[real], "score": scores[real]}

    found = spread(best, slices(len(nodes.rows) if settings.count else 0, CHUNK))
    none = edge_table(np.empty(0), np.empty(0), score=np.empty(0, np.float32))
    return pl.concat([none, *(edge_table(**part) for part in found)])
