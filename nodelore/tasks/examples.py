"""The `examples` stage: the few training examples of a ranking task."""

import numpy as np
from scipy import sparse

from nodelore.graph.randomness import mix, node_keys, uniform
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import as_graph, class_numbers
from nodelore.text.bm25 import bm25_vectors

NEGATIVES = 4


def of_links(work: Work, count: int, seed: int) -> Output:
    """Some training links. The other links of a batch are their wrong answers."""
    keys = node_keys(work["keys"]["id"])
    graph = as_graph(work["given"], len(keys))
    chosen = np.argsort(mix(mix(keys[graph.source], seed, "examples") + keys[graph.target]))[:count]
    return _output(graph.source[chosen], graph.target[chosen, None])


def of_names(work: Work, count: int, seed: int) -> Output:
    """Some training nodes, each with its class's name and the wrong names that BM25 likes best."""
    keys, names = node_keys(work["keys"]["id"]), work["classes"]["class"]
    truth = class_numbers(work["train"], names, len(keys))
    rows = np.flatnonzero(truth >= 0)
    rows = rows[np.argsort(mix(keys[rows], seed, "examples"))[:count]]
    words, weights = bm25_vectors(work["text"]["text"].gather(rows).to_list(), names.to_list())
    order = by_bm25(words @ weights.T, keys[rows], node_keys(names))
    wrong = order[order != truth[rows, None]].reshape(len(rows), -1)[:, :NEGATIVES]
    return _output(rows, np.column_stack([truth[rows], wrong]))


def by_bm25(scores: sparse.csr_array, keys: np.ndarray, name_keys: np.ndarray) -> np.ndarray:
    """Each node's names, best first: [Q, C]. Ties, such as names that share no word with it, fall by hash."""
    return np.lexsort((uniform(keys[:, None] + name_keys, "ties"), -scores.toarray()))


def _output(queries: np.ndarray, answers: np.ndarray) -> Output:
    return Output({"examples.safetensors": {"queries": queries, "answers": answers}}, {"examples": len(queries)})
