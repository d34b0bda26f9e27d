"""The `semantic` stage: semantic edges, INFORM and INDEP, and hybrid scores (G²rammar §4.4, eq. 7 and 8)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nodelore.graph import minhash
from nodelore.graph.adjacency import Graph
from nodelore.graph.roles import ROLES
from nodelore.models.contract import Arrays, View
from nodelore.tasks import grammar as structural
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import as_graph, edge_table, load_view

TINY = 1e-9
COSINE = (1.0, 0.0)  # the line from cosine to score, without AMI


@dataclass(frozen=True)
class Semantics:
    relations: pl.DataFrame
    inform: Graph  # the INFORM edges from each node to its kept neighbours
    cohesive: Graph  # the edges whose hybrid score is above the median
    hybrid: np.ndarray
    roles: np.ndarray  # the `roles` feature of a View


def run(work: Work, keep: int, alpha: float) -> Output:
    grammar = work["grammar"]
    view, pairs = replace(load_view(work), memory=grammar), work["pairs"]
    pairs = pairs.hstack(work["ami"]) if "ami" in work else pairs
    state = work.get("carried/state.safetensors")
    if not state or ("ami" in work and np.array_equal(state["line"], COSINE)):  # thresholds of cosines do not suit AMI
        state = fit(view, pairs, keep, alpha, grammar)
    found = apply(view, pairs, state, structural.apply(view, grammar), grammar)
    files = {
        "relations.parquet": found.relations,
        "inform.parquet": edge_table(found.inform.source, found.inform.target),
        "cohesive.parquet": edge_table(found.cohesive.source, found.cohesive.target),
        "hybrid.parquet": pl.DataFrame({"hybrid_score": found.hybrid}),
        "roles.safetensors": {"values": found.roles},
        "state.safetensors": state,
    }
    return Output(files)


def fit(view: View, pairs: pl.DataFrame, keep: int, alpha: float, structure: Arrays) -> Arrays:
    """The line from cosine to AMI (without AMI, the cosine stands in), the medians, and the equations' maxima."""
    line = np.array(COSINE)
    if "ami" in pairs and pairs["ami"].count():
        sample = pairs.filter("sampled") if pairs["sampled"].sum() > 2 else pairs.drop_nulls("ami")
        cosine, ami = sample["cosine"].to_numpy(), sample["ami"].to_numpy()
        slope = max(np.mean((cosine - cosine.mean()) * ami) / (cosine.var() + TINY), 1e-3)  # nearer never ranks lower
        line = np.array([slope, ami.mean() - slope * cosine.mean()])
    state = {"line": line, "keep": np.array(keep), "alpha": np.array(alpha)}
    edges = _retain(pairs, state)
    scores = edges["score"].to_numpy()
    top = scores.max(initial=TINY)
    return state | {
        "median": _median(scores),
        "hybrid_median": _median(_hybrid(_jaccard(view, edges, structure), scores / top, alpha)),
        "top_ami": np.array(top),
        "top_sum": np.array(_totals(edges, view.size).max(initial=TINY)),
        "top_degree": np.array(view.graphs["given"].degree.max(initial=1)),
    }


def apply(view: View, pairs: pl.DataFrame, state: Arrays, grammar: structural.Grammar, structure: Arrays) -> Semantics:
    """`structure` is the grammar's state, and the view's memory."""
    edges, alpha = _retain(pairs, state), float(state["alpha"])
    source, target, scores = (edges[name].to_numpy() for name in ("source", "target", "score"))
    jaccard = _jaccard(view, edges, structure)
    informs = scores > state["median"]
    relations = edge_table(
        source,
        target,
        kind=_named(edges["given"].to_numpy(), "semantic", "given"),
        jaccard=jaccard,
        strength=_named(jaccard > structure["strong_above"], *structural.STRENGTHS),
        ami=edges["ami"],
        relation=_named(informs, "INDEP", "INFORM"),
        hybrid_score=_hybrid(jaccard, scores / state["top_ami"], alpha),
    )
    hybrid = _hybrid(grammar.degree / state["top_degree"], _totals(edges, view.size) / state["top_sum"], alpha)
    strong_share = grammar.strong.degree[: view.size] / np.maximum(grammar.degree, 1)
    roles = np.column_stack([np.eye(len(ROLES))[grammar.roles], np.log1p(grammar.degree), strong_share, hybrid])
    chosen = edges["kept"].to_numpy() & informs, relations["hybrid_score"].to_numpy() > state["hybrid_median"]
    inform, cohesive = (as_graph(edges.filter(mask), view.graphs["given"].size) for mask in chosen)
    return Semantics(relations, inform, cohesive, hybrid, roles.astype(np.float32))


def _retain(pairs: pl.DataFrame, state: Arrays) -> pl.DataFrame:
    """Given edges, and each node's best candidates by AMI or its estimate (`kept`)."""
    slope, offset = state["line"].tolist()
    ami = pl.col("ami") if "ami" in pairs else pl.lit(None, pl.Float32)
    rank = pl.when("near").then("score").rank("ordinal", descending=True).over("source")
    scored = pairs.with_columns(ami=ami, score=pl.coalesce(ami, pl.col("cosine") * slope + offset))
    return scored.with_columns(kept=(rank <= int(state["keep"])).fill_null(False)).filter(
        pl.col("given") | pl.col("kept")
    )


def _jaccard(view: View, edges: pl.DataFrame, structure: Arrays) -> np.ndarray:
    sketches = structural.sketches(view, structure["family"])
    return minhash.jaccard(sketches, edges["source"].to_numpy(), edges["target"].to_numpy())


def _median(values: np.ndarray) -> np.ndarray:
    return np.array(np.median(values) if len(values) else 0.0)


def _totals(edges: pl.DataFrame, size: int) -> np.ndarray:
    kept = edges.filter("kept")
    return np.bincount(kept["source"].to_numpy(), kept["score"].to_numpy().clip(0), size).astype(float)


def _hybrid(structure: np.ndarray, meaning: np.ndarray, alpha: float) -> np.ndarray:
    return (alpha * structure.clip(0, 1) + (1 - alpha) * meaning.clip(0, 1)).astype(np.float32)


def _named(flags: np.ndarray, no: str, yes: str) -> pl.Series:
    return pl.Series([no, yes]).gather(flags.astype(np.uint8))
