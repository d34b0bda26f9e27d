"""The `grammar` stage: node roles, edge strength and annotated walks (G²rammar §4.1 and eq. 4)."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from nodelore.configs.annotations import GrammarSettings
from nodelore.graph import minhash
from nodelore.graph.adjacency import Graph, row_means
from nodelore.graph.centrality import betweenness, pivot_count
from nodelore.graph.parallel import in_threads
from nodelore.graph.roles import PATTERNS, ROLES, assign_roles, walk_patterns
from nodelore.graph.traversal import random_walks
from nodelore.models.contract import Arrays, View
from nodelore.storage.items import Spread
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import edge_table, load_view

STRENGTHS = ("WEAK", "STRONG")
THRESHOLDS = ("hub_above", "bridge_above", "strong_above")


@dataclass(frozen=True)
class Grammar:
    degree: np.ndarray
    betweenness: np.ndarray
    roles: np.ndarray
    strong: Graph

    def table(self) -> pl.DataFrame:
        roles = pl.Series(ROLES).gather(self.roles)
        return pl.DataFrame({"degree": self.degree.astype(np.uint32), "betweenness": self.betweenness, "role": roles})


def run(work: Work, settings: GrammarSettings, seed: int) -> Output:
    view = load_view(work)
    state = fit(view, settings, seed, partial(work.checkpoints.shards, spread=in_threads))
    if carried := work.get("carried/state.safetensors"):
        state |= {name: carried[name] for name in THRESHOLDS}
    grammar, pivots = apply(view, state), pivot_count(view.graphs["given"], settings.pivots)
    files = {
        "centrality.parquet": grammar.table(),
        "strong.parquet": edge_table(grammar.strong.source, grammar.strong.target),
        "walks.parquet": annotated_walks(view, grammar, settings, seed),
        "state.safetensors": state,
    }
    return Output(files, {"approximation": f"betweenness from {pivots:,} pivots"} if pivots < view.size else {})


def fit(view: View, settings: GrammarSettings, seed: int, spread: Spread = in_threads) -> Arrays:
    """The thresholds, with what each node shows its neighbours, and a rule that estimates a new node's betweenness."""
    graph, family = view.graphs["given"], minhash.hash_family(settings.hashes, seed)
    between = betweenness(graph, view.features["keys"], settings.pivots, seed, spread)
    overlap = minhash.jaccard(sketches(view, family), graph.source, graph.target)
    strong_above = settings.strong_above
    if settings.strong_quantile is not None and len(overlap):
        strong_above = float(np.quantile(overlap, settings.strong_quantile))
    inner = graph.degree > 1
    scaled = view.share("log_betweenness", np.log1p(between * np.float32(view.size) ** 2))
    rule = np.linalg.lstsq(_clues(view, overlap, scaled)[inner], scaled[inner])[0]
    return view.memory | {
        "family": family,
        "betweenness": between,
        "rule": rule,
        "hub_above": np.array(np.quantile(graph.degree, settings.hub_quantile)),
        "bridge_above": np.array(np.quantile(between, settings.bridge_quantile)),
        "strong_above": np.array(strong_above),
    }


def apply(view: View, state: Arrays) -> Grammar:
    graph = view.graphs["given"]
    degree, between = graph.degree[: view.size], state["betweenness"]
    overlap = minhash.jaccard(sketches(view, state["family"]), graph.source, graph.target)
    if view.known is not None:
        typical = np.full(view.size, np.log1p(state["bridge_above"] * len(between) ** 2) / 2)  # for other new nodes
        estimate = np.expm1(_clues(view, overlap, view.share("log_betweenness", typical)) @ state["rule"])
        between = np.where(degree > 1, estimate / len(between) ** 2, 0).clip(0, 1).astype(np.float32)
    roles = assign_roles(degree, between, float(state["hub_above"]), float(state["bridge_above"]))
    strong = overlap > state["strong_above"]
    return Grammar(degree, between, roles, Graph(graph.size, graph.source[strong], graph.target[strong]))


def sketches(view: View, family: np.ndarray) -> np.ndarray:
    """MinHash signatures. A known node's takes in its new neighbours."""
    if view.known is None and "signatures" in view.memory:
        return view.memory["signatures"]
    own = minhash.signatures(view.graphs["given"].undirected, view.share("keys", view.features["keys"]), family)
    return np.minimum(own, view.share("signatures", own[: view.size]))


def annotated_walks(view: View, grammar: Grammar, settings: GrammarSettings, seed: int) -> pl.DataFrame:
    """Each node's walks, with the tags of eq. 4: role, strength, role, ... and the pattern."""
    adjacency, keys, starts = view.graphs["given"].undirected, view.features["keys"], np.arange(view.size)
    draws = [random_walks(adjacency, keys, starts, settings.walk_length - 1, seed, k) for k in range(settings.walks)]
    walks = np.stack(draws, axis=1).reshape(-1, settings.walk_length)
    tags = np.empty((len(walks), 2 * settings.walk_length - 1), np.uint8)
    tags[:, ::2] = grammar.roles[walks]
    grammar.strong.undirected.sort_indices()  # so that a hub's row is searched by bisection
    strong = grammar.strong.undirected[walks[:, :-1].ravel(), walks[:, 1:].ravel()]
    tags[:, 1::2] = len(ROLES) + strong.reshape(len(walks), -1)
    length = pl.lit(np.where(walks[:, 0] == walks[:, 1], 1, settings.walk_length))  # an isolated node stays put
    return pl.select(
        rows=pl.lit(pl.Series(walks.astype(np.uint32))).arr.to_list().list.head(length),
        tags=pl.lit(pl.Series(ROLES + STRENGTHS).gather(tags.ravel()).reshape(tags.shape))
        .arr.to_list()
        .list.head(2 * length - 1),
        pattern=pl.Series(PATTERNS).gather(walk_patterns(walks, grammar.roles)),
    )


def _clues(view: View, overlap: np.ndarray, log_betweenness: np.ndarray) -> np.ndarray:
    """What one hop says about betweenness: degree, the neighbours' betweenness, and how much they overlap."""
    graph = view.graphs["given"]
    shared = sum(np.bincount(end, overlap, graph.size) for end in (graph.source, graph.target))
    degree, around = np.maximum(graph.degree, 1), row_means(graph.undirected) @ log_betweenness
    return np.stack([np.ones(graph.size), np.log(degree), 1 / degree, around, shared / degree], axis=1)[: view.size]
