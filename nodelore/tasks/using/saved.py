"""A saved model in memory: its files, settings, methods and nodes."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from nodelore.configs.compute import find_compute
from nodelore.configs.explain import CALLERS_OWN
from nodelore.configs.loader import validate
from nodelore.errors import InputError
from nodelore.graph.adjacency import Graph
from nodelore.models.contract import Context, Method
from nodelore.models.encoder import Encoder
from nodelore.models.lookup import find_method
from nodelore.models.registry import METHODS
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.model_folder import ModelFolder
from nodelore.storage.output_folder import is_published
from nodelore.storage.readers.wording import listing, quote
from nodelore.tasks.views import as_graph
from nodelore.text import lexical

if TYPE_CHECKING:
    from nodelore.models.generator import Generator


@contextmanager
def callers_environment() -> Iterator[None]:
    """torch and others set variables as they are imported, and prediction runs in the caller's process."""
    before = set(os.environ)
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")  # on macOS and Windows, torch and FAISS each bring an OpenMP
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]


class SavedModel:
    def __init__(self, folder: str | Path, changes: Mapping[str, Any]) -> None:
        """`changes` are settings for this use, such as the device or an endpoint."""
        self.saved = ModelFolder(folder)
        self.parts = {name: self.saved[name] for name in self.saved.description["files"]}
        cleared = {f"explain.{name}": None for name in CALLERS_OWN}
        self.settings = validate({**self.saved.description["settings"], **cleared, **changes})
        self.methods = {name: _trusted(name, changes) for name in self.saved.description["methods"]}
        self.compute = find_compute(self.settings.device, self.settings.precision, self.settings.threads)
        self.ids: pl.Series = self.parts["nodes.parquet"]["id"]
        self.rows = dict(zip(self.ids, range(len(self.ids)), strict=True))
        self.classes: pl.Series | None = self.parts["classes.parquet"]["class"] if "blend.json" in self.parts else None
        self.vectors = self.parts.pop("vectors.safetensors")["values"].astype(np.float32)
        self.lexicon = lexical.Lexicon(self.parts["vocabulary.parquet"], self.parts["basis.safetensors"]["values"])
        self.pretrained: Callable[[str], Path] = cache(self._pretrained)
        self.contexts: dict[str, Context] = {}  # by stage, holding the networks that have been built

    @cached_property
    @callers_environment()
    def encoder(self) -> Encoder:
        return Encoder(self.pretrained(str(self.settings.embed.model)), self.compute)

    @cached_property
    def generator(self) -> "Generator | None":
        """The embedded model, if it explained each known node and no endpoint takes its place."""
        settings = self.settings.explain
        if not settings.enabled or settings.mode != "per_node" or settings.url:
            return None
        from nodelore.models.generator import Generator

        return Generator(self.pretrained(settings.local_model), self.compute)

    @cached_property
    def takes_replies(self) -> bool:
        """Whether an endpoint or a file explained each known node, and a method of the model reads that."""
        steps = (step for steps in self.saved.description["methods"].values() for step in steps)
        reads = any({"explanation", "explained"} & set(step["inputs"]) for step in steps)
        glossary = self.parts.get("glossary.parquet")
        return reads and glossary is not None and glossary.is_empty() and not self.settings.explain.enabled

    @cached_property
    def changed(self) -> dict[str, str]:
        """The nodes that `update` has found added, edited or removed since the model was trained."""
        path = self.saved.folder.with_name("changed.parquet")
        return dict(pl.read_parquet(path.read_bytes()).iter_rows()) if is_published(path) and path.exists() else {}

    @cached_property
    def stale(self) -> np.ndarray:
        """The rows that are no longer as the model knows them."""
        return np.array([self.rows[node] for node in self.changed if node in self.rows], int)

    def row(self, node: str) -> int:
        """Of a node that is as the model knows it."""
        if node in self.changed:
            raise InputError(
                f"The node {quote(node)} was {self.changed[node]} after the model was trained. "
                "Train it again with `nodelore run`."
            )
        if node not in self.rows:
            raise InputError(f"There is no node {quote(node)} in this model. Its ids look like {listing(self.ids)}.")
        return self.rows[node]

    @cached_property
    def graph(self) -> Graph:
        return as_graph(self.parts["edges.parquet"], len(self.ids))

    def _pretrained(self, name: str) -> Path:
        """The very revision that the model was trained on."""
        revision = self.saved.description["revisions"][name]
        if Path(name).is_absolute() and revision_of(name) != revision:
            raise InputError(f"This was trained on the model in {name}, which has moved or changed. Put it back.")
        return fetch_model(name, revision)


def _trusted(name: str, changes: Mapping[str, Any]) -> Method:
    """A saved model never causes an import: the caller must name an outside method too."""
    caller = validate(changes).train
    if name not in METHODS and name not in caller.methods:
        raise InputError(
            f"This model uses the outside method {name!r}. If you trust that code, name it with --methods."
        )
    return find_method(name, caller.import_path)
