"""Settings of the stages that read no labels."""

import math
from dataclasses import dataclass

from nodelore.configs.fields import Section, setting

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LINEAR_UP_TO = 4096


def capped(per_node: float | None, nodes: int) -> float:
    """A costly stage's allowance: `per_node` for each node, growing only as the square root past 4,096 nodes."""
    return math.inf if per_node is None else per_node * min(nodes, math.sqrt(nodes * LINEAR_UP_TO))


@dataclass(frozen=True)
class GrammarSettings(Section):
    hub_quantile: float = setting(0.8, "A HUB's degree is above this quantile.", ge=0, le=1)
    bridge_quantile: float = setting(0.75, "A BRIDGE's betweenness is above this quantile.", ge=0, le=1)
    pivots: int = setting(1024, "The most sampled sources for betweenness; exact up to four times as many nodes.", ge=1)
    hashes: int = setting(128, "MinHash functions.", ge=1, le=4096)
    strong_above: float = setting(0.5, "A STRONG edge's Jaccard similarity is above this.", ge=0, le=1)
    strong_quantile: float | None = setting(0.75, "If set, above this quantile instead.", ge=0, le=1)
    walks: int = setting(2, "Annotated walks from each node.", ge=1, le=1000)
    walk_length: int = setting(5, "Nodes in an annotated walk.", ge=2, le=1000)


@dataclass(frozen=True)
class EmbedSettings(Section):
    model: str | None = setting(None, "The frozen encoder. Unset, it is MiniLM-L6, or a multilingual one if need be.")
    tokens: int = setting(256, "Tokens of each text that the encoder reads.", ge=4)


@dataclass(frozen=True)
class SemanticSettings(Section):
    candidates: int = setting(6, "Nearest neighbours that FAISS proposes for each node (K).", ge=1)
    exact_up_to: int = setting(30_000, "Above this many nodes, neighbours come from an approximate index.", ge=100)
    keep: int = setting(4, "Candidates kept as semantic edges (K′).", ge=1)
    model: str = setting("distilbert/distilgpt2", "The causal language model behind AMI.")
    tokens: int = setting(32, "Tokens of each text that AMI reads.", ge=1)
    pairs_per_node: float | None = setting(0.25, "The cap on pairs scored by AMI; 0 loads no model, null is all.", ge=0)
    alpha: float = setting(0.5, "The weight of structure against AMI in hybrid scores.", ge=0, le=1)
