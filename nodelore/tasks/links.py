"""The `links` stage: every node's embedding, and its likeliest missing links."""

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.configs.links import LinkSettings
from nodelore.graph import links_ranker as ranker
from nodelore.graph.adjacency import Graph
from nodelore.graph.links_candidates import NEAR, NEAR_STEP, Known, Queries, candidates, prior
from nodelore.graph.links_embedding import embed, principal_axes, project, unit
from nodelore.graph.links_search import make_cells, search
from nodelore.graph.randomness import mix, uniform
from nodelore.models.contract import Arrays, View
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import edge_table, load_view

SAMPLE = 20_000  # texts that the axes are fitted on
CHUNK = 512  # nodes whose candidates are held at once
FOLDS = 10  # a lesson holds out one link in this many
LESSONS = 3
EXAMPLES = 4_000  # nodes with a held-out link that are enough to train on


def run(work: Work, settings: LinkSettings, seed: int) -> Output:
    state, embeddings, links = fit(load_view(work), settings, seed)
    return Output(
        {"links.parquet": links, "embeddings.safetensors": {"embedding": embeddings}, "state.safetensors": state}
    )


def fit(view: View, settings: LinkSettings, seed: int) -> tuple[Arrays, np.ndarray, pl.DataFrame]:
    """What `apply` needs, the embeddings in half precision, and the links."""
    graph, keys = view.graphs["given"], view.features["keys"]
    order = np.argsort(mix(keys, seed, "links"))
    centre, axes = principal_axes(_content(view, order[:SAMPLE]))
    state = {"centre": centre, "axes": axes}
    text = _text(view, state)
    state["centres"], state["cells"] = make_cells(text, order)
    near = _without_self(search(text, text, state["centres"], state["cells"], NEAR + 1))
    state["near"] = near[:, :NEAR_STEP]
    state |= _train(graph, text, near, keys, order, settings, seed)
    queries, known = _whole(graph, text, near, order)
    state["popular"] = known.popular
    return state, known.embeddings.astype(np.float16), _suggest(queries, known, state, settings)


def apply(
    view: View, state: Arrays, embeddings: np.ndarray, graph: Graph, settings: LinkSettings
) -> tuple[np.ndarray, pl.DataFrame]:
    """New nodes' embeddings, and their links to rows of the training graph. Pass the same `graph` to every call."""
    given, size, text = view.graphs["given"], view.size, _text(view, state)
    touched = np.empty(0, int) if view.known is None else view.known
    degree = np.concatenate([given.degree[:size], graph.degree[touched]])
    own = embed(text, given.undirected[:size], degree, embeddings[touched])

    def to_known(links: sparse.csr_array) -> sparse.csr_array:
        part = links[:size, size:]
        return sparse.csr_array((part.data, touched[part.indices], part.indptr), (size, graph.size))

    near = search(text, embeddings[:, : text.shape[1]], state["centres"], state["cells"], NEAR)
    queries = Queries(own, to_known(given.outgoing), to_known(given.incoming), near, np.full(size, -1))
    known = Known(graph, embeddings, state["near"], state["popular"])
    return own.astype(np.float16), _suggest(queries, known, state, settings)


def _content(view: View, rows: slice | np.ndarray) -> np.ndarray:
    return np.hstack([view.features["vectors"][rows], unit(view.features["lexical"][rows])], dtype=np.float32)


def _text(view: View, state: Arrays) -> np.ndarray:
    keys, chunks = view.features["keys"], _chunks(view.size, SAMPLE)
    return np.vstack([project(_content(view, at), state["centre"], state["axes"], keys[at]) for at in chunks])


def _chunks(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, max(size, 1), step)]


def _without_self(near: np.ndarray) -> np.ndarray:
    """A node is not always its own first neighbour: texts repeat."""
    own = near == np.arange(len(near))[:, None]
    return np.take_along_axis(near, np.argsort(own, axis=1, kind="stable")[:, :-1], axis=1)


def _whole(graph: Graph, text: np.ndarray, near: np.ndarray, order: np.ndarray) -> tuple[Queries, Known]:
    """Every node of a graph, on both sides of the search."""
    embeddings = embed(text, graph.undirected, graph.degree)
    popular = order[np.argsort(-graph.degree[order], kind="stable")].astype(np.int32)
    queries = Queries(embeddings, graph.outgoing, graph.incoming, near, np.arange(graph.size))
    return queries, Known(graph, embeddings, near[:, :NEAR_STEP], popular)


def _train(
    graph: Graph,
    text: np.ndarray,
    near: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    settings: LinkSettings,
    seed: int,
) -> Arrays:
    """Teach the ranker to find links that are held out, in both directions, of all that it reads."""
    fold = (uniform(keys[graph.source] + keys[graph.target], seed, "held out") * FOLDS).astype(int)
    lessons, room = [], EXAMPLES
    for lesson in range(LESSONS if settings.count else 0):
        held = fold == lesson
        hidden = Graph(graph.size, graph.source[held], graph.target[held])
        rows = order[hidden.degree[order] > 0][:room]
        if not len(rows):
            continue
        room -= len(rows)
        queries, known = _whole(Graph(graph.size, graph.source[~held], graph.target[~held]), text, near, order)
        for at in _chunks(len(rows), CHUNK):
            ends, features = candidates(queries[rows[at]], known, _width(settings), settings.count)
            found = hidden.undirected[rows[at, None], ends].toarray() * (ends >= 0)
            lessons.append((features, ends >= 0, (found / hidden.degree[rows[at], None]).astype(np.float32)))
    if not lessons:
        return ranker.untrained(prior())
    features, real, wanted = (np.concatenate(part) for part in zip(*lessons, strict=True))
    return ranker.train(features, real, wanted, prior(), seed)


def _width(settings: LinkSettings) -> int:
    return max(settings.candidates, settings.count)


def _suggest(queries: Queries, known: Known, state: Arrays, settings: LinkSettings) -> pl.DataFrame:
    tables = [edge_table(np.empty(0), np.empty(0), score=np.empty(0, np.float32))]
    for at in _chunks(len(queries.rows), CHUNK) if settings.count and len(queries.rows) else []:
        ends, features = candidates(queries[at], known, _width(settings), settings.count)
        scores = ranker.probabilities(features, ends >= 0, state)
        best = np.argsort(-scores, axis=1, kind="stable")[:, : settings.count]
        ends, scores = (np.take_along_axis(array, best, axis=1) for array in (ends, scores))
        real = ends >= 0
        tables.append(edge_table(at.start + real.nonzero()[0], ends[real], score=scores[real]))
    return pl.concat(tables)
