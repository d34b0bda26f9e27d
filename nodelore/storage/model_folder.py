"""The `model/` folder: all that `predict` needs, without the store, under a format version."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from nodelore.errors import InputError
from nodelore.storage.formats import check_version, decode, digest, key_of
from nodelore.storage.store import Artifact, given_graph

# model.json holds every setting. So none may be renamed, and a new one's default must keep older models' behaviour.
FORMAT_VERSION = 1
HEADER = ("format_version", "written_by", "model_id")  # the id is a hash of the rest of model.json
ADVICE = "Give the output folder of `nodelore run`, or a whole copy of the model folder in it."

# Its files, and the stage and file that each comes from.
PARTS = {
    "nodes.parquet": "graph:nodes.parquet",
    "texts.parquet": "graph:texts.parquet",
    "edges.parquet": "graph:edges.parquet",
    "classes.parquet": "split:classes.parquet",
    "glossary.parquet": "explain:glossary.parquet",
    "grammar.safetensors": "grammar:state.safetensors",
    "vectors.safetensors": "embed:vectors.safetensors",
    "vocabulary.parquet": "embed:vocabulary.parquet",
    "basis.safetensors": "embed:basis.safetensors",
    "semantic.safetensors": "semantic:state.safetensors",
    "links.safetensors": "links:state.safetensors",
    "embeddings.safetensors": "links:embeddings.safetensors",
    "blend.json": "train/blend:blend.json",
}


def describe_model(history: Mapping[str, Artifact], recipe: dict[str, Any]) -> dict[str, Any]:
    """The folder's files by name: references into the store, and model.json, which lists them with their digests."""
    stages = {**history, "graph": given_graph(history)}
    places = {name: place.split(":") for name, place in PARTS.items()}
    files = {
        name: stages[s].files[file] for name, (s, file) in places.items() if s in stages and file in stages[s].files
    }
    weights = history["train/blend"].facts["weights"] if "train/final" in history else {}
    methods = {method: steps for method, steps in recipe["methods"].items() if weights.get(method)}
    for step in (step for steps in methods.values() for step in steps):
        trained = history.get(f"{step['stage']}/refit", history[step["stage"]])
        files |= {
            f"{step['stage']}/{part}": trained.files[part] for part in ("weights.safetensors", "memory.safetensors")
        }
    digests = {name: ref.digest for name, ref in files.items()}
    description = recipe | {
        "methods": methods,
        "columns": history["ingest"].facts["columns"],
        "revisions": {name: revision for stage in history.values() for name, revision in stage.models.items()},
        "files": digests,
    }
    header = {"format_version": FORMAT_VERSION, "written_by": version("nodelore"), "model_id": key_of(description)[:16]}
    return files | {"model.json": header | description}


class ModelFolder:
    """Reads a saved model, checking each file against its digest."""

    def __init__(self, folder: str | Path) -> None:
        folder = Path(folder).expanduser().absolute()
        self.folder = folder / "model" if (folder / "model").is_dir() else folder
        if not (self.folder / "model.json").is_file():
            raise InputError(f"{folder} holds no model.json. {ADVICE}")
        try:
            self.description = json.loads(self._read("model.json"))
            check_version(self.description, FORMAT_VERSION, self.folder)
            content = {key: value for key, value in self.description.items() if key not in HEADER}
            intact = key_of(content)[:16] == self.description["model_id"]
        except InputError:
            raise
        except (ValueError, KeyError, TypeError):
            intact = False
        if not intact:
            raise self._damaged("model.json")

    def __contains__(self, name: str) -> bool:
        return name in self.description["files"]

    def __getitem__(self, name: str) -> Any:
        content = self._read(name)
        if digest(content) != self.description["files"][name]:
            raise self._damaged(name)
        return decode(name, content)

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise InputError(f"{self.folder / name}: {error.strerror}. {ADVICE}") from error

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.folder / name} is damaged. Copy the model again, or repeat the run that made it.")
