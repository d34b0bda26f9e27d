"""How long a stage will take: the work in it, at the rates of two reference cores, scaled to this machine."""

import json
import timeit
from functools import cached_property
from typing import Any

import numpy as np

from nodelore.configs.annotations import capped
from nodelore.configs.compute import Compute, cpu_has
from nodelore.configs.settings import Settings
from nodelore.models.odin.methods import FAMILY as ODIN
from nodelore.storage.hub import local_folder
from nodelore.storage.items import item_key
from nodelore.tasks import explain
from nodelore.tasks.embed import vector_cache
from nodelore.tasks.plan.space import Sizes
from nodelore.tasks.stage import Stage
from nodelore.tasks.walk.execution import Execution

CHARACTERS_PER_TOKEN = 4.6
MINILM = 6 * 384**2  # layers times width squared: the size of model that the token rates are for
PROBE_SECONDS = 0.0028  # `_pace`'s loop on a reference core
STARTUP, IMPORTS = 6.0, 3.0  # Prefect's start and end; transformers, for the first stage that needs it
# Seconds for a stage that runs no large model: fixed, and for each thousand nodes.
PLAIN = {
    "grammar": (0.4, 0.03),
    "links": (1.5, 0.22),
    "export": (0.5, 0.025),
    "train/folds": (0.6, 0.06),
    "train/stage/gnn": (4.0, 0.3),
    "train/sage": (2.5, 0.8),
    "train/gat": (2.5, 0.8),
    **dict.fromkeys(("train/words", "train/means"), (0.2, 0.01)),
    **dict.fromkeys(("train/smooth", "train/explained"), (0.2, 0.02)),
    **dict.fromkeys(("train/text", "train/directed", "train/gcn"), (0.8, 0.055)),
}


class Estimator:
    def __init__(self, execution: Execution, settings: Settings, compute: Compute) -> None:
        self.execution, self.settings, self.compute = execution, settings, compute
        self.split = execution.history["split"].facts if "split" in execution.history else {}

    def startup(self) -> float:
        return STARTUP * self._pace

    def seconds(self, stage: Stage) -> float:
        if stage.name == "explain":
            return self.explaining["seconds"]
        nodes, section = len(self._texts), stage.settings.get("settings")
        fixed, each = PLAIN.get(stage.name.removesuffix("/refit"), (0.05, 0.005))
        plain = (fixed + each * nodes / 1000) * (
            1 + getattr(section, "trials", 0) * (not stage.name.endswith("/refit"))
        )
        if stage.name == "semantic/candidates":
            plain += 6e-9 * nodes**2 if nodes <= self.settings.semantic.exact_up_to else 8e-5 * nodes
        if stage.name == "embed":
            plain += 0.5 + 3e-7 * self._lengths.sum()
        if stage.models:
            read, learned = self._tokens(stage, section)
            size = self._size(stage.models[0], getattr(section, "layers", None))
            floating = stage.name == "semantic/ami" or stage.method in ("grammar", *ODIN)
            plain += IMPORTS * bool(stage.method or floating) / 2 + size * (
                read / self._rate("float" if floating else "read") + learned / self._rate("learn")
            )
        return float(self._pace * plain)

    def sizes(self, stage: Stage) -> Sizes:
        history, nodes = self.execution.history, len(self._texts)
        edges, classes = history[self.execution.source("graph")].facts["edges"], self.split.get("classes", 0)
        weights = 12 * MINILM * self._size(stage.models[0], None) if stage.models else 0
        return Sizes(nodes, edges, nodes * classes, self._lengths.sum(), weights)

    @cached_property
    def explaining(self) -> dict[str, Any]:
        carried = "explain" in self.execution.fitted and self.settings.explain.mode == "glossary"
        return explain.estimate(
            [] if carried else self._texts, self.settings.explain, self.compute, self.execution.store
        )

    def _tokens(self, stage: Stage, section: Any) -> tuple[float, float]:
        """The tokens that a stage's model reads, and those that it trains on."""
        nodes, semantic, selector = len(self._texts), self.settings.semantic, self.settings.stage.selector

        def own(limit: int, rows: Any = slice(None)) -> float:
            return float(np.minimum(self._lengths[rows] / CHARACTERS_PER_TOKEN + 2, limit).sum())

        def tuned(total: float, share: float) -> tuple[float, float]:
            return total, min(capped(section.tokens_per_node, nodes), section.epochs * total * share)

        share = self.split.get("train", 0) / nodes
        match stage.name:
            case "embed":
                return own(section.tokens, self._new), 0
            case "embed/explanations":
                replied = self.settings.explain.url or self.settings.explain.replies
                return min(200.0, section.tokens) * nodes if replied else 45.0 * self._new.sum(), 0
            case "semantic/ami":  # a pair costs a target twice, a part of a prefix, and the vocabulary's logits
                pairs = min(capped(semantic.pairs_per_node, nodes), (semantic.candidates + 2) * nodes)
                return 3.6 * pairs * own(semantic.tokens) / nodes, 0
            case "train/stage/selector":
                total = own(selector.text_tokens) + nodes * selector.explanation_tokens / 2
                return total + 1.5 * min(selector.sample_tokens, total), 0
            case "train/stage/plm":
                return tuned(min(5 * own(selector.text_tokens), nodes * section.tokens), share)
            case "train/finetune":
                return tuned(own(section.tokens), share)
            case "train/grammar/pretrain":
                return 0, tuned(3.0 * nodes * section.walks * section.walk_length, 1)[1]
            case "train/grammar/classifier":
                return tuned(own(section.text_tokens) + 3.7 * nodes * section.walks * section.walk_length, share)
        if stage.method not in ODIN:
            return 0, 0
        encoder, edges = getattr(section, "encoder", section), self.sizes(stage).edges
        if encoder is section:  # pretraining, where a link brings two nodes
            roots, read = 2 * min(capped(encoder.links_per_node, nodes), encoder.epochs * edges), 0.0
        else:
            roots = min(capped(section.tune.examples_per_node, nodes), section.tune.epochs * share * nodes)
            read = own(encoder.tokens)
        around = (1 + min(2 * edges / nodes, encoder.fanout)) ** len(encoder.graph_layers)
        trained, frozen = roots * around * own(encoder.training_tokens) / nodes, 0.7 * bool(encoder.frozen_layers)
        return read + frozen * trained, 0.6 * (1 - frozen) * trained

    def _rate(self, kind: str) -> float:
        """Tokens a second for a model of MiniLM's size."""
        compute = self.compute
        if compute.device != "cpu":
            return 300_000 if kind == "learn" else 1_000_000
        rates = {"float": 30_000 if compute.bf16 else 9_000, "learn": 7_500 if compute.bf16 else 2_800}
        rates["read"] = (34_000 if cpu_has("AVX512VNNI") else 14_000) if compute.int8 else rates["float"]
        return rates[kind] * (compute.threads / 2) ** 0.8

    def _size(self, model: str, layers: int | None) -> float:
        if not (folder := local_folder(model)):
            return 1.0 if "MiniLM" in model else 4.0
        config = json.loads((folder / "config.json").read_bytes())
        depth = next((config[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in config), 12)
        width = next((config[key] for key in ("hidden_size", "n_embd", "dim") if key in config), 768)
        return min(depth, layers or depth) * width**2 / MINILM

    @cached_property
    def _texts(self) -> list[str]:
        ref = self.execution.ref("graph:texts.parquet")
        return self.execution.store.load(ref)["text"].to_list() if ref else []

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.array(list(map(len, self._texts)))

    @cached_property
    def _new(self) -> np.ndarray:
        """Which texts have no stored vector yet."""
        keys = [item_key(text) for text in self._texts]
        stored = vector_cache(self.execution.store, self.settings.embed, self.compute).get(keys)
        return np.array([key not in stored for key in keys])

    @cached_property
    def _pace(self) -> float:
        """How much slower than a reference core this one is."""
        return float(
            np.clip(min(timeit.repeat("sum(i * i for i in range(100_000))", number=1)) / PROBE_SECONDS, 0.6, 3)
        )
