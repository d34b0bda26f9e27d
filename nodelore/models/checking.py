"""The contract check: any method, run on a small made-up graph. Public as `nodelore.check_method`."""

from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy
from scipy import sparse

from nodelore.errors import StageError
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import GRAPHS, Arrays, Context, Labels, View
from nodelore.models.own import OwnMethod, as_step

SIZE, CLASSES = 60, 3


def check_probabilities(outputs: Arrays, nodes: int, classes: int) -> None:
    values = np.asarray(outputs.get("probabilities", []))
    if values.shape != (nodes, classes):
        raise StageError(f'`apply` must return {{"probabilities": [{nodes}, {classes}]}}, not shape {values.shape}.')
    if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-2)):
        raise StageError("Each row of probabilities must be finite, not negative, and sum to 1.")


def check_method(method: type[OwnMethod]) -> None:
    """Raise StageError unless the method gives probabilities, repeats itself, can be saved and scores new nodes."""
    declared, step = method.declaration(method.__name__).steps[0], as_step(method)
    whole, labels = _sample()
    features = {name: whole.features[name] for name in ("keys", *declared.features)}
    whole = View(SIZE, features, {name: whole.graphs[name] for name in declared.graphs})

    def trained() -> tuple[Arrays, Arrays, np.ndarray]:
        fitted, view = step.fit(replace(whole, memory={}), labels, None, Context()), replace(whole, memory={})
        try:
            weights = safetensors.numpy.load(
                safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in fitted.items()})
            )
        except Exception as error:
            raise StageError(f"`fit` must return a dict of numeric NumPy arrays ({error}).") from error
        outputs = step.apply(view, weights, None, Context())
        check_probabilities(outputs, SIZE, CLASSES)
        return weights, view.memory, outputs["probabilities"]

    weights, memory, known = trained()
    if not np.array_equal(known, trained()[2]):
        raise StageError("Two fits with one seed differ. Draw random numbers from `context.seed`.")

    # The first rows come back as new nodes, with the rest as their known neighbours.
    count = 5
    graphs = {name: _touching(graph, count) for name, graph in whole.graphs.items()}
    new = View(count, {name: rows[:count] for name, rows in features.items()}, graphs, memory, np.arange(count, SIZE))
    try:
        outputs = step.apply(new, weights, None, Context())
        check_probabilities(outputs, count, CLASSES)
    except Exception as error:
        raise StageError(
            f"`apply` fails on new nodes ({error}). Pass what crosses an edge through `view.share`."
        ) from error
    if np.abs(outputs["probabilities"] - known[:count]).mean() > 0.15:
        raise StageError("A node scores very differently as a new one. Pass what crosses an edge through `view.share`.")


def _touching(graph: Graph, count: int) -> Graph:
    kept = np.minimum(graph.source, graph.target) < count
    return Graph(graph.size, graph.source[kept], graph.target[kept])


def _sample() -> tuple[View, Labels]:
    random, rows = np.random.default_rng(0), np.arange(SIZE)
    classes = rows % CLASSES
    vectors = (np.eye(CLASSES, 16)[classes] + 0.3 * random.standard_normal((SIZE, 16))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    features: dict[str, Any] = dict.fromkeys(("vectors", "explained", "lexical"), vectors) | {
        "keys": node_keys(map(str, rows)),
        "text": [f"node {row} about topic{classes[row]}" for row in rows],
        "explanation": [""] * SIZE,
        "words": sparse.csr_array(vectors.clip(0)),
        "roles": np.tile(np.array([0, 0, 1, 1, 0, 0.5], np.float32), (SIZE, 1)),
    }
    graph = Graph(SIZE, rows, (rows + CLASSES) % SIZE)
    labels = Labels(
        np.where(rows >= 30, classes, -1), np.where((rows >= 15) & (rows < 30), classes, -1), CLASSES, vectors[:CLASSES]
    )
    return View(SIZE, features, dict.fromkeys(GRAPHS, graph)), labels
