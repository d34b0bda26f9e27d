"""The keyword options that the API's functions share, and the settings that they stand for."""

import difflib
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import polars as pl

from nodelore.configs.loader import load_settings, stated_by, stated_in, validate
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.storage.formats import digest, encode
from nodelore.storage.readers import to_tables
from nodelore.storage.runs import Run, inputs_folder
from nodelore.storage.writers import write_table

Table = Any  # a path or URL; a polars, pandas or Arrow table; or, for the nodes, a networkx graph


class Options(TypedDict, total=False):
    """Each is the command line's option of the same name. `settings` is `--set`: {"embed.tokens": 128}."""

    preset: str
    config: str | Path
    settings: Mapping[str, Any]
    id: str
    text: str | Sequence[str]
    label: str
    split: str
    time: str
    group: str
    source: str
    target: str
    neighbours: str
    sheet: str
    classes: str | Sequence[str]
    unlabelled: str | Sequence[str]
    positive: str
    dataset: str
    data_dir: str | Path
    coarse: bool
    bfs: int
    shots: int
    seed: int
    methods: str | Sequence[str]
    time_limit: str | float
    device: str
    threads: int
    llm_url: str
    llm_model: str
    llm_replies: str | Path
    max_cost: float
    refit: bool
    ray: str


EXAMPLE = "settings={'embed.tokens': 128}"
ELSEWHERE = {
    "shots": "split.shots",
    "methods": "train.methods",
    "import_path": "train.import_path",
    "llm_url": "explain.url",
    "llm_model": "explain.model",
    "llm_replies": "explain.replies",
    "max_cost": "explain.max_cost",
    "refit": "job.refit",
    "ray": "cluster.ray",
} | {name: name for name in ("preset", "bfs", "seed", "time_limit", "device", "threads")}
OCCASION = {"job", "cluster", "time_limit", "device", "threads"}  # settings that `update` does not take over


def changes_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that these options change, by dotted name. The rest of the options are about the data."""
    if unknown := options.keys() - Options.__annotations__.keys():
        close = difflib.get_close_matches(min(unknown), [*Options.__annotations__, "out", "progress"], 1)
        hint = f"Did you mean {close[0]}?" if close else f"Other settings go in {EXAMPLE}."
        raise InputError(f"There is no option {min(unknown)!r}. {hint}")
    if not isinstance(options.get("settings") or {}, Mapping):
        raise InputError(f"`settings` takes a dictionary, as in {EXAMPLE}.")
    named = {name: value for name, value in options.items() if value is not None and name not in ("config", "settings")}
    if ":" in str(named.get("methods", "")):  # a researcher's own: the run's process must find it where this one would
        named["import_path"] = [str(Path(folder).absolute()) for folder in ("", *sys.path) if Path(folder).is_dir()]
    return {ELSEWHERE.get(name, f"data.{name}"): value for name, value in named.items()} | dict(
        options.get("settings") or {}
    )


def settings_for(nodes: Table, edges: Table, options: Mapping[str, Any], last: Run | None = None) -> Settings:
    """Without a config file, they start from those of the `last` run."""
    tables = dict(zip(("nodes", "edges"), to_tables(nodes, edges), strict=True)) if nodes is not None else {}
    paths = {f"data.{name}": _as_path(name, table) for name, table in tables.items() if table is not None}
    config, changes = options.get("config"), changes_of(options) | paths
    return load_settings(config, changes, _remembered(last, stated_by(None, changes)) if last and not config else None)


def _remembered(run: Run, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a run was given, less those of that one occasion. Its endpoint must be named again."""
    stated = stated_in(validate(run.settings))
    other = stated.get("explain.url") != changes.get("explain.url")
    if other and not changes.keys() & {"explain.url", "explain.replies"}:
        raise InputError(
            f"The last run had its texts explained by {stated['explain.url']}. Give that --llm-url again, which sends "
            "only the new texts, or go without it: --set explain.url=null."
        )
    left = OCCASION | ({"explain"} if other else set())
    kept = {name: value for name, value in stated.items() if name.partition(".")[0] not in left}
    return kept | {"preset": run.settings["preset"]}


def _as_path(name: str, table: str | pl.DataFrame) -> str:
    """A table in memory is saved, so that the run can be resumed and repeated."""
    if isinstance(table, str):
        return table
    path = inputs_folder() / digest(encode(".parquet", table))[:32] / f"{name}.parquet"
    write_table(path, table)
    return str(path)
