"""Searching a saved model: the nodes nearest to a text or to a node, and the names nearest to each node."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from nodelore.errors import InputError
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import View
from nodelore.models.matching.untrained import smoothed_vectors
from nodelore.models.odin.methods import FAMILY
from nodelore.storage.readers.wording import quote
from nodelore.tasks.embed import sentence_vectors
from nodelore.tasks.using.prediction import Scorer
from nodelore.text.neighbours import nearest


@dataclass(frozen=True)
class Space:
    """The nodes' vectors, and what puts a text among them."""

    nodes: np.ndarray
    encode: Callable[[list[str]], np.ndarray]


def near_text(scorer: Scorer, text: str, top: int, method: str | None) -> pl.DataFrame:
    if not text.strip():
        raise InputError("The text to search for is blank. Give some words, or a node's id with --like.")
    space = _space(scorer, method)
    scores, rows = nearest(space.encode([text.encode(errors="replace").decode()]), space.nodes, top + len(scorer.stale))
    return _found(scorer, rows[0], scores[0], top)


def near_node(scorer: Scorer, node: str, top: int, method: str | None) -> pl.DataFrame:
    """Without a method, by the run's embeddings, which hold a node's links as well as its text."""
    row = scorer.row(node)
    nodes = _space(scorer, method).nodes if method else scorer.parts["embeddings.safetensors"]["embedding"]
    scores, rows = nearest(nodes[[row]], nodes, top + 1 + len(scorer.stale))
    return _found(scorer, rows[rows != row], scores[rows != row], top)


def rank_names(scorer: Scorer, names: pl.Series, top: int, method: str | None) -> pl.DataFrame:
    """Without a method, as `smooth` ranks them in `compare`."""
    space = _space(scorer, method)
    view = View(len(scorer.ids), {"vectors": space.nodes}, {"given": scorer.graph})
    scores, best = nearest(space.nodes if method else smoothed_vectors(view), space.encode(names.to_list()), top)
    nodes, ranks = np.indices(best.shape).reshape(2, -1)
    return pl.DataFrame(
        {"id": scorer.ids.gather(nodes), "rank": ranks + 1, "name": names.gather(best.ravel()), "score": scores.ravel()}
    ).filter(~np.isin(nodes, scorer.stale))


def _space(scorer: Scorer, method: str | None) -> Space:
    """The frozen encoder's, or that of a method which kept its vectors. To it, a text is a new node without links."""
    if not method:
        return Space(scorer.vectors, lambda texts: sentence_vectors(scorer.encoder, texts, scorer.settings.embed))
    saved = scorer.saved.description["methods"]
    memories = {name: scorer.parts[f"{steps[-1]['stage']}/memory.safetensors"] for name, steps in saved.items()}
    offered = {name: memory["vectors"] for name, memory in memories.items() if name in FAMILY}
    if method not in offered:
        raise InputError(
            f"This model holds no vectors of {quote(method)}. Leave --method out, or "
            + (
                f"choose from {', '.join(offered)}."
                if offered
                else "train with --methods light-odin alone: a model keeps only the methods that its blend weighs."
            )
        )

    def encode(texts: list[str]) -> np.ndarray:
        none = np.empty(0, int)
        features, graphs = {"keys": node_keys(texts), "text": texts}, {"given": Graph(len(texts), none, none)}
        return scorer.outputs(method, View(len(texts), features, graphs, known=none))["vectors"]

    return Space(offered[method], encode)


def _found(scorer: Scorer, rows: np.ndarray, scores: np.ndarray, top: int) -> pl.DataFrame:
    texts, current = scorer.parts["texts.parquet"]["text"], ~np.isin(rows, scorer.stale)
    rows, scores = rows[current][:top], scores[current][:top]
    return pl.DataFrame({"id": scorer.ids.gather(rows), "score": scores, "text": texts.gather(rows)})
