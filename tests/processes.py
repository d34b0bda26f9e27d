"""Running the command line as a user does."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import yaml

from tests import samples

NODELORE = [sys.executable, "-m", "nodelore"]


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
