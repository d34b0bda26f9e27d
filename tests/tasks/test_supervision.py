"""Any amount of supervision, and any shape of graph."""

import numpy as np
import polars as pl
import pytest

import nodelore
from tests import samples
from tests.chain import CHEAP, changed, with_status

NODES, EDGES = samples.graph()
PLAIN = NODES.drop("split")


def test_without_labels_vectors_links_and_annotations_still_come_out(trained, run):
    result = run(NODES.select("id", "text"), EDGES)
    assert (result.summary["status"], result.summary["test"], result.summary["leaderboard"]) == ("completed", None, [])
    assert result.predictions["predicted"].null_count() == len(result.embeddings) == len(NODES)
    scores = nodelore.load(result.out).score(pl.DataFrame({"id": ["new"], "text": ["star orbit"]}))
    assert (scores.predictions["predicted"].to_list(), len(scores.links)) == ([None], 10)


def test_class_names_alone_classify(trained, run):
    names = {words: topic for topic, words in samples.TOPICS.items()}  # the tiny encoder knows no synonyms
    result = run(NODES.select("id", "text"), EDGES, classes=list(names))
    assert (result.predictions["predicted"].replace(names) == NODES["label"]).mean() > 0.8
    assert [row["method"] for row in result.summary["leaderboard"]] == ["means"]


def test_without_edges_semantic_ones_stand_in(trained, run):
    result = run(NODES)
    assert result.summary["status"] == "completed"
    assert result.summary["test"]["accuracy"] > 0.8
    assert result.table("annotations/edges")["kind"].unique().to_list() == ["semantic"]


def test_one_shot(trained, run):
    summary = run(PLAIN, EDGES, shots=1).summary
    assert (summary["status"], summary["split"]) == ("completed", {"train": 3, "val": 3, "test": 114})
    assert summary["test"]["accuracy"] > 0.6


def test_links_that_join_unlike_classes_do_no_harm(trained, run):
    random = np.random.default_rng(0).permutation(NODES["id"].to_list() * 6)
    result = run(NODES, pl.DataFrame({"source": NODES["id"].to_list() * 6, "target": random}), preset="fast")
    assert result.summary["test"]["accuracy"] > 0.9


def test_empty_texts_isolated_nodes_and_a_lone_example(run):
    nodes = changed(changed(PLAIN.head(14), "text", pl.col("id") > "n011", ""), "label", pl.col("id") == "n000", "lone")
    result = run(nodes, EDGES.filter(pl.col("source") < "n009", pl.col("target") < "n013"))
    assert result.summary["status"] == "completed"
    assert result.predictions["confidence"].is_between(0.25, 1).all()
    assert "lone" in result.table("probabilities")["class"]


def test_a_note_says_when_unlabelled_nodes_have_fewer_links(trained, run):
    extra = PLAIN.head(30).with_columns(
        id="x" + pl.col("id"), text=pl.col("text") + " new", label=pl.lit(None, pl.String)
    )
    summary = run(pl.concat([PLAIN, extra]), EDGES, preset="fast", methods="means").summary
    assert any("markedly fewer links" in note for note in summary["notes"])
    assert sum(band["nodes"] for band in summary["test"]["by_degree"]) == summary["test"]["nodes"]
    assert not any("markedly" in note for note in trained.summary["notes"])


def test_a_class_that_is_never_found_is_named(trained, run):
    hidden = NODES.with_columns(label=pl.when(pl.col("split") == "test").then(pl.lit("cooking")).otherwise("label"))
    swapped = hidden.filter((pl.col("split") != "test") | (NODES["label"] == "sailing"))
    assert any('predicted right: "cooking"' in note for note in run(swapped, preset="fast").summary["notes"])
    assert not any("predicted right" in note for note in trained.summary["notes"])


def test_a_bfs_cut_keeps_the_inputs_order_and_links(trained, run):
    result = run(NODES, EDGES, bfs=50, preset="fast", methods=CHEAP)
    ids = result.predictions["id"].to_list()
    assert (len(ids), ids) == (50, sorted(ids))
    kept = set(result.table("annotations/edges").filter(kind="given").select("source", "target").rows())
    assert kept == {edge for edge in EDGES.rows() if set(edge) <= set(ids)}


def test_a_limit_below_the_cheapest_chain_is_overrun_with_a_note(run):
    result = run(NODES, EDGES, time_limit=0.01)
    assert [row["method"] for row in result.summary["leaderboard"]] == ["directed"]
    assert {"explain", "semantic/ami", "train/stage/plm"} <= with_status(result, "skipped")
    assert "dropped explain, semantic/ami, text" in result.summary["notes"][-2]
    assert "over its limit" in result.summary["notes"][-1]


def test_a_time_limit_drops_the_costly_steps_first_and_never_cached_ones(trained, run, tiny):
    assert run(NODES, EDGES, time_limit=0.01).summary["model_id"] == trained.summary["model_id"]
    settings = tiny | {"train.seed": 1, "stage.plm.tokens_per_node": None, "stage.plm.epochs": 1e6}
    assert nodelore.plan(NODES, EDGES, settings=settings, time_limit="5m")["dropped"] == ["stage"]


@pytest.mark.parametrize("change", [{}, {"stage.gnn.hidden": 8}])
def test_the_plan_foretells_what_is_computed(trained, run, tiny, change):
    plan = nodelore.plan(NODES, EDGES, settings=tiny | change)
    foretold = {stage["name"] for stage in plan["stages"] if stage["status"] == "to do"}
    assert with_status(run(NODES, EDGES, change), "computed") <= foretold
    assert "train/stage/plm" not in foretold
    assert bool(foretold) == bool(plan["seconds"]) == bool(change)


def test_class_names_alone_need_a_method_that_takes_them(run):
    with pytest.raises(nodelore.InputError, match="must include `means`"):
        run(NODES.select("id", "text"), classes="a,b", methods="text")


def test_a_graph_of_one_node(run):
    assert run(NODES.head(1).select("id", "text")).table("annotations/nodes")["hybrid_score"].to_list() == [0]
