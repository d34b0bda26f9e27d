"""Scoring new nodes with a saved model, through the same `apply` functions as its training graph. It reads one hop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from nodelore.graph.adjacency import Graph
from nodelore.models import blend
from nodelore.models.contract import Arrays, Context, View
from nodelore.models.lookup import load_step
from nodelore.tasks import candidates, explain, grammar, links, semantic
from nodelore.tasks.embed import sentence_vectors
from nodelore.tasks.using.saved import SavedModel, callers_environment
from nodelore.text import lexical
from nodelore.text.neighbours import nearest

UNEXPLAINED = (
    "This model was trained on an LLM's explanations, and the new nodes have none, so they may be predicted much less "
    "well. Give --llm-url or --llm-replies."
)


@dataclass(frozen=True)
class Annotated:
    """New nodes as methods see them, and as the annotation tables show them."""

    view: View
    annotations: pl.DataFrame


class Scorer(SavedModel):
    @callers_environment()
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

    @callers_environment()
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

    def caution(self, explained: bool) -> list[str]:
        """The note for new nodes that lack the replies which the model reads."""
        return [UNEXPLAINED] if self.takes_replies and not explained else []

    def _features(self, texts: list[str], replies: list[str | None] | None) -> tuple[dict[str, Any], list[str | None]]:
        words, components = lexical.apply(self.lexicon, texts)
        features = {"text": texts, "words": words, "lexical": components, "vectors": self._embed(texts)}
        if "glossary.parquet" not in self.parts:
            return features, [None] * len(texts)
        glossary = self.parts["glossary.parquet"]
        explanations = (
            replies
            if replies and glossary.is_empty()
            else explain.apply(texts, glossary, self.settings.explain, self.generator)
        )
        features["explanation"] = filled = [explanation or "" for explanation in explanations]
        return features | {"explained": self._embed(filled)}, explanations

    def _embed(self, texts: list[str]) -> np.ndarray:
        return sentence_vectors(self.encoder, texts, self.settings.embed).astype(np.float32)

    @callers_environment()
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
