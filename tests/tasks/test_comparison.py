import importlib
import runpy
import sys

import numpy as np
import polars as pl
import pytest

import nodelore
from nodelore.api import running
from nodelore.configs.loader import STUDIES
from nodelore.models.lookup import source_hash
from nodelore.tasks.walk.comparison import Comparison
from tests import samples
from tests.chain import with_status
from tests.manual import OWN_METHOD

NODES, EDGES = samples.graph()


def test_rows_share_a_protocol_and_differences_are_paired(trained, run):
    settings = {"compare.seeds": 3, "compare.variants": {"all": {}, "no roles": {"train.roles": False}}}
    result = run(NODES.drop("split"), EDGES, settings, command="compare", methods="explained,directed@fast", shots=1)
    summary = result.summary
    assert (summary["task"], summary["metric"], summary["status"]) == ("classify", "accuracy", "completed")
    assert summary["protocol"]["split"] == {"train": 3, "val": 3, "test": 114}
    first, _, third, _ = summary["results"]
    assert (third["method"], third["seeds"], third["explanations"], first["explanations"]) == (
        "directed@fast",
        "3/3",
        "none",
        "glossary",
    )
    assert (third["mean"], third["std"]) == pytest.approx((np.mean(third["values"]), np.std(third["values"], ddof=1)))
    gaps = np.subtract(third["values"], first["values"])
    assert (third["difference"], third["difference_std"]) == pytest.approx((gaps.mean(), gaps.std(ddof=1)))
    assert len(set(third["values"])) > 1
    assert third["peak_mb"] > 50
    assert pl.read_parquet(result.out / "results.parquet")["mean"][2] == third["mean"]
    assert summary["protocol"]["data_hash"] in (result.out / "results.md").read_text(encoding="utf-8")
    assert (result.out / "results.png").read_bytes().startswith(b"\x89PNG")


def test_a_compared_method_scores_what_it_scores_in_a_run(trained, run):
    (row,) = run(NODES, EDGES, {"compare.seeds": 1}, command="compare", methods="stage").summary["results"]
    assert row["values"] == [
        entry["test_accuracy"] for entry in trained.summary["leaderboard"] if entry["method"] == "stage"
    ]
    assert 1 < row["walk_nodes"] < 17
    assert row["tokens"] <= 32 < row["raw_tokens"]


def test_a_named_setting_holds_under_a_rows_own_preset_even_at_its_default(trained, tiny, monkeypatch):
    seen = []
    monkeypatch.setattr(running, "_execute", lambda record, _: seen.append(Comparison(record)) or record)
    nodelore.compare(NODES, EDGES, methods="stage@paper-stage", settings=tiny | {"embed.tokens": 256})
    settings = seen[0].rows[0].jobs[0].settings
    assert (settings.embed.tokens, settings.stage.plm.label_smoothing) == (256, 0.3)


@pytest.mark.parametrize("change", [{"split.shots": 2}, {"data": {"coarse": True}}, {"train.seed": 2}])
def test_a_variant_cannot_change_the_protocol(run, change):
    with pytest.raises(nodelore.InputError, match="one protocol"):
        run(NODES, EDGES, {"compare.variants": {"odd": change}}, command="compare")


@pytest.mark.parametrize("study", sorted(STUDIES.iterdir()), ids=lambda path: path.stem)
def test_each_study_runs(trained, run, study, tmp_path):
    short, graph = {f"{step}.epochs": 0.01 for step in ("stage.plm", "finetune", "g2rammar.classifier")}, (NODES, EDGES)
    if "odin" in study.stem:  # its variants need a backbone of full depth
        name, depth = ("light_odin", 6) if "light" in study.stem else ("odin", 12)
        short = {f"{name}.encoder.model": str(samples.save_encoder(tmp_path / "deep", depth)), "compare.task": "link"}
        short, graph = short | {f"{name}.encoder.epochs": 0.01, f"{name}.tune.epochs": 0}, samples.graph(30)
    summary = run(*graph, short | {"compare.seeds": 1}, command="compare", config=study).summary
    assert summary["status"] == "completed"
    assert all(len(row["values"]) == 1 for row in summary["results"])


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A researcher's module in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(OWN_METHOD)
    yield tmp_path / "mine.py"
    sys.modules.pop("mine", None)


def test_an_own_method_is_trained_and_an_edit_is_never_cached(trained, run, own):
    first = run(NODES, EDGES, methods="mine:Neighbours")
    assert first.summary["leaderboard"][0]["method"] == "mine:Neighbours"
    assert first.summary["test"]["accuracy"] > 0.8
    assert "train/mine.Neighbours" in with_status(run(NODES, EDGES, methods="mine:Neighbours"), "cached")
    own.write_text(own.read_text() + "\nif False:\n    import helper\n")
    assert "train/mine.Neighbours" in with_status(run(NODES, EDGES, methods="mine:Neighbours"), "computed")
    hashes = set()
    for content in ("A = 1", "A = 2"):
        (own.parent / "helper.py").write_text(content)
        importlib.invalidate_caches()
        hashes.add(source_hash("mine:Neighbours"))
    assert len(hashes) == 2


def test_a_saved_model_imports_outside_code_only_when_it_is_named(trained, run, own):
    out = run(NODES, EDGES, methods="mine:Neighbours").out
    del sys.modules["mine"]
    with pytest.raises(nodelore.InputError, match="outside method 'mine:Neighbours'"):
        nodelore.load(out)
    assert "mine" not in sys.modules
    new = pl.DataFrame({"id": ["x"], "text": ["mast keel anchor tide"]})
    assert nodelore.load(out, methods="mine:Neighbours").predict(new)["predicted"][0] == "sailing"


def test_the_contract_check_passes_a_sound_method_and_names_each_fault(own):
    Neighbours = runpy.run_path(own)["Neighbours"]

    class Unshared(Neighbours):
        def smooth(self, view):
            return view.graphs["given"].undirected @ view.features["vectors"]

    class Unseeded(Neighbours):
        def fit(self, view, labels, context):
            return {"means": np.random.default_rng().random((labels.classes, 16))}

    class Unsaved(Neighbours):
        def fit(self, view, labels, context):
            return {"model": object()}

    class Scores(Neighbours):
        def apply(self, view, weights, context):
            return {"probabilities": np.ones((view.size, 3))}

    nodelore.check_method(Neighbours)
    for method, message in {
        Unshared: "view.share",
        Unseeded: "one seed",
        Unsaved: "NumPy arrays",
        Scores: "sum to 1",
    }.items():
        with pytest.raises(nodelore.StageError, match=message):
            nodelore.check_method(method)
