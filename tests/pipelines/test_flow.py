"""Whole processes: the Prefect flow, its server, and what is left when they are stopped."""

import asyncio
import json
import logging
import os
import random
import signal
import subprocess
import sys
import urllib.error
import urllib.request

import networkx as nx
import numpy as np
import polars as pl
import psutil
import pytest
import torch

import nodelore
from nodelore.pipelines.launch import prefect_server
from nodelore.pipelines.markdown import as_text
from nodelore.storage.runs import list_runs
from tests import processes, samples
from tests.manual import OWN_METHOD
from tests.processes import NODELORE, hear_interrupts, job_files, prefect_rows, task_states


def test_a_run_is_a_flow_whose_cache_hits_show_as_cached(trained, tiny, tmp_path, home):
    arguments = ["run", *job_files(tmp_path, tiny), "--set", "stage.gnn.hidden=8", "--out", tmp_path / "out", "--json"]
    done = processes.nodelore(*arguments)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary) == (0, json.loads((tmp_path / "out/summary.json").read_text()))
    assert done.stderr.index("nodes.csv: using ") < done.stderr.index("ingest")
    names = {"computed": "Completed", "cached": "Cached", "skipped": "Skipped"}
    states = task_states(home, summary["run"])
    assert states == {stage["name"]: names[stage["status"]] for stage in summary["stages"]}
    assert (states["train/stage/plm"], states["train/stage/gnn"]) == ("Cached", "Completed")
    assert prefect_rows(home, "select state_name from flow_run") == [("Completed",)]
    artifacts = dict(prefect_rows(home, "select type, data from artifact"))
    assert "Test accuracy" in artifacts["markdown"]
    assert float(artifacts["progress"]) == 100
    assert any("train/stage/gnn was computed" in line for (line,) in prefect_rows(home, "select message from log"))
    assert not list(home.glob("flows/*/*"))

    script = "import sys, nodelore.cli as c; c.main(sys.argv[1:]); sys.exit({'torch', 'prefect'} & {*sys.modules} or 0)"
    for command in (arguments, ["plan", *arguments[1:]], ["runs"], ["--help"]):
        light = subprocess.run([sys.executable, "-c", script, *map(str, command)], capture_output=True, text=True)
        assert light.returncode == 0, light.stderr
    assert len(prefect_rows(home, "select id from flow_run")) == 1


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_stopped_run_leaves_no_process_and_resumes_to_the_undisturbed_result(first_run, tiny, tmp_path, stop, status):
    settings = tiny | {"threads": None}  # as many as this process has, where the undisturbed run took place
    command = [*NODELORE, "run", *job_files(tmp_path, settings), "--out", str(tmp_path / "out")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts) as process:
        assert any(line.startswith("train/text") for line in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(stop)
        said = process.stderr.read()
    _, alive = psutil.wait_procs(children, timeout=1)
    assert (process.returncode, len(children)) == (status, 2)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    (run,) = list_runs()
    assert run.status == "interrupted"
    assert stop == signal.SIGKILL or f"nodelore resume {run.id}" in said
    assert not (tmp_path / "out").exists()
    assert prefect_rows(tmp_path / "home", "select state_name from flow_run") == [("Cancelled",)]
    assert not {"Pending", "Running"} & {*task_states(tmp_path / "home", run.id).values()}

    (tmp_path / "nodes.csv").unlink()  # a run keeps to the input that it started with
    resumed = nodelore.resume(progress=False)
    assert resumed.summary["run"] == run.id
    assert {"name": "semantic/ami", "status": "cached", "seconds": 0} in resumed.summary["stages"]
    assert resumed.table("probabilities").equals(pl.read_parquet(first_run[1].out / "probabilities.parquet"))


def test_a_failed_method_exits_1_with_the_others_result_and_resume_retries_it(trained, tiny, tmp_path, home):
    (tmp_path / "mine.py").write_text(OWN_METHOD.replace("smooth = self.smooth(view)", "smooth = 1 / 0"))
    arguments = [*job_files(tmp_path, tiny), "--methods", "means,mine:Neighbours", "--out", "out"]
    failed = processes.nodelore("run", *arguments, cwd=tmp_path)
    run = list_runs()[-1]
    assert (failed.returncode, run.status) == (1, "failed")
    assert "ZeroDivisionError" in failed.stderr
    assert f"nodelore resume {run.id}" in failed.stderr
    assert (tmp_path / "out/predictions.csv").exists()
    assert task_states(home, run.id)["train/mine.Neighbours"] == "Failed"

    (tmp_path / "mine.py").write_text(OWN_METHOD)
    summary = json.loads(processes.nodelore("resume", "--json", cwd=home).stdout)
    assert (summary["status"], len(summary["leaderboard"])) == ("completed", 2)


def test_the_api_works_in_a_running_loop_and_leaves_its_caller_as_it_was(trained, tiny, home):
    nodes, edges = samples.graph()
    network = nx.DiGraph()
    network.add_nodes_from((row.pop("id"), row) for row in nodes.to_dicts())
    network.add_edges_from(edges.rows())

    def state():
        randomness = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return randomness, dict(os.environ), logging.root.level, logging.root.handlers[:], torch.get_num_threads()

    async def notebook():
        compared = nodelore.compare(network, methods="text,means", seeds=2, settings=tiny, progress=False)
        result = nodelore.run(nodes.to_pandas(), edges.to_arrow(), settings=tiny, progress=False)
        return compared, result, nodelore.load(result.out).predict(samples.graph(125)[0].to_pandas())

    before = state()
    compared, result, predictions = asyncio.run(notebook())
    assert state() == before
    assert compared.table["seeds"].to_list() == ["2/2", "2/2"]
    assert task_states(home, compared.summary["run"])["embed"] == "Cached"
    assert result.predictions.equals(trained.predictions)
    assert len(predictions) == 5


def test_the_temporary_server_wants_its_password_and_a_users_own_is_used(trained, tiny, home, monkeypatch):
    with prefect_server() as server:
        server.wait()
        env = server.env
        assert env["PREFECT_API_URL"].startswith("http://127.0.0.1:")
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"{env['PREFECT_API_URL']}/flows/count", b"{}"
            )
        for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING", "PREFECT_HOME"):
            monkeypatch.setenv(name, env[name])
        monkeypatch.setenv("NODELORE_HOME", str(home / "other"))
        result = nodelore.annotate(*samples.graph(), preset="fast", settings=tiny, progress=False)
    assert task_states(home, result.summary["run"])["semantic"] == "Completed"
    assert not (home / "other/prefect").exists()


def test_notes_stay_text_in_markdown():
    assert as_text("a `b` ![x](http://h/)\n<img>") == "`` a `b` ![x](http://h/) <img> ``"


def test_a_command_that_loses_its_server_finishes_and_is_recorded_later(trained, tiny, tmp_path, home):
    arguments = ["run", *job_files(tmp_path, tiny | processes.gated(tmp_path, "wait")), "--out", str(tmp_path / "out")]
    with subprocess.Popen([*NODELORE, *arguments], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("embed/classes") for line in process.stderr)
        (server,) = processes.alive(psutil.Process(process.pid).children(), "nodelore.pipelines.server")
        server.kill()
        (tmp_path / "gate").write_text("open")
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, prefect_rows(home, "select state_name from flow_run")) == (0, [("Running",)])
    assert processes.nodelore(*arguments, "--set", "links.count=3").returncode == 0
    assert prefect_rows(home, "select state_name from flow_run") == [("Completed",)] * 2
