"""Running the command line as a user does."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import yaml

from tests import samples
from tests.manual import OWN_METHOD

NODELORE = [sys.executable, "-m", "nodelore"]
GATED = f"""{OWN_METHOD}

import pathlib, time

class Gated(Neighbours):
    def fit(self, view, labels, context):
        gate = pathlib.Path(__file__).with_name("gate")
        while gate.read_text() == "wait":
            time.sleep(0.1)
        if gate.read_text() == "fail":
            raise ValueError("the gate is <b>shut</b>")
        return super().fit(view, labels, context)
"""


def nodelore(*arguments, **options):
    return subprocess.run([*NODELORE, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options)


def job_files(folder, settings):
    """The sample graph as CSV with a config file, as the arguments that name them."""
    for name, table in zip(("nodes", "edges"), samples.graph(), strict=True):
        table.write_csv(folder / f"{name}.csv")
    (folder / "job.yaml").write_text(yaml.safe_dump(settings))
    return [str(part) for part in (folder / "nodes.csv", folder / "edges.csv", "--config", folder / "job.yaml")]


def prefect_rows(home, query, *values):
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
        return database.execute(query, values).fetchall()


def task_states(home, run):
    query = "select t.name, t.state_name from task_run t join flow_run f on f.id = t.flow_run_id where f.name = ?"
    return dict(prefect_rows(home, query, run))


def gated(folder, gate):
    """Settings for one method, which does as the file `gate` says: "wait", "fail" or "open"."""
    (folder / "mine.py").write_text(GATED)
    (folder / "gate").write_text(gate)
    return {"train.methods": ["mine:Gated"], "train.import_path": [str(folder)]}


def hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def eventually(condition, seconds=300, pause=0.5):
    """The condition's value, once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(pause)
    return value


def alive(processes, module=None):
    """Those that have not ended. With `module`, only those that run it."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE and (not module or module in process.cmdline()):
                found.append(process)
    return found


def workers(pid):
    return alive(psutil.Process(pid).children(), "nodelore.pipelines.worker")
