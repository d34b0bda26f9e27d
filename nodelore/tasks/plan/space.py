"""How much memory and disk a run will take: each stage's bytes for a node, an edge, a class and a character."""

from dataclasses import astuple, dataclass

import numpy as np

from nodelore.tasks.stage import Stage

MIB = 2**20
PROCESSES = 1500 * MIB  # the command, Prefect's server, and the worker with its libraries


@dataclass(frozen=True)
class Sizes:
    nodes: float = 0
    edges: float = 0
    scores: float = 0  # nodes times classes
    characters: float = 0
    weights: float = 0  # of a pretrained model, if the stage has one

    def __matmul__(self, other: "Sizes") -> float:
        return float(np.dot(astuple(self), astuple(other)))


# Memory, then disk. They are for vectors of 384 numbers, and are taken from runs on two cores.
NETWORK = Sizes(5000, 100, 16), Sizes(600, 0, 8)
LINEAR = Sizes(3000, 100, 24), Sizes(0, 0, 8)
STAGES = {
    "explain": (Sizes(500, 0, 0, 8, 5), Sizes(100)),
    "grammar": (Sizes(2000, 100), Sizes(560, 1)),
    "embed": (Sizes(5000, 0, 0, 8, 8), Sizes(2600, 0, 0, 1)),
    "embed/explanations": (Sizes(3000, 0, 0, 0, 8), Sizes(1300)),
    "semantic/candidates": (Sizes(2500, 60), Sizes(30, 6)),
    "semantic/ami": (Sizes(500, 60, 0, 3, 8), Sizes()),
    "semantic": (Sizes(1500, 200), Sizes(80, 12)),
    "links": (Sizes(7000, 150), Sizes(1200)),
    "export": (Sizes(4000, 200, 8), Sizes(6500, 40, 30, 1)),
    "train/folds": (Sizes(5000, 100, 60), Sizes(0, 0, 4)),
    **dict.fromkeys(("train/directed", "train/gcn", "train/sage", "train/gat"), NETWORK),
}
TUNED = Sizes(6000, 60, 8, 4, 40), Sizes(1500, 0, 4, 0, 1)  # any other method with a pretrained model


def footprint(stage: Stage, sizes: Sizes) -> tuple[float, float]:
    """The peak memory of the run's processes during the stage, and the bytes that it writes."""
    other = TUNED if stage.method and stage.models else LINEAR if stage.method else (Sizes(0, 0, 50), Sizes(0, 0, 1))
    memory, disk = STAGES.get(stage.name.removesuffix("/refit"), other)
    return PROCESSES + memory @ sizes, disk @ sizes
