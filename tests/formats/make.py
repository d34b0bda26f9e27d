"""Archive what today's code stores, for `test_formats.py`. Run it once for each new format version.

python -m tests.formats.make 1
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

import nodelore
from nodelore.models.registry import METHODS
from tests import chain, samples

NEW = samples.graph(66)[0].tail(6).select("id", "text")
LINKS = pl.DataFrame({"source": NEW["id"], "target": [f"n{row:03}" for row in range(6)]})
SETTINGS = {
    "precision": "float32",
    "split.val": 0,  # so that the blend keeps every method
    "train.refit": False,
    **{f"methods.{name}.hidden": 8 for name in ("text", "directed", "gcn", "sage", "gat")},
}


def scored(out):
    scores = nodelore.load(out).score(NEW, LINKS)
    return {"probabilities": scores.probabilities.sort("id", "class"), "embeddings": scores.embeddings}


def make(folder):
    os.environ["NODELORE_HOME"] = str(folder / "home")
    (folder / "encoder").mkdir(), (folder / "causal").mkdir()
    tiny = chain.tiny_settings(samples.save_encoder(folder / "encoder"), samples.save_causal(folder / "causal"))
    nodes, edges = samples.graph(60)
    result = chain.run(nodes.drop("split"), edges, folder / "out", tiny | SETTINGS, methods=list(METHODS))
    assert result.summary["status"] == "completed", result.summary["notes"]
    for name, table in scored(folder / "out").items():
        table.write_parquet(folder / f"{name}.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "xztar", scratch)
