"""Starting, planning and resuming runs."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from nodelore.api.options import Options, Table, changes_of, settings_for
from nodelore.api.result import Result, Results
from nodelore.errors import NodeloreError, RunFailed, StageError, StorageError
from nodelore.graph.randomness import node_keys, uniform
from nodelore.pipelines.launch import run_flow
from nodelore.storage.output_folder import last_run
from nodelore.storage.runs import Run, find_run, load_run, to_resume
from nodelore.storage.turns import its_turn
from nodelore.tasks.walk.job import Job
from nodelore.tasks.walk.undertaking import holding, new_run, reopen

COLUMNS = re.compile(": using |no column is used")  # notes to see before the wait, as they may show a wrong guess
DEMO_HIDES = 0.3
# The `standard` preset, with caps that suit short texts and a short wait.
DEMO = {"stage.plm.tokens": 64, "stage.plm.tokens_per_node": 50, "finetune.tokens_per_node": 50, "semantic.tokens": 24}


def run(
    nodes: Table = None,
    edges: Table = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Learn from a graph, and write labels, links, vectors, a report and a model to the folder `out`.

    `nodes` and `edges` are paths or URLs, or polars, pandas or Arrow tables; `nodes` may be a networkx graph.
    Without `out`, the folder is under NODELORE_HOME. Raises InputError for bad input, and RunFailed if a stage fails.
    """
    return Result(start("run", nodes, edges, out, progress, options))


def annotate(
    nodes: Table = None,
    edges: Table = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""
    return Result(start("annotate", nodes, edges, out, progress, options))


def update(
    nodes: Table = None,
    edges: Table = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Bring the folder `out` up to date without training: annotate, and score new or edited nodes with its model.

    Without a config file, it starts from the settings of the folder's last run. With no model there, it is `run`.
    """
    last = find_run(last_run(Path(out).expanduser())) if out else None
    settings = settings_for(nodes, edges, options, last if last and last.command != "compare" else None)
    return Result(_execute(new_run("update", settings, out), progress))


def plan(
    nodes: Table = None, edges: Table = None, *, out: str | Path | None = None, **options: Unpack[Options]
) -> dict[str, Any]:
    """What `run` would compute and find cached, with estimates of its time and LLM cost. It loads no model."""
    record = new_run("run", settings_for(nodes, edges, options), out)
    try:
        job = Job(record)
        return job.planner.plan() | {"notes": [note for done in job.execution.history.values() for note in done.notes]}
    finally:
        record.forget()


def resume(run: str | None = None, *, progress: bool = True, **options: Unpack[Options]) -> Result | Results:
    """Go on with the named run, or the last unfinished one. Options change its settings, such as `max_cost`."""
    return _result(_execute(reopen(to_resume(run), changes_of(options)), progress))


def demo(
    *, out: str | Path | None = None, progress: bool = True, **options: Unpack[Options]
) -> tuple[Result, pl.DataFrame]:
    """Run on SciPy's documentation with some labels hidden. Also gives those nodes' predictions beside the truth."""
    from nodelore.storage.demo import scipy_graph

    if not options.get("preset"):
        options["settings"] = DEMO | dict(options.get("settings") or {})
    nodes, edges = scipy_graph()
    hidden = pl.Series(uniform(node_keys(nodes["id"]), "demo") < DEMO_HIDES)
    result = run(nodes.with_columns(label=pl.when(~hidden).then("label")), edges, out=out, progress=progress, **options)
    return result, nodes.filter(hidden).join(result.predictions.drop("label", "split"), on="id", maintain_order="left")


def start(
    command: str, nodes: Table, edges: Table, out: str | Path | None, progress: bool, options: Mapping[str, Any]
) -> Run:
    return _execute(new_run(command, settings_for(nodes, edges, options), out), progress)


def _execute(record: Run, progress: bool) -> Run:
    def say(note: str) -> None:
        if progress:
            print("".join(filter(str.isprintable, note)), file=sys.stderr)

    with its_turn(record, say), holding(record) as work:
        if work.settle_cached():
            work.finish()
        else:
            for note in filter(COLUMNS.search, next(iter(work.jobs())).execution.history["ingest"].notes):
                say(note)
            record = _in_flow(record, progress)
    if record.status != "completed":
        raise RunFailed(str(record.error), record.id, record.exit_status, _result(record) if record.summary else None)
    return record


def _in_flow(record: Run, progress: bool) -> Run:
    failure: NodeloreError = StageError("The run's process ended early: it was killed, or ran out of memory.")
    try:
        run_flow(record.id, record.settings["threads"], progress)
    except NodeloreError as error:
        failure = error
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Finished work is kept. To go on: nodelore resume {record.id}")
        raise
    record = load_run(record.id)
    if record.status == "running":
        with suppress(StorageError):  # on a full disk, the failure and the way to resume matter more than the record
            record.close(None, [failure])
    return record


def _result(record: Run) -> Any:
    return Results(record) if record.command == "compare" else Result(record)
