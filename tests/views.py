"""Small graphs with planted classes, as the views and labels that methods read."""

import importlib
from dataclasses import replace

import numpy as np

from nodelore.configs.methods import LexicalSettings
from nodelore.configs.settings import Settings
from nodelore.graph.adjacency import Graph
from nodelore.graph.randomness import node_keys
from nodelore.models.contract import Context, Labels, View
from nodelore.models.registry import METHODS
from nodelore.text import lexical
from tests.samples import COMMON, TOPICS

WIDTH = 32  # of the tiny encoder


def planted(size=90, classes=3, noise=0.25, offset=0, seed=0):
    """A view, and each node's class. Words and vectors follow the class; links lead `offset` classes further on."""
    random = np.random.default_rng(seed)
    truth = np.arange(size) % classes
    topics = [words.split() for words in TOPICS.values()]
    texts = [" ".join([*random.choice(topics[c % 3], 4), *random.choice(COMMON.split(), 3)]) for c in truth]
    words, components = lexical.apply(lexical.fit(texts, LexicalSettings(components=8), seed), texts)
    vectors = class_vectors(classes)[truth] + noise * random.standard_normal((size, WIDTH), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    features = {
        "keys": node_keys(map(str, range(size))),
        "text": texts,
        "explanation": [text[:12] if row % 2 else "" for row, text in enumerate(texts)],
        "vectors": vectors,
        "explained": vectors * (np.arange(size, dtype=np.float32) % 2)[:, None],
        "lexical": components,
        "words": words,
        "roles": random.random((size, 6), np.float32),
    }

    def links(each, offset):
        pairs = {
            (s, random.choice(np.flatnonzero(truth == (truth[s] + offset) % classes))) for s in [*range(size)] * each
        }
        return graph_of(size, [(s, t) for s, t in sorted(pairs) if s != t])

    given, semantic = links(3, offset), links(1, 0)
    strong = Graph(size, given.source[::3], given.target[::3])
    return View(size, features, {"given": given, "strong": strong, "semantic": semantic, "hybrid": semantic}), truth


def class_vectors(classes):
    return np.random.default_rng(99).standard_normal((classes, WIDTH), np.float32) / WIDTH**0.5


def graph_of(size, pairs):
    return Graph(size, *np.array(pairs, np.int64).reshape(-1, 2).T)


def labelled(truth):
    """Labels for three nodes in five to train and one to validate, and the mask of the rest."""
    part, classes = np.arange(len(truth)) % 5, int(truth.max()) + 1
    labels = Labels(np.where(part < 3, truth, -1), np.where(part == 3, truth, -1), classes, class_vectors(classes))
    return labels, part == 4


def only(view, *names):
    """The view with just these features and graphs, and an empty memory."""
    features, graphs = ({name: part[name] for name in names if name in part} for part in (view.features, view.graphs))
    return replace(view, features=features, graphs=graphs, memory={})


def as_new(view, rows):
    """The nodes `rows` as a view of new nodes, followed by the known nodes that they touch."""
    touched = [graph.undirected[rows].indices for graph in view.graphs.values()]
    known = np.setdiff1d(np.concatenate(touched), rows)
    order = np.concatenate([rows, known])
    graphs = {}
    for name, graph in view.graphs.items():
        pairs = np.transpose(graph.outgoing[order][:, order].nonzero())
        graphs[name] = graph_of(len(order), pairs[pairs.min(axis=1) < len(rows)])
    features = {
        name: [values[row] for row in rows] if isinstance(values, list) else values[rows]
        for name, values in view.features.items()
    }
    return View(len(rows), features, graphs, known=known)


def run(name, view, labels, settings=None, context=None):
    """Fit and apply a method of one step: its weights and its probabilities."""
    (step,) = METHODS[name].steps
    module, context = importlib.import_module(step.module), context or Context()
    settings, view = settings or Settings().section(step.section), only(view, *step.features, *step.graphs)
    weights = module.fit(view, labels, settings, context)
    return weights, module.apply(view, weights, settings, context)["probabilities"]


def accuracy(probabilities, truth, rows):
    return (probabilities.argmax(axis=1) == truth)[rows].mean()
