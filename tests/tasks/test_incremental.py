"""A second run into an output folder: what carries over, what is computed, and what the outputs then hold."""

import re
import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nodelore
from nodelore.api.options import settings_for
from nodelore.errors import InputError
from nodelore.models.ami import LanguageModel
from nodelore.models.encoder import Encoder
from nodelore.storage import upkeep
from nodelore.storage.runs import load_run
from nodelore.storage.store import Store
from nodelore.tasks.using.prediction import Scorer
from nodelore.tasks.walk.job import Job
from nodelore.tasks.walk.undertaking import new_run
from tests import chain, samples

REMOVED, EDITED, ADDED = "n007", "n010", ["n120", "n121"]
FITTED = {
    "explain": "glossary.parquet",
    "embed": "basis.safetensors",
    "semantic": "state.safetensors",
    "semantic/candidates": "index.safetensors",
}
QUICK = {"explain.enabled": False, "semantic.pairs_per_node": 0, "train.methods": chain.CHEAP}


def tonight():
    """The sample graph with a node removed, one edited into another class, two added, and its rows reversed."""
    nodes, edges = samples.graph()
    nodes = chain.changed(nodes, "text", pl.col("id") == EDITED, "mast keel anchor harbour rudder tide")
    new = {"id": ADDED, "text": ["star planet orbit comet", "flour butter oven sauce"], "label": None, "split": None}
    nodes = pl.concat([nodes.filter(pl.col("id") != REMOVED), pl.DataFrame(new, nodes.schema)])
    edges = edges.filter(pl.all_horizontal(~pl.all().is_in([REMOVED, EDITED])))
    return nodes.reverse(), pl.concat([edges, pl.DataFrame({"source": ADDED, "target": ["n000", "n001"]})])


def stored(result, stage, name):
    return Store().find(load_run(result.summary["run"]).artifacts[stage]).files[name]


def mentions(folder, node):
    tables = (path for path in folder.rglob("*.parquet") if path.parent.name != "model" and path.stem != "changed")
    texts = {path.name: pl.read_parquet(path).write_ndjson() for path in tables}
    texts |= {
        path.name: path.read_text() for path in (folder / "predictions.csv", folder / "report.html") if path.exists()
    }
    return sorted(name for name, text in texts.items() if node in text)


def test_only_changed_texts_are_computed_with_the_fitted_state_and_it_equals_applying_that_to_all(
    run, tiny, tmp_path, home, monkeypatch
):
    settings = {"semantic.exact_up_to": 100, "semantic.pairs_per_node": None}
    first = run(*samples.graph(), settings, command="annotate")
    assert (first.summary["changes"], mentions(first.out, REMOVED) != []) == (None, True)

    texts, pairs, vectors, losses = [], [], Encoder.vectors, LanguageModel.losses
    monkeypatch.setattr(Encoder, "vectors", lambda self, new, *more: texts.extend(new) or vectors(self, new, *more))
    monkeypatch.setattr(LanguageModel, "losses", lambda self, new: pairs.extend(new) or losses(self, new))
    monkeypatch.setattr("nodelore.tasks.explain.define_locally", None)
    second = run(*tonight(), settings, command="annotate")
    changed = set(tonight()[0].filter(pl.col("id").is_in([EDITED, *ADDED]))["text"])
    assert sorted(texts) == sorted(changed)
    assert 0 < len(pairs) < len(second.table("annotations/edges")) / 5
    lost = len(samples.graph()[1]) + 2 - len(tonight()[1])
    counts = {"added": 2, "removed": 1, "edited": 1, "links_added": 2, "links_removed": lost}
    assert second.summary["changes"] == {"since": first.summary["run"], **counts, "carried": True}
    assert any("2 nodes were added, 1 removed and 1 edited" in note for note in second.summary["notes"])
    for stage, name in FITTED.items():
        assert stored(first, stage, name).digest == stored(second, stage, name).digest
    before, after = (Store().load(stored(result, "grammar", "state.safetensors")) for result in (first, second))
    assert before["bridge_above"] == after["bridge_above"] != np.quantile(after["betweenness"], 0.75)
    assert mentions(second.out, REMOVED) == []
    assert chain.with_status(run(*tonight(), settings, command="annotate"), "computed") == set()

    # The same fitted state, applied to the whole new graph with no cached item or stage.
    tables = {name: second.table(name) for name in ("embeddings", "annotations/nodes", "annotations/edges")}
    shutil.rmtree(home / "store/v1/items")
    for key in set(load_run(second.summary["run"]).artifacts.values()):
        shutil.rmtree(home / "store/v1/artifacts" / key)
    whole = chain.run(None, None, tmp_path / "whole", {}, "annotate", config=second.out / "config.yaml")
    assert len(texts) == 3 + 121

    for name, table in tables.items():
        assert_frame_equal(whole.table(name), table, abs_tol=0.05 if name.startswith("annotations") else 0)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({"job.refit": True}, "you asked"), ({"job.refit_above": 0.02}, "has changed"), ({"embed.tokens": 8}, "settings")],
)
def test_the_state_is_fitted_anew_as_in_an_empty_folder(run, tiny, tmp_path, settings, reason):
    first = run(*samples.graph(), QUICK, command="annotate")
    second = run(*tonight(), QUICK | settings, command="annotate")
    assert not second.summary["changes"]["carried"]
    assert any(reason in note for note in second.summary["notes"])
    assert stored(first, "embed", "vocabulary.parquet") != stored(second, "embed", "vocabulary.parquet")
    alone = chain.run(*tonight(), tmp_path / "empty", tiny | QUICK | settings, "annotate")
    assert chain.with_status(alone, "computed") == set()


def test_small_changes_add_up_to_a_refit(run):
    carried = [
        run(samples.graph()[0].head(size), None, QUICK, command="annotate").summary["changes"]
        for size in (80, 90, 100, 110)
    ]
    assert [changes and (changes["added"], changes["carried"]) for changes in carried] == [
        *(None, (10, True)),
        *((10, False), (10, True)),
    ]


def test_a_node_keeps_its_drawn_split_as_rows_come_go_and_move(run):
    graphs = [(nodes.drop("split"), edges) for nodes, edges in (samples.graph(), tonight())]
    before, after = (run(*graph, QUICK).predictions.select("id", "split") for graph in graphs)
    both = before.join(after, on="id")
    assert len(both) == 119 and both["split"].equals(both["split_right"], check_names=False)


def test_update_scores_new_and_edited_nodes_with_the_model_that_is_there(run):
    first = run(*samples.graph(), QUICK, command="update")  # there is no model yet, so it trains one
    model, before = (first.out / "model/model.json").read_bytes(), first.predictions
    nodes, edges = tonight()
    alone = nodelore.load(first.out).predict(nodes.filter(pl.col("id").is_in(ADDED)), edges.tail(2))
    for _ in range(2):  # the second follows an update, not the training run
        second = run(nodes, edges, QUICK, command="update")
        assert second.summary["status"] == "completed"
        assert not [name for name in chain.with_status(second, "computed") if name.startswith("train")]
        assert (second.out / "model/model.json").read_bytes() == model
        assert second.summary["test"] == first.summary["test"]
        after = second.predictions
        assert after["id"].equals(nodes["id"]) and second.embeddings["id"].equals(nodes["id"])
        kept = ~pl.col("id").is_in([REMOVED, EDITED, *ADDED])
        assert after.filter(kept).sort("id").equals(before.filter(kept))
        assert dict(after.filter(~kept).select("id", "predicted").rows()) == {
            EDITED: "sailing",
            **dict(zip(ADDED, ["astronomy", "cooking"], strict=True)),
        }
        assert after.head(2)["predicted"].equals(alone["predicted"])
        assert mentions(second.out, REMOVED) == []
        assert set(second.links["source"]) == set(nodes["id"])
        assert second.links.join(edges, on=["source", "target"]).is_empty()
        assert second.links.filter(pl.col("source") == pl.col("target")).is_empty()
        upkeep.collect()

    changed = {ADDED[0]: "added", ADDED[1]: "added", EDITED: "edited", REMOVED: "removed"}
    assert dict(second.table("changed").rows()) == changed
    loaded, gone = nodelore.load(second.out), samples.graph()[0].row(7, named=True)
    assert not {*loaded.search(gone["text"], top=200)["id"]} & changed.keys()
    for neighbour in samples.graph()[1].filter(source=REMOVED)["target"]:
        assert neighbour == EDITED or REMOVED not in str(loaded.why(neighbour))
    for node, change in changed.items():
        with pytest.raises(InputError, match=f"was {change} after"):
            loaded.why(node)

    upkeep.collect(everything=True)
    with pytest.raises(InputError, match="Train it again"):
        run(nodes, edges, QUICK, command="update")
    assert (second.out / "model/model.json").read_bytes() == model


def test_update_spells_labels_as_the_model_does_and_names_a_new_class(run):
    nodes, edges = samples.graph()
    run(nodes, edges, QUICK)
    later = chain.changed(
        nodes.with_columns(pl.col("label").str.to_uppercase()), "label", pl.col("id") == "n000", "Art"
    )
    result = run(later, edges, QUICK, command="update")
    assert result.predictions["label"].to_list() == ["Art", *nodes["label"][1:]]
    assert "n000" not in result.table("suspect_labels")["id"]
    assert any('lacks the class of 1 labelled node: "Art"' in note for note in result.summary["notes"])


def test_the_report_after_update_shows_the_training_runs_scores(run):
    nodes, edges = samples.graph()

    def class_scores(result):
        return re.search('<section id="classes">.*?</section>', (result.out / "report.html").read_text(), re.S)[0]

    before = class_scores(run(nodes, edges, QUICK))
    assert class_scores(run(nodes.head(100), edges, QUICK, command="update")) == before


def test_a_scheduled_job_keeps_its_last_good_output_when_a_method_fails(run, monkeypatch):
    settings = QUICK | {"job.cron": "0 3 * * *"}
    good = (run(*samples.graph(), settings).out / "summary.json").read_bytes()
    monkeypatch.setattr("nodelore.models.frozen.text.fit", None)
    failed = run(*tonight(), settings)
    assert (failed.summary["status"], chain.with_status(failed, "failed")) == ("failed", {"train/text"})
    assert (failed.out / "summary.json").read_bytes() == good


def test_update_when_every_text_has_changed_reads_todays_replies(run, tmp_path, monkeypatch):
    nodes, edges = samples.graph()
    nodes.select("id", reply='{"star": "a ' + pl.col("label") + '"}').write_parquet(tmp_path / "replies.parquet")
    options = {"settings": QUICK | {"train.methods": ["explained"]}, "llm_replies": tmp_path / "replies.parquet"}
    run(nodes, edges, **options)
    seen, classify = [], Scorer.classify
    monkeypatch.setattr(
        Scorer, "classify", lambda self, view: seen.extend(view.features["explanation"]) or classify(self, view)
    )
    result = run(nodes.with_columns(pl.col("text") + " star"), edges, command="update", **options)
    assert result.summary["status"] == "completed"
    assert all(seen) and seen == result.table("annotations/explanations")["explanation"].to_list()


def test_update_never_puts_an_older_model_back(run, tiny, tmp_path):
    run(*samples.graph(), QUICK)
    job = Job(new_run("update", settings_for(*tonight(), {"settings": tiny | QUICK}), tmp_path / "out"))
    for stage in job.remaining():
        job.settle(stage)
    newer = (run(*tonight(), QUICK).out / "model/model.json").read_bytes()
    assert "meanwhile" in job.finish()["notes"][-1]
    upkeep.collect()
    assert (tmp_path / "out/model/model.json").read_bytes() == newer
    assert run(*samples.graph(), QUICK, command="update").summary["status"] == "completed"


def test_state_carries_over_a_stage_that_a_time_limit_drops(run):
    settings = {"explain.enabled": False, "time_limit": 0.001}
    assert "semantic/ami" in chain.with_status(run(*samples.graph(), settings, command="annotate"), "skipped")
    assert run(*tonight(), settings, command="annotate").summary["changes"]["carried"]
