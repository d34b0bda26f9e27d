"""One short run on the real default models."""

import json

import polars as pl

from nodelore.storage.demo import scipy_graph
from tests import processes


def test_the_demos_graph_is_real_and_does_not_give_its_labels_away():
    nodes, edges = scipy_graph()
    assert len(nodes) > 1200
    assert nodes["label"].n_unique() == 14
    assert ("linalg.lu", "linalg.lu_factor") in edges.rows() or ("linalg.lu_factor", "linalg.lu") in edges.rows()
    assert not nodes["text"].str.contains(r"scipy\.").any()


def test_the_whole_chain_on_a_cut_of_the_demo(tmp_path):
    done = processes.nodelore(
        "demo", "--bfs", 250, "--seed", 1, "--set", "explain.terms=8", "--out", tmp_path, "--json"
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert {stage["status"] for stage in summary["stages"] if "refit" not in stage["name"]} == {"computed"}
    assert summary["test"]["accuracy"] > max(summary["test"]["majority_accuracy"], 0.8)
    assert pl.read_parquet(tmp_path / "annotations/explanations.parquet")["explanation"].count() > 10
    assert pl.read_parquet(tmp_path / "annotations/edges.parquet")["ami"].mean() > 0.2
