"""The method contract. A method is a chain of steps; each step is a module with `fit` and `apply`.

    def fit(view: View, labels: Labels, settings, context: Context) -> Arrays     the weights
    def apply(view: View, weights: Arrays, settings, context: Context) -> Arrays  a row for each of the view's nodes

A method's last step returns "probabilities". Whatever an earlier step returns is among the next step's features.
The same `apply` scores the training graph and, later, new nodes: see `View.share`.

For the ranking tasks of `compare`, a chain ends in one function instead, whose vectors are scored by dot product:

    def match(view: View, examples: Examples, settings, context: Context) -> tuple[Vectors, Vectors]

The first has a row for each node, and the second one for each possible answer. This module imports no torch.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from nodelore.configs.compute import Compute
from nodelore.graph.adjacency import Graph

Arrays = dict[str, np.ndarray]
Vectors = np.ndarray | sparse.csr_array

FEATURES = ("keys", "text", "explanation", "vectors", "explained", "lexical", "words", "roles")
GRAPHS = ("given", "strong", "semantic", "hybrid")
# Counts for each node that a step may return, and the columns under which `compare` shows their means.
STATISTICS = {"visited": "walk_nodes", "offered": "raw_tokens", "lengths": "tokens"}


@dataclass(frozen=True)
class View:
    """The `size` nodes to score, with their links.

    In training, that is the whole graph. For new nodes, the graphs have further rows after the first `size`: the
    `known` nodes that they touch, which have no features and are read through `share` alone.

    Features, each with `size` rows, of which a step sees those that it declares:
      keys         uint64, a hash of the id, to draw stable random numbers from
      text         list of str
      explanation  list of str, empty where there is none
      vectors      float32, the frozen encoder's unit vectors of the text
      explained    float32, the same of the explanation; zero where there is none
      lexical      float32, LSA components
      words        scipy CSR, the TF-IDF weights behind them
      roles        float32: HUB, BRIDGE and REGULAR one-hot, log degree, share of STRONG edges, hybrid score

    Graphs:
      given        the user's links
      strong       those that are STRONG
      semantic     INFORM edges, from a node to its kept neighbours
      hybrid       the given and semantic edges whose hybrid score is above the median
    """

    size: int
    features: Mapping[str, Any]
    graphs: Mapping[str, Graph]
    memory: Arrays = field(default_factory=dict)  # what each node of the training graph shows its neighbours
    known: np.ndarray | None = None  # rows of the training graph, or None in training

    def share(self, name: str, values: np.ndarray) -> np.ndarray:
        """Everything that crosses an edge passes through here: [size, ...] -> [size + known, ...].

        In training, `values` is remembered as `name` (the last call wins), and saved with the model. For new nodes,
        their known neighbours' remembered rows are appended. So known nodes stay frozen, and one hop is read.
        """
        if self.known is None:
            self.memory[name] = values
            return values
        return np.concatenate([values, self.memory[name][self.known].astype(values.dtype)])


@dataclass(frozen=True)
class Labels:
    """Class numbers for each node, or -1. Test labels are never here. `val` may be all -1, and so may `train`."""

    train: np.ndarray
    val: np.ndarray
    classes: int
    names: np.ndarray | None = None  # [classes, D], the frozen encoder's vectors of the class names


def class_sizes(numbers: np.ndarray, classes: int) -> np.ndarray:
    """How many of the class numbers are of each class. -1 is of none."""
    return np.bincount(numbers + 1, minlength=classes + 1)[1:]


@dataclass(frozen=True)
class Examples:
    """The few training examples of a ranking task. An answer is a node's row or, given `names`, a position in them."""

    queries: np.ndarray  # [E] rows
    answers: np.ndarray  # [E, 1 + K], the right one and then K wrong ones
    names: list[str] | None = None
    name_vectors: np.ndarray | None = None  # [names, D] of the frozen encoder, for a step that reads "vectors"


class Checkpoints(Protocol):
    def load(self) -> Arrays | None: ...

    def save(self, state: Arrays) -> None: ...


@dataclass(frozen=True)
class Context:
    seed: int = 0
    compute: Compute = field(default_factory=Compute)
    folder: Callable[[str], Path] = Path  # where a pretrained model is, by its name
    checkpoints: Checkpoints | None = None
    previous: Arrays | None = None  # when refitting on more labels: the weights of the first fit
    earlier: Arrays | None = None  # in `fit`: the weights of the method's step before this one
    loaded: dict[str, Any] = field(default_factory=dict)  # `apply` may keep built networks here between calls
    caps: set[str] = field(default_factory=set)  # the caps that cut this step's work
    spread: Callable[..., Iterable[Arrays]] = map  # maps a function over shards, keeping results if interrupted

    def within(self, cap: float, wanted: float, name: str) -> float:
        """The lesser of the two, noting it if that is the cap."""
        if cap < wanted:
            self.caps.add(name)
        return min(cap, wanted)


@dataclass(frozen=True)
class Step:
    name: str  # "" for a method's only step
    module: str
    section: str  # the dotted name of the settings that it is handed
    features: tuple[str, ...]
    graphs: tuple[str, ...] = ()
    reads_labels: bool = True
    version: int = 1
    spreads: bool = False  # what it hands to `Context.spread` can be sent to another machine


@dataclass(frozen=True)
class Method:
    steps: tuple[Step, ...]
    description: str
    refits: bool = False  # cheap enough to fit again on more labels; such a method has one step
    needs_examples: bool = True  # False if class names alone are enough
