"""What the benchmarks share: the splits, a run without Prefect, and timing whole processes."""

import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from nodelore.api.options import settings_for
from nodelore.api.result import Result
from nodelore.storage.runs import Run
from nodelore.tasks.walk.job import Job

NODELORE = [sys.executable, "-m", "nodelore"]
PEER = [sys.executable, Path(__file__).with_name("peer_script.py")]


def read_graph(folder, seed=0, labels="all"):
    nodes = pl.read_parquet(Path(folder) / "nodes.parquet", columns=["id", "text", "label"])
    return with_split(nodes, seed, labels), pl.read_parquet(Path(folder) / "edges.parquet")


def with_split(nodes, seed=0, labels="all"):
    """The nodes with a split column: rows shuffled by `RandomState(seed)`, cut at 60% and 80%.

    "half" keeps the first half of the training and validation parts. "8-shot" takes each class's first 8 rows to
    train and its next 8 to validate, and tests on the rest.
    """
    order = np.arange(len(nodes))
    np.random.RandomState(seed).shuffle(order)
    parts = np.full(len(nodes), None, object)
    if labels == "8-shot":
        rank = nodes[order].select(pl.int_range(pl.len()).over("label")).to_series().to_numpy()
        parts[order] = np.select([rank < 8, rank < 16], ["train", "val"], "test")
    else:
        cuts = np.split(order, [int(0.6 * len(nodes)), int(0.8 * len(nodes))])
        for part, rows in zip(("train", "val", "test"), cuts, strict=True):
            parts[rows[: len(rows) // 2] if labels == "half" and part != "test" else rows] = part
    return nodes.with_columns(split=pl.Series(parts.tolist()))


def run_here(nodes, edges, command="run", out=None, **options):
    return Result(finished_job(nodes, edges, command, out, **options).run)


def finished_job(nodes, edges, command, out=None, **options):
    """The stages of `nodelore run`, in this process: accuracy does not need a Prefect server for each run."""
    job = Job(Run(command, asdict(settings_for(nodes, edges, options)), out and str(out)))
    for stage in job.remaining():
        if error := job.settle(stage).error:
            raise error
    job.finish()
    return job


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gib: float  # the summed resident memory of the process and its children
    output: str


def timed(command, env=None):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, env=env)
        while True:
            try:
                status = process.wait(0.5)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, sum(map(_resident, [process, *process.children(recursive=True)])))
        seconds = time.perf_counter() - started
        output.seek(0), errors.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{command} exited with {status}:\n{errors.read()}")
        return Timed(seconds, peak / 2**30, output.read())


def _resident(process):
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def spread(values):
    """Shares as a mean and a standard deviation, in percent."""
    return f"{100 * np.mean(values):.1f}" + (f" ± {100 * np.std(values, ddof=1):.1f}" if len(values) > 1 else "")
