"""Scoring new nodes with a saved model, through the same `apply` functions as its training graph. It reads one hop."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nodelore.configs.compute import find_compute
from nodelore.configs.explain import CALLERS_OWN
from nodelore.configs.loader import validate
from nodelore.errors import InputError
from nodelore.graph.adjacency import Graph
from nodelore.models import blend
from nodelore.models.contract import Arrays, Context, Method, View
from nodelore.models.encoder import Encoder
from nodelore.models.lookup import find_method, load_step
from nodelore.models.registry import METHODS
from nodelore.storage.hub import fetch_model, revision_of
from nodelore.storage.model_folder import ModelFolder
from nodelore.storage.output_folder import is_published
from nodelore.storage.readers.wording import listing, quote
from nodelore.tasks import candidates, explain, grammar, links, semantic
from nodelore.tasks.embed import sentence_vectors
from nodelore.tasks.views import as_graph
from nodelore.text import lexical
from nodelore.text.neighbours import nearest


@dataclass(frozen=True)
class Annotated:
    """New nodes as methods see them, and as the annotation tables show them."""

    view: View
    annotations: pl.DataFrame


@contextmanager
def _callers_environment() -> Iterator[None]:
    """torch and scikit-learn set variables as they are imported, and prediction runs in the caller's process."""
    before = set(os.environ)
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]


class Scorer:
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
        self.contexts: dict[str, Context] = {}

    @cached_property
    @_callers_environment()
    def encoder(self) -> Encoder:
        return Encoder(self.pretrained(str(self.settings.embed.model)), self.compute)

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

    @_callers_environment()
    def annotate(
        self,
        keys: np.ndarray,
        texts: list[str],
        source: np.ndarray,
        target: np.ndarray,
        itself: int = -1,
        replies: list[str | None] | None = None,
    ) -> Annotated:
        """In the edges, new node i is i and known row r is len(texts) + r. Row `itself` is no one's neighbour.

        `replies` are the texts' explanations, for a model that was trained on replies rather than a glossary.
        """
        size, count = len(texts), self.settings.semantic.candidates
        features, explanations = self._features(texts, replies)
        cosines, rows = nearest(features["vectors"], self.vectors, count + 1)
        asking, near = candidates.proposals(
            np.where((rows == itself) | np.isin(rows, self.stale), 0, cosines), rows, count
        )
        ends = np.concatenate([source, target, size + near])
        known = np.unique(ends[ends >= size]) - size

        def local(numbers: np.ndarray) -> np.ndarray:
            return np.where(numbers < size, numbers, size + np.searchsorted(known, numbers - size))

        given, structure = Graph(size + len(known), local(source), local(target)), self.parts["grammar.safetensors"]
        view = View(size, features | {"keys": keys}, {"given": given}, structure, known)
        roles = grammar.apply(view, structure)
        pairs = candidates.pair_table(
            given, asking, local(size + near), np.vstack([features["vectors"], self.vectors[known]])
        )
        found = semantic.apply(view, pairs, self.parts["semantic.safetensors"], roles, structure)
        graphs = {"given": given, "strong": roles.strong, "semantic": found.inform, "hybrid": found.cohesive}
        table = roles.table().with_columns(
            hybrid_score=found.hybrid, explanation=pl.Series(explanations, dtype=pl.String)
        )
        return Annotated(replace(view, features={**view.features, "roles": found.roles}, graphs=graphs), table)

    @_callers_environment()
    def classify(self, view: View) -> np.ndarray | None:
        """Calibrated probabilities, or None if the model was trained without labels."""
        if self.classes is None:
            return None
        methods = {name: self.outputs(name, view)["probabilities"] for name in self.methods}
        return blend.apply(blend.Blend(**self.parts["blend.json"]), methods)

    def connect(self, view: View) -> tuple[np.ndarray, pl.DataFrame]:
        """Embeddings, and likely links to known rows."""
        state, embeddings = self.parts["links.safetensors"], self.parts["embeddings.safetensors"]["embedding"]
        own, found = links.apply(replace(view, memory=state), state, embeddings, self.graph, self.settings.links)
        return own, found.filter(~np.isin(found["target"].to_numpy(), self.stale))

    def _features(self, texts: list[str], replies: list[str | None] | None) -> tuple[dict[str, Any], list[str | None]]:
        words, components = lexical.apply(self.lexicon, texts)
        features = {"text": texts, "words": words, "lexical": components, "vectors": self._embed(texts)}
        if "glossary.parquet" not in self.parts:
            return features, [None] * len(texts)
        glossary = self.parts["glossary.parquet"]
        explanations = (
            replies if replies and glossary.is_empty() else explain.apply(texts, glossary, self.settings.explain)
        )
        features["explanation"] = filled = [explanation or "" for explanation in explanations]
        return features | {"explained": self._embed(filled)}, explanations

    def _embed(self, texts: list[str]) -> np.ndarray:
        return sentence_vectors(self.encoder, texts, self.settings.embed).astype(np.float32)

    @_callers_environment()
    def outputs(self, method: str, view: View) -> Arrays:
        """What the method's last step gives for the view's nodes."""
        outputs: Arrays = {}
        for step, saved in zip(self.methods[method].steps, self.saved.description["methods"][method], strict=True):
            stage, inputs = saved["stage"], {"keys", *saved["inputs"]}
            features = {name: value for name, value in view.features.items() if name in inputs}
            graphs = {name: graph for name, graph in view.graphs.items() if name in inputs}
            seen = View(view.size, features | outputs, graphs, self.parts[f"{stage}/memory.safetensors"], view.known)
            context = self.contexts.setdefault(stage, Context(self.settings.seed, self.compute, self.pretrained))
            weights, settings = self.parts[f"{stage}/weights.safetensors"], self.settings.section(step.section)
            outputs = load_step(step.module).apply(seen, weights, settings, context)
        return outputs

    def _pretrained(self, name: str) -> Path:
        """The very revision that the model was trained on."""
        revision = self.saved.description["revisions"][name]
        if Path(name).is_absolute() and revision_of(name) != revision:
            raise InputError(
                f"The model was trained on the encoder in {name}, which has moved or changed. Put it back."
            )
        return fetch_model(name, revision)


def _trusted(name: str, changes: Mapping[str, Any]) -> Method:
    """A saved model never causes an import: the caller must name an outside method too."""
    caller = validate(changes).train
    if name not in METHODS and name not in caller.methods:
        raise InputError(
            f"This model uses the outside method {name!r}. If you trust that code, name it with --methods."
        )
    return find_method(name, caller.import_path)
