"""Starting, planning and resuming runs."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import polars as pl
from filelock import Timeout

from nodelore.api.options import Options, Table, changes_of, settings_for
from nodelore.api.result import Result, Results
from nodelore.configs.loader import load_settings, stated_by, study_file
from nodelore.errors import InputError, NodeloreError, RunFailed, StageError
from nodelore.graph.randomness import node_keys, uniform
from nodelore.pipelines.launch import run_flow
from nodelore.storage.output_folder import check_folder
from nodelore.storage.runs import Run, load_run, to_resume
from nodelore.storage.store import home
from nodelore.tasks.job import Job
from nodelore.tasks.undertaking import undertake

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
    return Result(_start("run", nodes, edges, out, progress, options))


def annotate(
    nodes: Table = None,
    edges: Table = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Result:
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""
    return Result(_start("annotate", nodes, edges, out, progress, options))


def compare(
    nodes: Table = None,
    edges: Table = None,
    *,
    task: str | None = None,
    seeds: int | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    study: str | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Results:
    """Score `methods` under one protocol, over several seeds. "stage@paper-stage" gives a method its own preset.

    `vary` tries every combination of some settings' values, as in {"stage.plm.walk_steps": [0, 8, 16]}.
    `study` names a packaged config file of ablations or a sweep.
    """
    if study and options.get("config"):
        raise InputError("A study is a config file, so give --study or --config, not both. --set changes either.")
    grid = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())] if vary else []
    variants = {", ".join(f"{name}={value}" for name, value in changes.items()): changes for changes in grid}
    asked = {"compare.task": task, "compare.seeds": seeds, "compare.variants": variants or None}
    settings = {
        **(options.get("settings") or {}),
        **{name: value for name, value in asked.items() if value is not None},
    }
    more = {"settings": settings} | ({"config": study_file(study)} if study else {})
    stated = stated_by(study_file(study) if study else options.get("config"), changes_of(options))
    if stated.get("time_limit"):
        raise InputError(
            "A time limit would give the rows unequal work, so `compare` takes none. Use --bfs or the caps."
        )
    settings["compare.fixed"] = (
        [*stated["compare.fixed"], *stated_by(None, changes_of(options))] if "compare.fixed" in stated else list(stated)
    )
    return Results(_start("compare", nodes, edges, out, progress, {**options, **more}))


def plan(nodes: Table = None, edges: Table = None, **options: Unpack[Options]) -> dict[str, Any]:
    """What `run` would compute and find cached, with estimates of its time and LLM cost. It loads no model."""
    return Job(Run("run", asdict(settings_for(nodes, edges, options)), None)).planner.plan()


def resume(run: str | None = None, *, progress: bool = True, **options: Unpack[Options]) -> Result | Results:
    """Go on with the named run, or the last unfinished one. Options change its settings, such as `max_cost`."""
    record = to_resume(run)
    changes = changes_of(options)
    if any(name.startswith(("data", "preset")) for name in changes):
        raise InputError("A resumed run keeps its data and preset. Start a new run: it reuses all finished work.")
    record.settings = asdict(load_settings(None, record.settings | changes))
    record.started, record.status, record.stages, record.summary, record.error = time.time(), "running", {}, None, None
    return _result(_execute(record, progress))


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


def _start(
    command: str, nodes: Table, edges: Table, out: str | Path | None, progress: bool, options: Mapping[str, Any]
) -> Run:
    record = Run(command, asdict(settings_for(nodes, edges, options)), None)
    record.out = str(Path(out).expanduser().absolute() if out else home() / "outputs" / record.id)
    return _execute(record, progress)


def _execute(record: Run, progress: bool) -> Run:
    check_folder(Path(str(record.out)), record.command)
    work = undertake(record)
    try:
        with record.lock():
            record.save()
            if work.settle_cached():
                work.finish()
            else:
                record = _in_flow(record, progress)
    except Timeout:
        raise InputError(f"Run {record.id} is still going on in another process.") from None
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
        record.close(None, [failure])
    return record


def _result(record: Run) -> Any:
    return Results(record) if record.command == "compare" else Result(record)
