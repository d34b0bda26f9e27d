"""Starting a comparison."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, Unpack

from nodelore.api.options import Options, Table, changes_of
from nodelore.api.result import Results
from nodelore.api.running import start
from nodelore.configs.loader import stated_by, study_file
from nodelore.errors import InputError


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

    `task` is "classify", "link", "retrieve" or "rerank".
    `vary` tries every combination of some settings' values, as in {"stage.plm.walk_steps": [0, 8, 16]}.
    `study` names a packaged config file of ablations or a sweep.
    """
    return Results(start("compare", nodes, edges, out, progress, comparison_options(options, task, seeds, vary, study)))


def comparison_options(
    options: Mapping[str, Any],
    task: str | None = None,
    seeds: int | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    study: str | None = None,
) -> dict[str, Any]:
    """The shared options, with the comparison's own among their settings."""
    if study and options.get("config"):
        raise InputError("A study is a config file, so give --study or --config, not both. --set changes either.")
    if vary and not (isinstance(vary, Mapping) and all(map(_is_list, vary.values()))):
        raise InputError("`vary` takes a list of values for each setting, as in vary={'embed.tokens': [64, 128]}.")
    stated = stated_by(study_file(study) if study else options.get("config"), changes_of(options))
    grid = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())] if vary else []
    variants = {", ".join(f"{name}={value}" for name, value in changes.items()): changes for changes in grid}
    asked = {"compare.task": task, "compare.seeds": seeds, "compare.variants": variants or None}
    settings = {
        **(options.get("settings") or {}),
        **{name: value for name, value in asked.items() if value is not None},
    }
    more = {"settings": settings} | ({"config": study_file(study)} if study else {})
    if stated.get("time_limit"):
        raise InputError(
            "A time limit would give the rows unequal work, so `compare` takes none. Use --bfs or the caps."
        )
    settings["compare.fixed"] = (
        [*stated["compare.fixed"], *stated_by(None, changes_of(options))] if "compare.fixed" in stated else list(stated)
    )
    return {**options, **more}


def _is_list(values: object) -> bool:
    return isinstance(values, Collection) and not isinstance(values, str)
