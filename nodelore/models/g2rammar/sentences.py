"""Tagged walks as tokens (G²rammar eq. 3, 4 and 9). A token is an index into TAGS, or len(TAGS) + a node's row."""

from dataclasses import dataclass, replace

import numpy as np

from nodelore.graph.roles import PATTERNS, walk_patterns
from nodelore.graph.traversal import random_walks
from nodelore.models.contract import View
from nodelore.models.g2rammar.grammars import TAGS, Grammar

ABSENT = -1


@dataclass(frozen=True)
class Sentences:
    tokens: np.ndarray  # [N, T]: each node's walks in a row, with ABSENT where one met a dead end
    vectors: np.ndarray  # [M, E]: the frozen vectors that the node tokens stand for

    def __getitem__(self, row: int) -> np.ndarray:
        return self.tokens[row][self.tokens[row] != ABSENT]


def draw_sentences(view: View, grammar: Grammar, count: int, length: int, *stream: int | str) -> Sentences:
    """`count` tagged walks of `length` nodes from each of the view's nodes."""
    walks, edge_tags = _walk(view, grammar, count, length, stream)
    if view.known is not None:  # the known nodes that these walks name take the place of those that they touch
        view = replace(view, known=np.unique(walks[walks >= 0]))
        walks = np.where(walks < 0, ~walks, view.size + np.searchsorted(np.asarray(view.known), walks))
    roles = None if grammar.roles is None else view.share("roles", grammar.roles)
    tokens = spell(walks.reshape(-1, length), edge_tags.reshape(view.size * count, length - 1, -1), roles)
    return Sentences(tokens.reshape(view.size, -1), view.share("vectors", view.features["vectors"]))


def spell(walks: np.ndarray, edge_tags: np.ndarray, roles: np.ndarray | None) -> np.ndarray:
    """Node, role, edge tags, node, role, ..., pattern (eq. 4): [W, L], [W, L - 1, R], [M] -> [W, T]."""
    nodes = np.stack([len(TAGS) + walks, *([] if roles is None else [roles[walks]])], axis=2)
    steps = np.concatenate([edge_tags, nodes[:, 1:]], axis=2)
    steps[walks[:, 1:] == walks[:, :-1]] = ABSENT
    patterns = [] if roles is None else [TAGS.index(PATTERNS[0]) + walk_patterns(walks, roles)[:, None]]
    return np.hstack([nodes[:, 0], steps.reshape(len(walks), -1), *patterns], dtype=np.int32)


def _walk(
    view: View, grammar: Grammar, count: int, length: int, stream: tuple[int | str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Walks [N, count, L] and their edges' tags [N, count, L - 1, R]. Known row r is r, and new node i is ~i.

    A walk is one step, and then a shorter walk that the neighbour shares. So a new node reads one hop, yet its walks
    reach as far as those that the model trained on.
    """
    rows, numbers, keys = np.arange(view.size), np.arange(count), view.share("keys", view.features["keys"])
    starts = np.repeat(rows if view.known is None else ~rows, count).reshape(-1, count, 1).astype(np.int32)
    walks, tags = starts, np.empty((view.size, count, 0, len(grammar.relations)), np.int8)
    for hop in range(length - 1):
        steps = [random_walks(grammar.adjacency, keys, rows, 1, *stream, hop, number) for number in range(count)]
        source, target = np.stack(steps, axis=1).transpose(2, 0, 1)
        crossed = grammar.edge_tags(source.ravel(), target.ravel()).reshape(view.size, count, 1, -1)
        walks = np.concatenate([starts, view.share(f"walks{hop}", walks)[target, numbers]], axis=2)
        tags = np.concatenate([crossed, view.share(f"tags{hop}", tags)[target, numbers]], axis=2)
    return walks, tags
