"""The `evaluate` stage of the ranking tasks: the only one that sees held-out links or test labels."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import sparse

from nodelore.graph.parallel import slices
from nodelore.graph.randomness import mix, node_keys
from nodelore.metrics.ranking import ahead, precision_in_batches
from nodelore.models.contract import Arrays, Vectors
from nodelore.tasks.examples import by_bm25
from nodelore.tasks.matching import load_vectors
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import as_graph, class_numbers
from nodelore.text.bm25 import bm25_vectors, exact_matches

BATCH, TOP, CANDIDATES = 8, 10, 20
MOST_QUERIES = 20_000  # of a part's links
SCORES_HELD = 1 << 22


def links(work: Work) -> Output:
    """For each held-out link, its source ranks every node but itself and those that it is linked to in training."""
    keys, vectors = node_keys(work["keys"]["id"]), load_vectors(work)
    known = as_graph(work["given"], len(keys)).undirected + sparse.eye_array(len(keys), format="csr")

    def measure(table: pl.DataFrame) -> Iterator[Arrays]:
        held = as_graph(table, len(keys))
        in_batches = np.bincount(held.target, minlength=len(keys)).astype(np.float32)  # for a product in BLAS
        asked = np.argsort(mix(keys[held.source] + keys[held.target], "asked"))[:MOST_QUERIES]
        for at, scores in _scores(*vectors, held.source[asked]):
            rivals = ahead(scores, held.target[asked[at]])
            first = precision_in_batches((rivals.astype(np.float32) @ in_batches).astype(int), len(table) - 1, BATCH)
            rivals[known[held.source[asked[at]]].nonzero()] = False
            ranks = 1 + np.count_nonzero(rivals, axis=1)
            yield {"precision@1": first, "mrr": 1 / ranks, "hits@10": ranks <= TOP}

    return _output({part: list(measure(work[part])) for part in ("val", "test") if part in work})


def names(work: Work, rerank: bool) -> Output:
    """Each node ranks every class's name, or a short list. A class that only test nodes have counts as a miss."""
    keys, vectors, classes = node_keys(work["keys"]["id"]), load_vectors(work), work["classes"]["class"]
    all_texts, listed, name_keys = work["text"]["text"], classes.to_list(), node_keys(classes)

    def shortlist(rows: np.ndarray) -> np.ndarray:
        texts = all_texts.gather(rows).to_list()
        words, weights = bm25_vectors(texts, listed)
        candidates = exact_matches(texts, listed)
        np.put_along_axis(candidates, by_bm25(words @ weights.T, keys[rows], name_keys)[:, :CANDIDATES], True, axis=1)
        return candidates

    def measure(table: pl.DataFrame) -> Iterator[Arrays]:
        rows = table["row"].to_numpy()
        truth = class_numbers(table, classes, len(keys))[rows]
        for at, scores in _scores(*vectors, rows):
            rivals = ahead(scores, truth[at]) & (shortlist(rows[at]) if rerank else True)
            ranks = np.where(truth[at] >= 0, 1 + rivals.sum(axis=1), np.inf)
            yield ({} if rerank else {"recall@10": ranks <= TOP}) | {"precision@1": ranks == 1, "mrr": 1 / ranks}

    return _output({part: list(measure(work[part])) for part in ("val", "test") if part in work})


def _scores(queries: Vectors, answers: Vectors, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Those rows' scores for every answer, a few at a time."""
    step = max(SCORES_HELD // answers.shape[0], 1)
    columns = sparse.csr_array(answers.T) if sparse.issparse(answers) else answers.T
    for at in slices(len(rows), step):
        scores = queries[rows[at]] @ columns
        yield at, scores.toarray() if sparse.issparse(scores) else scores


def _output(parts: dict[str, list[Arrays]]) -> Output:
    facts = {
        part: {name: float(np.concatenate([chunk[name] for chunk in chunks]).mean()) for name in chunks[0]}
        for part, chunks in parts.items()
        if chunks
    }
    return Output({"metrics.json": facts}, facts)
