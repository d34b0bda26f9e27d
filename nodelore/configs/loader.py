"""Settings from their layers, each over the last: the preset, a config file, options, and `--set`."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, get_origin

import pydantic
import yaml

from nodelore.configs.settings import Settings
from nodelore.errors import InputError

PRESETS = files("nodelore.configs") / "presets"
STUDIES = files("nodelore.configs") / "studies"
MAX_BYTES, MAX_DEPTH = 1 << 20, 16
FILES = ("data.nodes", "data.edges", "data.data_dir", "explain.replies", "explain.prompt_file", "job.out")
GRAPH = ("data.nodes", "data.dataset")  # naming one replaces the whole graph that a config file names
LISTS = ("train.methods", "train.without", "data.classes")  # may be written with commas
SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def preset_names() -> list[str]:
    return sorted(entry.name.removesuffix(".yaml") for entry in PRESETS.iterdir())


def stated_by(
    config: str | Path | None, changes: Mapping[str, Any], earlier: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A config file's values, or else the `earlier` ones, and then `changes`, by dotted name. Paths become absolute."""
    filed = _anchored(_flat(_read_config(Path(config)), str(config)), Path(config).parent) if config else earlier or {}
    changes = _anchored(_flat(changes, "settings"), Path())
    if "stand_ins" in filed and changes.get("preset", filed.get("preset")) != filed.get("preset"):  # a run wrote it
        raise InputError(f"{config} fixes every setting, so --preset would change none. Give one or the other.")
    if changes.keys() & set(GRAPH) and any(map(filed.get, GRAPH)):
        if filed.get("data.edges") and not changes.keys() & {"data.edges", "data.neighbours", "data.dataset"}:
            raise InputError(
                f"{config or 'The last run'} has a table of links, and only nodes are given. "
                "Give the links too, or go without them: --set data.edges=null."
            )
        filed = {name: value for name, value in filed.items() if name not in (*GRAPH, "data.edges")}
    return {**filed, **changes}


def load_settings(
    config: str | Path | None = None, changes: Mapping[str, Any] | None = None, earlier: Mapping[str, Any] | None = None
) -> Settings:
    """`changes` are nested or dotted, such as {"embed.tokens": 64}."""
    stated = stated_by(config, changes or {}, earlier)
    preset = stated.get("preset", "standard")
    if preset not in preset_names():
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(preset_names())}.")
    return validate(_flat(yaml.safe_load((PRESETS / f"{preset}.yaml").read_bytes()), preset) | stated)


def validate(values: Mapping[str, Any]) -> Settings:
    """Settings from values alone, with no preset beneath them."""
    nested: dict[str, Any] = {}
    for name, value in _flat(values, "settings").items():
        *sections, last = name.split(".")
        place = nested
        for section in sections:
            place = place.setdefault(section, {})
        place[last] = _spelled(name, value)
    try:
        return _adapter().validate_python(nested)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]  # never the value itself, which might be a secret
        name, cause = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        raise InputError(f"{name}: {cause}".replace(": Input should", " should", 1)) from None


def stated_in(values: Settings | Mapping[str, Any]) -> dict[str, Any]:
    """Changes by dotted name. For settings, those that were named or differ from their preset's."""
    if isinstance(values, Mapping):
        return _flat(values, "compare.variants")
    preset = stated_in(asdict(load_settings(None, {"preset": values.preset})))
    every = stated_in(asdict(values))
    return {name: value for name, value in every.items() if value != preset[name] or name in values.compare.fixed}


def study_file(name: str) -> Path:
    """A packaged config file of ablations or a sweep."""
    names = sorted(entry.name.removesuffix(".yaml") for entry in STUDIES.iterdir())
    if name not in names:
        raise InputError(f"There is no study {name!r}. Choose from {', '.join(names)}.")
    return Path(str(STUDIES / f"{name}.yaml"))


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """`section.key=value` pairs. A value is YAML, but a text setting takes it as typed."""
    values = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set {name}: write it as section.key=value, such as embed.tokens=128.")
        plain = text != "null" and leaves().get(name) in (str, str | None)
        values[name] = text if plain else _parse_yaml(text, f"--set {name}")
    return values


def to_yaml(settings: Settings) -> str:
    plain = json.loads(json.dumps(asdict(settings)))  # equal tuples would be written as aliases
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


@cache
def leaves() -> dict[str, Any]:
    """Every setting's dotted name and type."""
    return {name: field.type for name, field in walk(Settings)}


def walk(section: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in fields(section):
        if is_dataclass(field.type):
            yield from walk(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field


@cache
def _adapter() -> pydantic.TypeAdapter[Settings]:
    return pydantic.TypeAdapter(Settings)


def _flat(values: Mapping[str, Any], origin: str, prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if name in leaves():
            flat[name] = value
        elif not any(leaf.startswith(f"{name}.") for leaf in leaves()):
            raise InputError(f"{origin}: there is no setting {name!r}. {_hint(name)}")
        elif isinstance(value, Mapping) or value is None:
            flat |= _flat(value or {}, origin, f"{name}.")
        else:
            raise InputError(f"{origin}: {name} is a section. Name one of its settings, as {name}.<key>.")
    return flat


def _hint(name: str) -> str:
    close = [leaf for leaf in leaves() if leaf.endswith(f".{name}")] or difflib.get_close_matches(name, leaves(), 1)
    every = "An output folder's config.yaml lists them all."
    return f"Did you mean {' or '.join(close[:3])}? {every}" if close else every


def _spelled(name: str, value: Any) -> Any:
    """The short spellings: a duration with a unit, and a list of one."""
    if name == "time_limit" and isinstance(value, str):
        if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) *([smh]?)", value.strip())):
            raise InputError(f"The time limit {value!r} is not a duration. Write it as 90s, 10m or 2h.")
        return float(match[1]) * SECONDS[match[2]]
    if get_origin(leaves()[name]) is tuple and isinstance(value, str):
        return [part.strip() for part in value.split(",")] if name in LISTS else [value]
    return value


def _anchored(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """With local paths made absolute, so that a run can be repeated from anywhere."""
    anchored = dict(values)
    for name, value in values.items():
        if isinstance(value, str | Path) and "://" not in str(value):
            path = folder / Path(value).expanduser() if name in FILES or name.endswith("model") else None
            if path and (name in FILES or (name != "explain.model" and path.is_dir())):
                anchored[name] = str(path.absolute())
    return anchored


def _read_config(path: Path) -> Mapping[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path given to --config.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MiB, too large for a config file. Check the path given to --config.")
    values = _parse_yaml(content, str(path)) or {}
    if not isinstance(values, Mapping):
        raise InputError(f"{path} must hold settings as `name: value` lines, like the config.yaml of an output folder.")
    return values


def _parse_yaml(content: str | bytes, origin: str) -> Any:
    try:
        depth = 0
        for event in yaml.parse(content):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH or isinstance(event, yaml.AliasEvent):  # aliases can multiply a file without bound
                raise InputError(f"{origin}: settings nest at most {MAX_DEPTH} deep, with no aliases. Write them out.")
        return yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{origin}{line}: this is not valid YAML ({error.problem}).") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not YAML text. Save it as UTF-8.") from None
