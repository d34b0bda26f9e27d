"""Stop runs at seeded random moments, resume each, and check that nothing is lost and nothing is left behind.

    python benchmarks/kills.py DATA/cora --runs 30

Each run has an empty store. Every third is `standard` with low caps, and the others are `fast`. It is stopped by
`kill -9` of the command, of its worker or of all its processes at once.
"""

import argparse
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import polars as pl
import psutil
from common import NODELORE, header, row, timed

from nodelore.storage.runs import list_runs

CAPS = ["explain.terms=8", "embed.tokens=32", "semantic.tokens=8", "finetune.tokens=16", "stage.plm.tokens=16"]
CAPS += ["finetune.batch=4", "stage.plm.batch=4", "stage.selector.text_tokens=16", "stage.gnn.epochs=30"]
PRESETS = {"fast": ["--bfs", 300], "standard": ["--bfs", 100, *(part for cap in CAPS for part in ("--set", cap))]}
TABLES = ("predictions", "probabilities", "links", "embeddings")
VICTIMS = ("command", "worker", "all")


def job(graph, preset, folder):
    os.environ["NODELORE_STORE"] = str(folder / "store")
    tables = [Path(graph) / f"{name}.parquet" for name in ("nodes", "edges")]
    return list(map(str, [*NODELORE, "run", *tables, "--preset", preset, *PRESETS[preset], "--out", folder, "--json"]))


def undisturbed(command):
    """The seconds from its first stage's end to its own."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        times = [time.monotonic() for line in process.stderr if b"computed" in line or b"cached" in line]
    assert process.returncode == 0
    return times[-1] - times[0]


def stop(command, moment, victim):
    """The processes that outlive a kill `moment` seconds into the flow, or None if the run had ended by then."""
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if line.startswith(b"ingest"))
        time.sleep(moment)
        family = [process, *process.children(recursive=True)]
        workers = [member for member in filter(alive, family) if "nodelore.pipelines.worker" in member.cmdline()]
        for member in {"command": [process], "worker": workers, "all": family}[victim]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.stderr.read()
    psutil.wait_procs(family[1:], timeout=1)
    return None if list_runs()[-1].status == "completed" else list(filter(alive, family))


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def open_states(home):
    query = "select count(*) from {} where state_type in ('RUNNING', 'PENDING')"
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
        return sum(database.execute(query.format(table)).fetchone()[0] for table in ("flow_run", "task_run"))


def main(graph, runs, seed, scratch):
    os.environ["NODELORE_HOME"], draw = str(scratch / "home"), random.Random(seed)
    seconds = {preset: undisturbed(job(graph, preset, scratch / preset)) for preset in PRESETS}
    header("preset", "killed", "at s", "last stage done", "same result", "stages repeated", "processes", "Running")
    passed = killed = 0
    while killed < runs:
        preset, victim = "standard" if killed % 3 == 2 else "fast", draw.choice(VICTIMS)
        folder, moment = Path(tempfile.mkdtemp(dir=scratch)), draw.uniform(0, seconds[preset])
        if (left := stop(job(graph, preset, folder), moment, victim)) is None:
            continue
        done = [name for name in list_runs()[-1].artifacts if name not in ("ingest", "subgraph", "split")]
        summary = json.loads(timed([*NODELORE, "resume", "--json"]).output)
        repeated = [stage for stage in summary["stages"] if stage["name"] in done and stage["status"] != "cached"]
        pairs = ([pl.read_parquet(out / f"{name}.parquet") for out in (folder, scratch / preset)] for name in TABLES)
        same, faults = all(a.equals(b) for a, b in pairs), [len(repeated), len(left), open_states(scratch / "home")]
        row(preset, victim, f"{moment:.1f}", (done or ["split"])[-1], same, *faults)
        killed, passed = killed + 1, passed + (same and not any(faults))
    print(f"{passed} of {killed} killed runs lost nothing.")
    return passed < killed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(given.graph, given.runs, given.seed, Path(scratch)))
