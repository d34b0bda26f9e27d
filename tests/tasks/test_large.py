"""The paths that large graphs take, forced on a small one."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nodelore
from tests import samples

SWITCHES = {
    "storage.store.MAPPED_ABOVE": 0,
    "storage.checkpoints.QUICK_SECONDS": 0,
    "tasks.views.WIDENED_UP_TO": 0,
    "graph.products.LARGE": 0,
    "tasks.export.NODES": 50,
    "tasks.export.ROWS": 50,
    "tasks.candidates.SHARD": 50,
    "tasks.links.CHUNK": 50,
    "graph.links.search.SHARD": 50,
    "models.plm.selector.SHARD": 50,
    "models.plm.tuning.SHARD": 50,
}


def test_shards_mapped_files_and_half_precision_change_no_result(first_run, run, monkeypatch, home):
    for name, value in SWITCHES.items():
        monkeypatch.setattr(f"nodelore.{name}", value)
    result, usual = run(*samples.graph()), first_run[1].out
    assert result.summary["status"] == "completed"
    for name in ("annotations/edges", "annotations/walks", "annotations/nodes", "predictions"):
        assert_frame_equal(result.table(name), pl.read_parquet(usual / f"{name}.parquet"), abs_tol=0.02)
    ours, theirs = (pl.read_parquet(out / "embeddings.parquet") for out in (result.out, usual))
    assert ours.schema == theirs.schema
    np.testing.assert_allclose(ours["embedding"].to_list(), theirs["embedding"].to_list(), atol=0.01)
    assert not list((home / "store/v1/checkpoints").rglob("*.safetensors"))


def test_approximations_are_recorded_and_still_learn(trained, run):
    settings = {"semantic.exact_up_to": 100, "grammar.pivots": 25, "stage.gnn.whole_up_to": 100}
    result = run(*samples.graph(), settings, methods="stage")
    used = result.summary["approximations"]
    assert "25 pivots" in used["grammar"] and "recall@10" in used["semantic/candidates"]
    assert "sampled" in used["train/stage/gnn"]
    assert not {"grammar", "semantic/candidates", "train/stage/gnn"} & set(trained.summary["approximations"])
    assert result.summary["test"]["accuracy"] > 0.85


def test_plan_estimates_memory_and_disk_for_what_is_left_to_do(trained, tiny):
    done, small, large = (nodelore.plan(*samples.graph(size), settings=tiny) for size in (120, 200, 2000))
    assert (done["memory_bytes"], done["disk_bytes"]) == (0, 0)
    assert 2**29 < small["memory_bytes"] < large["memory_bytes"]
    assert large["disk_bytes"] == pytest.approx(10 * small["disk_bytes"], rel=0.5)


@pytest.mark.parametrize("blank", [40, 200])
def test_blank_texts_stay_out_of_the_index(run, blank):
    nodes, edges = samples.graph(200)
    nodes = nodes.with_columns(text=pl.when(pl.int_range(200) > blank - 2).then("text").otherwise(pl.lit("")))
    result = run(nodes, edges, {"semantic.exact_up_to": 100}, command="annotate", preset="fast")
    near = result.table("annotations/edges").filter(kind="semantic")
    assert not {*near["source"], *near["target"]} & {*nodes["id"].head(blank - 1)}
    if blank < 100:
        assert float(result.summary["approximations"]["semantic/candidates"].split()[-4]) >= 0.96
