"""The `holdout` stage: the graph without the links that validate and test, which later stages never see."""

import numpy as np

from nodelore.errors import InputError
from nodelore.graph.randomness import node_keys, uniform
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import as_graph, edge_table

FEWEST = 2  # test links; with one, there is no other candidate


def run(work: Work, share: float, seed: int) -> Output:
    keys = node_keys(work["nodes"]["id"])
    graph = as_graph(work["edges"], len(keys))
    source, target = graph.source, graph.target
    draw = uniform(keys[source] + keys[target], seed, "holdout")  # the same in both directions
    mutual = np.isin(target * graph.size + source, source * graph.size + target)
    once = ~mutual | (keys[source] < keys[target])
    parts = {
        "edges": draw >= share,
        "val_links": once & (draw >= share / 2) & (draw < share),
        "test_links": once & (draw < share / 2),
    }
    facts = dict(zip(("train", "val", "test"), (int(part.sum()) for part in parts.values()), strict=True))
    if facts["test"] < FEWEST or not facts["train"]:
        raise InputError(
            f"Of {len(source):,} links, {facts['test']} would be tested and {facts['train']} trained on, which is too "
            "few for --task link. Give a larger table of links, or change compare.held_out."
        )
    files = {f"{name}.parquet": edge_table(source[part], target[part]) for name, part in parts.items()}
    return Output(files | {f"{name}.parquet": work.refs[name] for name in ("nodes", "texts", "labels")}, facts)
