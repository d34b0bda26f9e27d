import json
import os
import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import polars as pl
import pytest

import nodelore
from nodelore.models.generator import Generator
from nodelore.tasks.using.prediction import Scorer
from tests import samples

NODES, EDGES = samples.graph()
MORE, _ = samples.graph(150)
NEW = MORE.tail(30).drop("split")
NEW_EDGES = pl.DataFrame({"source": NEW["id"], "target": MORE["id"][90:120]})


@pytest.fixture(scope="module")
def model(first_run):
    return nodelore.load(first_run[1].out)


@pytest.mark.parametrize("edges", [NEW_EDGES, None, pl.DataFrame({"source": NEW["id"][3:], "target": NEW["id"][:-3]})])
def test_new_nodes_linked_to_known_ones_to_nothing_or_to_each_other(model, first_run, edges):
    predictions = model.predict(NEW, edges)
    assert predictions.schema == first_run[1].predictions.schema
    assert predictions["id"].equals(NEW["id"])
    assert (predictions["predicted"] == NEW["label"]).mean() > 0.85


def test_links_alone_decide_for_a_node_without_text(model):
    nodes = pl.DataFrame({"id": ["a", "b"], "text": ["", None]})
    edges = pl.DataFrame({"source": list("aaabbb"), "target": ["n000", "n003", "n006", "n001", "n004", "n007"]})
    assert model.predict(nodes, edges)["predicted"].to_list() == ["astronomy", "cooking"]


def test_a_copy_of_a_known_node_gets_its_annotations_and_vector(model, first_run):
    renamed = EDGES.filter(pl.any_horizontal(pl.all() == "n010")).select(pl.all().replace("n010", "copy"))
    scores, result = model.score(NODES.filter(id="n010").with_columns(id=pl.lit("copy")), renamed), first_run[1]
    assert scores.annotations["degree"][0] == result.table("annotations/nodes")["degree"][10]
    assert scores.annotations["explanation"][0] == result.table("annotations/explanations")["explanation"][10]
    assert np.dot(scores.embeddings["embedding"][0], result.embeddings["embedding"][10]) > 0.9
    assert len(scores.links) == 10
    assert not set(scores.links["target"]) & {*renamed["source"], *renamed["target"]}


def test_the_embedded_model_that_explained_each_known_node_explains_new_ones(run, monkeypatch, home):
    monkeypatch.setattr(
        Generator, "answer", lambda _, prompts, limit: [('{"term": "Its meaning"}', True)] * len(prompts)
    )
    result = run(NODES, EDGES, {"explain.mode": "per_node"}, methods="explained")
    shutil.rmtree(home)
    assert set(nodelore.load(result.out).score(NEW).annotations["explanation"]) == {"term: Its meaning."}
    assert not (home / "store").exists()


def test_new_nodes_labels_are_read_by_the_training_runs_rules(run):
    result = run(NODES, EDGES, preset="fast", methods="text", positive="sailing", unlabelled="later")
    labels = ["Sailing; urgent", "cooking", "NULL", "later", "['sailing', 'art']", "[]"]
    found = nodelore.load(result.out).predict(NEW.head(6).with_columns(label=pl.Series(labels)))["label"]
    assert found.to_list() == ["sailing", "not sailing", None, None, "sailing", None]


def test_replies_are_learned_from_in_fast_and_asked_for_by_predict(run, tmp_path, first_run, monkeypatch):
    replies = MORE.select("id", reply='{"topic": "' + pl.col("text") + '"}')
    replies.write_csv(path := tmp_path / "replies.csv")
    out = run(NODES.with_columns(text=pl.col("id")), preset="fast", llm_replies=path).out
    new = NEW.with_columns(text=pl.col("id"))
    without, given = nodelore.load(out).score(new), nodelore.load(out, llm_replies=path).score(new)
    assert ["have none" in " ".join(scores.notes) for scores in (without, given)] == [True, False]
    assert without.annotations["explanation"].count() == 0
    assert given.annotations["explanation"].equals("topic: " + NEW["text"] + ".")
    assert not given.probabilities.equals(without.probabilities)
    seen, classify = [], Scorer.classify
    monkeypatch.setattr(
        Scorer, "classify", lambda own, view: seen.extend(view.features["explanation"]) or classify(own, view)
    )
    assert {nodelore.load(out).why("n004")["explanation"]} == set(seen)
    with pytest.raises(nodelore.InputError, match="Leave --llm-replies out"):
        nodelore.load(first_run[1].out, llm_replies=path)


def test_a_full_export_skips_known_ids(model):
    scores = model.score(MORE, pl.concat([EDGES, NEW_EDGES]))
    assert scores.predictions.equals(model.predict(NEW, NEW_EDGES))
    assert any("120" in note for note in scores.notes)
    nothing = model.score(NODES, EDGES)
    assert len(nothing.predictions) == len(nothing.links) == len(nothing.embeddings) == len(nothing.probabilities) == 0


def test_the_model_folder_works_alone(model, first_run, tmp_path, home):
    shutil.copytree(first_run[1].out / "model", tmp_path / "elsewhere")
    assert nodelore.load(tmp_path / "elsewhere").predict(NEW, NEW_EDGES).equals(model.predict(NEW, NEW_EDGES))
    assert not home.exists()
    assert {path.suffix for path in (tmp_path / "elsewhere").rglob("*.*")} == {".json", ".parquet", ".safetensors"}


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.json", lambda old: json.dumps(json.loads(old) | {"format_version": 2}).encode(), "Upgrade nodelore"),
        ("model.json", lambda old: old[:50], "damaged"),
        ("model.json", lambda old: old.replace(b'"keep": 4', b'"keep": 5'), "damaged"),
        ("vectors.safetensors", lambda old: old[:-1] + b"\x01", "vectors.safetensors is damaged"),
        ("classes.parquet", None, "No such file"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(first_run, tmp_path, name, damage, message):
    path = shutil.copytree(first_run[1].out / "model", tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    with pytest.raises(nodelore.InputError, match=message):
        nodelore.load(tmp_path)


def test_saving_never_replaces_an_input(model, tmp_path):
    NEW.write_csv(tmp_path / "new.csv")
    scores = model.score(tmp_path / "new.csv")
    with pytest.raises(nodelore.InputError, match="part of the input"):
        scores.save(links=tmp_path / "links.csv", predictions=tmp_path / "new.csv")
    assert [path.name for path in tmp_path.glob("*.csv")] == ["new.csv"]


def test_why_names_the_telling_words_and_real_neighbours(model):
    found = model.why("n004")
    assert found["predicted"] == found["classes"][0]["class"] == "cooking"
    assert max(found["words"], key=lambda entry: entry["weight"])["word"] in samples.TOPICS["cooking"].split()
    assert {entry["id"] for entry in found["neighbours"]} == set(nx.Graph(EDGES.rows())["n004"])
    with pytest.raises(nodelore.InputError, match='no node "nobody"'):
        model.why("nobody")


def test_to_pyg(first_run):
    data = first_run[1].to_pyg()
    assert data.validate()
    assert {(data.ids[a], data.ids[b]) for a, b in data.edge_index.T} == set(EDGES.rows())
    assert [data.classes[number] for number in data.y] == NODES["label"].to_list()
    assert data.test_mask.tolist() == (NODES["split"] == "test").to_list()


def test_saving_never_replaces_a_runs_own_output(model, first_run):
    with pytest.raises(nodelore.InputError, match="own output"):
        model.score(NEW).save(predictions=first_run[1].out / "predictions.csv")


def test_a_fresh_pandas_index_is_not_mistaken_for_known_ids(run):
    model = nodelore.load(run(NODES.drop("id").to_pandas(), preset="fast", methods="means").out)
    assert model.predict(MORE.drop("id").to_pandas())["id"].to_list() == list(map(str, range(120, 150)))
    with pytest.raises(nodelore.InputError, match="row numbers"):
        model.predict(NEW.drop("id").to_pandas())


def test_predicting_in_a_new_process_leaves_its_environment_alone(first_run):
    script = f"""
import os
from nodelore import load
before = dict(os.environ)
load({str(first_run[1].out)!r}).predict([{{"id": "x", "text": "star"}}])
assert before == dict(os.environ), set(os.environ) - set(before)
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("TORCHINDUCTOR", "KMP_"))}
    assert subprocess.run([sys.executable, "-c", script], env=clean).returncode == 0
