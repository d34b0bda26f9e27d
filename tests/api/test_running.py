import json
import subprocess

import polars as pl
import pytest

import nodelore
from nodelore.api.options import settings_for
from nodelore.storage.runs import Run, load_run
from nodelore.storage.turns import its_turn
from tests import chain, samples
from tests.processes import NODELORE, job_files


def test_a_command_waits_for_the_run_that_is_writing_its_folder_and_resume_refuses(trained, tiny, tmp_path):
    out = tmp_path / "out"
    (failed := Run("run", load_run(trained.summary["run"]).settings, str(out), status="failed")).save()
    with its_turn(Run("run", {}, str(tmp_path / "other/../out")), print):
        command = [*NODELORE, "run", *job_files(tmp_path, tiny), "--out", str(out), "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert any("This one waits" in line for line in process.stderr)
        with pytest.raises(nodelore.InputError, match="still going on"):
            nodelore.resume(failed.id)
        assert not out.exists()
    assert json.loads(process.communicate()[0]) == json.loads((out / "summary.json").read_text())


def test_update_remembers_the_files_and_columns_of_the_last_run(run, tmp_path):
    nodes = samples.graph()[0].rename({"text": "a", "label": "category"}).with_columns(text=pl.lit("other"))
    nodes.head(-1).write_csv(path := tmp_path / "nodes.csv")
    first = run(path, preset="fast", text="a", methods=chain.CHEAP)
    nodes.with_columns(label=pl.col("id").str.tail(1)).write_csv(path)
    updated = nodelore.update(out=first.out, progress=False)
    assert updated.table("changed").rows() == [(nodes["id"][-1], "added")]
    assert updated.predictions["label"].equals(nodes["category"])


def test_update_implies_neither_an_endpoint_nor_that_the_links_have_gone():
    settings = {"preset": "fast", "data": {"nodes": "/n.csv", "edges": "/e.csv", "id": "key"}, "time_limit": 9}
    last = Run("run", settings | {"explain": {"url": "http://127.0.0.1:1/v1", "model": "m"}}, None)
    same, without = {"llm_url": "http://127.0.0.1:1/v1"}, {"settings": {"explain.url": None, "data.edges": None}}
    kept = settings_for("new.csv", "links.csv", same, last)
    assert (kept.preset, kept.data.id, kept.explain.model, kept.time_limit) == ("fast", "key", "m", None)
    with pytest.raises(nodelore.InputError, match="Give that --llm-url again"):
        settings_for(None, None, {}, last)
    with pytest.raises(nodelore.InputError, match="Give the links too"):
        settings_for("new.csv", None, same, last)
    bare = settings_for("new.csv", None, without, last)
    assert (bare.data.edges, bare.explain.url, bare.explain.model) == (None, None, None)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nodelore.run("nodes.csv", lable="topic"), "Did you mean label"),
        (lambda: nodelore.run("nodes.csv", settings="embed.tokens=64"), "takes a dictionary"),
        (lambda: nodelore.compare("nodes.csv", settings="embed.tokens=64"), "takes a dictionary"),
        (lambda: nodelore.compare("nodes.csv", vary="embed.tokens=32,64"), "takes a list"),
        (lambda: nodelore.compare("nodes.csv", vary={"embed.tokens": 64}), "takes a list"),
        (lambda: nodelore.load("nowhere"), "holds no model"),
        (lambda: nodelore.load("out", preset="fast"), "belongs to a run"),
    ],
)
def test_a_mistaken_call_is_explained(mistake, message):
    with pytest.raises(nodelore.InputError, match=message):
        mistake()


def test_a_plan_says_which_columns_it_uses(tiny):
    notes = nodelore.plan(*samples.graph(), settings=tiny)["notes"]
    assert any(": using " in note for note in notes)
