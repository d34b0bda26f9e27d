"""A Ray head, two workers, a Prefect server and an S3 server. `test_cluster.py` runs these tests in a namespace."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fsspec
import polars as pl
import psutil
import pytest
import yaml

from nodelore.pipelines.launch import prefect_server
from nodelore.storage import upkeep
from nodelore.storage.store import Artifact, Store
from tests import processes, samples
from tests.processes import eventually

RAY, S3_PORT = "127.0.0.1:6390", 5590
KEY = "a" * 32
ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{S3_PORT}",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "NO_PROXY": "*",
}
# Loaded by each worker process: it logs what the process does, and hangs in the first shard that finds the trap.
WATCH = """
import os, pathlib, sys, time
if "default_worker" in " ".join(sys.orig_argv):
    from nodelore.models.encoder import Encoder
    from nodelore.tasks import ami, train

    def watch(owner, name, describe):
        def watched(*given, original=getattr(owner, name), **named):
            folder = pathlib.Path(__file__).parent
            with open(folder / "log", "a") as log:
                print(name, os.environ["NODE"], os.getpid(), describe(*given, **named), sep="\\t", file=log)
            if name == "vectors" and (folder / "trap").exists() and os.environ["NODE"] == "b":
                (folder / "trap").rename(folder / "sprung")
                time.sleep(600)
            return original(*given, **named)
        setattr(owner, name, watched)

    watch(Encoder, "__init__", lambda self, folder, compute, changed=None: changed is None)
    watch(Encoder, "vectors", lambda self, texts, limit: texts[0])
    watch(ami, "fetch_same", lambda *given: "")
    watch(train, "run", lambda work, **settings: settings["seed"])
"""


@contextmanager
def running(*command, **env):
    with psutil.Popen(
        list(map(str, command)), env=os.environ | env | {"PYTHONUNBUFFERED": "1"}, stdout=subprocess.PIPE
    ) as process:
        try:
            yield process
        finally:
            kill(process)


def kill(process):
    for member in processes.alive([process]) and [process, *process.children(recursive=True)]:
        os.kill(member.pid, signal.SIGKILL)


def listening(process, port):
    assert process.poll() is None
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes and [name for name, about in psutil.net_if_stats().items() if about.isup] == ["lo"]
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")  # or Ray asks for cloud metadata
    (folder / "sitecustomize.py").write_text(WATCH)
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        for name, value in (ENVIRONMENT | {"HOME": str(folder), "NODELORE_HOME": str(folder / "server")}).items():
            patch.setenv(name, value)
        server = stack.enter_context(prefect_server())
        s3 = stack.enter_context(running(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", S3_PORT))
        ray = [Path(sys.executable).with_name("ray"), "start", "--block", "--object-store-memory", 10**8]
        head = ["--head", "--port", 6390, "--include-dashboard", "false", "--disable-usage-stats", "--num-cpus", 0]
        scratch = stack.enter_context(tempfile.TemporaryDirectory())  # sockets need a short path
        first = stack.enter_context(running(*ray, *head, "--temp-dir", scratch))
        eventually(lambda: listening(first, 6390), 90)
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        nodes, joining = {}, {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}  # with 0, Ray lets no node join
        for count, name in enumerate("ab", 1):  # one at a time, or both take the same socket's name
            ports = ["--min-worker-port", 20000 + 1000 * count, "--max-worker-port", 20900 + 1000 * count]
            command = [*ray, "--address", RAY, "--node-ip-address", f"127.0.0.{1 + count}", "--num-cpus", 1, *ports]
            nodes[name] = stack.enter_context(running(*command, **joining, NODE=name, PYTHONPATH=path))
            assert any(b"Ray runtime started" in line for line in nodes[name].stdout)
        server.wait()
        for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING"):
            patch.setenv(name, server.env[name])
        eventually(lambda: listening(s3, S3_PORT))
        fsspec.filesystem("s3").mkdir("bucket")
        yield folder, nodes


@pytest.fixture
def log(cluster):
    (cluster[0] / "log").write_text("")
    return lambda name: [
        line.split("\t")[1:] for line in (cluster[0] / "log").read_text().splitlines() if line.startswith(f"{name}\t")
    ]


def test_on_s3_an_artifact_exists_only_once_it_is_whole(cluster, monkeypatch):
    monkeypatch.setenv("NODELORE_STORE", "s3://bucket/atomic")
    reader, seen = Store(), []

    def parts(fail):
        yield pl.DataFrame({"id": ["a"]})
        seen.append(reader.find(KEY))
        if fail:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Store().save(Artifact(KEY, "stage"), {"about.json": 1, "nodes.parquet": parts(True)})
    assert reader.sizes() == {}
    saved = Store().save(Artifact(KEY, "stage"), {"about.json": 1, "nodes.parquet": parts(False)})
    assert (seen, reader.find(KEY, verify=True)) == ([None, None], saved)
    assert upkeep.collect()["files"] == 3 and reader.sizes() == {}


def test_a_need_that_no_node_meets_is_an_error_before_any_work(log, tiny, tmp_path):
    job = processes.job_files(tmp_path, tiny)
    done = processes.nodelore("run", *job, "--ray", RAY, "--set", "cluster.gpus=1", "--out", tmp_path / "out", "--json")
    assert (done.returncode, "needs 1 CPU and 1 GPU, and no node" in done.stderr) == (2, True), done.stderr
    assert "grammar" not in {stage["name"] for stage in json.loads(done.stdout)["stages"]}


def test_seeds_spread_over_the_workers_through_a_shared_folder(log, tiny, tmp_path, monkeypatch):
    job = [*processes.job_files(tmp_path, tiny), "--preset", "fast", "--methods", "text", "--seeds", 4, "--json"]
    done = processes.nodelore("compare", *job, "--ray", RAY)
    assert done.returncode == 0, done.stderr
    assert sorted(seed for _, _, seed in log("run")) == list("0123")
    assert {node for node, _, _ in log("run")} == {"a", "b"}
    monkeypatch.setenv("NODELORE_HOME", str(tmp_path / "local"))
    local = json.loads(processes.nodelore("compare", *job).stdout)
    assert json.loads(done.stdout)["results"][0]["values"] == local["results"][0]["values"]


def test_a_run_on_s3_equals_the_local_one_and_a_killed_worker_costs_its_shard(
    cluster, log, tiny, tmp_path, monkeypatch
):
    (folder, nodes), graph = cluster, samples.graph(6500)
    settings = tiny | {
        "train.methods": ["means", "directed", "stage"],
        "stage.plm.tokens_per_node": 2,
        "links.count": 0,
    }
    settings |= {"semantic.pairs_per_node": 0.15, "stage.selector.epochs": 2, "stage.gnn.epochs": 5}
    for name, table in zip(("nodes", "edges"), graph, strict=True):
        table.write_parquet(tmp_path / f"{name}.parquet")
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(settings))
    job = ["nodes.parquet", "edges.parquet", "--config", "job.yaml", "--json"]
    (folder / "trap").touch()
    command, env = (
        [*processes.NODELORE, "run", *job, "--ray", RAY, "--out", "out"],
        {"NODELORE_STORE": "s3://bucket/run"},
    )
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | env, stdout=subprocess.PIPE) as process:
        eventually(lambda: (folder / "sprung").exists() or process.poll() is not None)
        kill(nodes["b"])
        summary = json.loads(process.communicate(timeout=900)[0])
    assert summary["status"] == "completed", summary

    ((_, _, lost),) = [entry for entry in log("vectors") if entry[0] == "b"]
    shards = Counter(text for _, _, text in log("vectors") if len(text.split()) == 9)
    assert shards.pop(lost) == 2 and list(shards.values()) == [1, 1, 1]
    loads = Counter(pid for _, pid, published in log("__init__") if published == "True")
    assert set(loads.values()) == {1}
    assert len(log("fetch_same")) > 1 and len(log("run")) >= 4  # AMI's shards, and the methods' steps
    tasks = processes.prefect_rows(folder / "server", "select name from task_run where state_name = 'Completed'")
    assert Counter(tasks)["train/stage/selector shard",] == 4
    assert not (Path(os.environ["NODELORE_HOME"]) / "store").exists()

    assert processes.nodelore("run", *job, "--out", "local", cwd=tmp_path).returncode == 0
    for name in ("predictions", "probabilities", "annotations/edges"):
        assert pl.read_parquet(tmp_path / f"out/{name}.parquet").equals(
            pl.read_parquet(tmp_path / f"local/{name}.parquet")
        )
