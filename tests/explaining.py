"""Running the `explain` stage by itself."""

import polars as pl

from nodelore.configs.compute import Compute
from nodelore.configs.explain import ExplainSettings
from nodelore.storage.store import Artifact, Store
from nodelore.tasks import explain
from nodelore.tasks.stage import Work


def run_stage(texts, usage=None, **settings):
    """The stage's output for nodes n0, n1, ... in the default store."""
    store = Store()
    tables = {
        "nodes.parquet": pl.DataFrame({"id": [f"n{row}" for row in range(len(texts))]}),
        "texts.parquet": pl.DataFrame({"text": texts}),
    }
    files = store.save(Artifact("input", "ingest"), tables).files
    refs = {"nodes": files["nodes.parquet"], "texts": files["texts.parquet"]}
    declared = explain.stage(ExplainSettings(**settings), Compute(), {})
    output = explain.run(Work(store, "key", refs, usage={} if usage is None else usage), **declared.settings)
    store.save(Artifact("output", "explain"), output.files)  # checks the schemas
    return output


def column(output, name):
    return output.files["explanations.parquet"][name].to_list()
