"""The `subgraph` stage: a breadth-first cut of the graph."""

from nodelore.graph.randomness import node_keys
from nodelore.graph.traversal import bfs_rows
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import as_graph, edge_table


def run(work: Work, count: int, seed: int) -> Output:
    nodes = work["nodes"]
    graph = as_graph(work["edges"], len(nodes))
    rows = bfs_rows(graph, node_keys(nodes["id"]), count, seed)
    cut = graph.among(rows)
    edges = edge_table(cut.source, cut.target)
    files = {f"{name}.parquet": work[name][rows] for name in ("nodes", "texts", "labels")}
    facts = {
        "nodes": len(rows),
        "edges": len(edges),
        "labelled": files["labels.parquet"]["label"].count(),
    }
    note = f"--bfs kept {len(rows):,} of {len(nodes):,} nodes, and the {len(edges):,} links among them."
    return Output(files | {"edges.parquet": edges}, facts, [note])
