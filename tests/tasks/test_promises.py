"""The design's promises, on the whole chain: no leak, work done once, nothing lost, the same result."""

import polars as pl
import pytest

import nodelore
from nodelore.models.ami import LanguageModel
from nodelore.models.encoder import Encoder
from nodelore.models.frozen import text
from tests import samples
from tests.chain import CHEAP, changed, with_status

NODES, EDGES = samples.graph()
TEST = pl.col("split") == "test"
ANNOTATION = {"explain", "grammar", "embed", "semantic/candidates", "semantic/ami", "semantic", "links"}


def test_every_stage_is_computed_and_the_result_is_good(trained):
    steps = {"train/stage/selector", "train/stage/plm", "train/stage/gnn", "train/finetune", "train/blend", "evaluate"}
    assert with_status(trained, "computed") >= ANNOTATION | steps
    assert trained.summary["test"]["accuracy"] > 0.9
    assert min(row["test_accuracy"] for row in trained.summary["leaderboard"]) > 0.6


@pytest.mark.parametrize("label", [None, "cooking", "a class that only test nodes have"])
def test_test_labels_reach_only_evaluate_and_export(trained, run, label):
    result = run(changed(NODES, "label", TEST, label), EDGES)
    assert with_status(result, "computed") <= {"ingest", "split", "evaluate", "export"}
    assert result.table("probabilities").equals(trained.table("probabilities"))
    assert result.summary["model_id"] == trained.summary["model_id"]
    assert result.summary["test"] is None if label is None else result.summary["test"]["accuracy"] < 0.5


def test_a_fresh_store_without_test_labels_gives_the_same_bytes(first_run, run):
    first, second = first_run[1], run(changed(NODES, "label", TEST, None), EDGES)
    assert not with_status(second, "cached")
    assert second.summary["model_id"] == first.summary["model_id"]
    for name in ("probabilities", "embeddings", "links", "annotations/edges", "annotations/explanations"):
        assert (second.out / f"{name}.parquet").read_bytes() == (first.out / f"{name}.parquet").read_bytes()


def test_another_seed_gives_another_result(trained, run):
    first, second = (run(NODES, EDGES, {"train.seed": seed}, methods="text").predictions for seed in (0, 1))
    assert not first.equals(second)


def test_a_drawn_test_part_scores_a_model_that_never_saw_it(trained, run):
    first = run(NODES.drop("split"), EDGES, methods=CHEAP)
    tested = first.predictions["split"] == "test"
    second = run(changed(NODES.drop("split"), "label", tested, "cooking"), EDGES, methods=CHEAP)
    assert second.predictions.filter(tested).drop("label").equals(first.predictions.filter(tested).drop("label"))
    assert second.summary["model_id"] != first.summary["model_id"]  # the delivered model does learn from it


def test_a_labelled_node_is_predicted_without_its_own_label(trained, run):
    result = run(changed(NODES, "label", pl.col("id") == "n000", "sailing"), EDGES, methods=CHEAP)
    assert result.table("suspect_labels").row(0)[:3] == ("n000", "sailing", "astronomy")


def test_a_label_that_no_scoring_model_could_have_given_is_no_suspect(trained, run):
    nodes = NODES.drop("split").with_row_index("day")
    nodes = changed(changed(nodes, "label", pl.col("day") > 110, "recent"), "label", pl.col("day") == 0, "lone")
    result = run(nodes, EDGES, methods=CHEAP, time="day")
    assert len(result.predictions.filter(pl.col("label") != pl.col("predicted"))) >= 10
    assert not {"recent", "lone"} & set(result.table("suspect_labels")["label"])


def test_nothing_is_computed_twice_even_from_the_written_config(trained, run, tmp_path):
    assert not with_status(run(NODES, EDGES), "computed")
    assert not with_status(run(None, config=trained.out / "config.yaml"), "computed")


def test_a_changed_label_repeats_no_annotation(trained, run):
    result = run(changed(NODES, "label", pl.col("id") == "n000", "sailing"), EDGES, methods=CHEAP)
    assert with_status(result, "cached") >= ANNOTATION
    assert "train/text" in with_status(result, "computed")


def test_a_changed_setting_repeats_only_the_stages_that_read_it(trained, run):
    computed = with_status(run(NODES, EDGES, {"stage.gnn.hidden": 32, "explain.max_cost": 1}), "computed")
    assert "train/stage/gnn" in computed
    assert not computed & (ANNOTATION | {"train/stage/plm", "train/stage/selector", "train/text"})


def test_one_changed_text_costs_one_text(trained, run, monkeypatch):
    embedded, scored, vectors, losses = [], [], Encoder.vectors, LanguageModel.losses
    monkeypatch.setattr(
        Encoder, "vectors", lambda self, texts, limit: embedded.extend(texts) or vectors(self, texts, limit)
    )
    monkeypatch.setattr(LanguageModel, "losses", lambda self, pairs: scored.extend(pairs) or losses(self, pairs))
    result = run(changed(NODES, "text", pl.col("id") == "n007", "oven sauce note"), EDGES, command="annotate")
    assert embedded == ["oven sauce note"]
    assert len(scored) <= 12  # of 60
    assert "grammar" in with_status(result, "cached")


def test_a_changed_model_is_not_answered_from_the_cache(run, tmp_path):
    folder = samples.save_encoder(tmp_path / "encoder")
    settings = {"embed.model": str(folder)}
    run(NODES, EDGES, settings, command="annotate", preset="fast")
    (folder / "config.json").write_text((folder / "config.json").read_text().replace("1e-12", "1e-3"))
    assert "embed" in with_status(run(NODES, EDGES, settings, command="annotate", preset="fast"), "computed")


def test_a_failed_method_leaves_the_others_result_and_is_tried_again(trained, run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(text, "fit", lambda *_: 1 / 0)
        failed = run(NODES, EDGES, {"train.seed": 5}, methods=CHEAP)
    assert (failed.summary["status"], with_status(failed, "failed")) == ("failed", {"train/text"})
    assert "ZeroDivisionError" in failed.summary["notes"][-1]
    assert {row["method"] for row in failed.summary["leaderboard"]} == {"means", "directed"}
    assert pl.read_parquet(failed.out / "predictions.parquet")["predicted"].null_count() == 0
    retried = run(NODES, EDGES, {"train.seed": 5}, methods=CHEAP)
    assert {"train/text", "train/blend"} <= with_status(retried, "computed")
    assert "train/directed" in with_status(retried, "cached")


def test_a_class_that_only_the_newest_nodes_have_is_unknown_when_measured_and_learned_when_delivered(trained, run):
    newest = (pl.col("day") >= 96) & (pl.col("label") == "sailing")
    nodes = changed(NODES.drop("split").with_row_index("day"), "text", newest, "comet butter hull")
    result = run(changed(nodes, "label", newest, "a late class"), EDGES, time="day", methods=[*CHEAP, "finetune"])
    assert "a late class" not in result.predictions.filter(TEST)["predicted"]
    assert result.summary["test"]["accuracy"] <= 2 / 3
    assert any("8 test nodes have a class that no other node has" in note for note in result.summary["notes"])
    new = pl.DataFrame({"id": ["x", "y"], "text": ["comet butter hull", "oven sauce flour"]})
    assert nodelore.load(result.out).predict(new)["predicted"].to_list() == ["a late class", "cooking"]
