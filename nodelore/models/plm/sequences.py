"""STAGE's sequences: the best tokens of the nodes that a walk visits, within a fixed budget. All array code."""

import numpy as np

CHUNK = 2048


def visited(walks: np.ndarray) -> np.ndarray:
    """Each walk's distinct nodes [S, L], the target last, with -1 in place of a repeat."""
    repeats = np.tril(walks[:, :, None] == walks[:, None, :], -1).any(axis=2)
    return np.where(repeats, -1, walks)[:, ::-1]


def walk_statistics(walks: np.ndarray, tokens: np.ndarray) -> dict[str, np.ndarray]:
    """Each walk's distinct nodes, and the tokens that they offer (STAGE's Table 5)."""
    nodes, lengths = visited(walks), (tokens >= 0).sum(axis=1)
    return {"visited": (nodes >= 0).sum(axis=1), "offered": np.where(nodes >= 0, lengths[nodes], 0).sum(axis=1)}


def quotas(lengths: np.ndarray, shares: np.ndarray, budget: int) -> np.ndarray:
    """Tokens for each node [S, L], separator included: equal for each share, with unused quota handed to the others.

    The level is the highest at which a row fits the budget. The target, last, takes what rounding leaves.
    """
    low, high = np.zeros((len(lengths), 1), int), np.full((len(lengths), 1), budget)
    while (low < high).any():
        level = (low + high + 1) // 2
        fits = np.minimum(lengths, level * shares).sum(axis=1, keepdims=True) <= budget
        low, high = np.where(fits, level, low), np.where(fits, high, level - 1)
    allowed = np.minimum(lengths, low * shares)
    allowed[:, -1] = np.minimum(lengths[:, -1], budget - allowed[:, :-1].sum(axis=1))
    return allowed


def build_sequences(
    walks: np.ndarray, tokens: np.ndarray, ranks: np.ndarray, frame: list[int], budget: int, target_shares: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """`[CLS] neighbour [SEP] ... target [SEP]` for each walk, and where each target starts. Tokens stay in order."""
    opening, separator = frame
    lengths = (tokens >= 0).sum(axis=1)
    shares = np.append(np.ones(walks.shape[1] - 1, int), target_shares)
    sequences, starts = [], []
    for first in range(0, len(walks), CHUNK):
        nodes = visited(walks[first : first + CHUNK])
        wanted = np.where((nodes >= 0) & (lengths[nodes] > 0), lengths[nodes] + 1, 0)
        wanted[:, -1] = lengths[nodes[:, -1]] + 1  # a target without text still has its separator to pool
        allowed = quotas(wanted, shares, budget - 1)
        kept = np.concatenate([ranks[nodes] < allowed[..., None] - 1, allowed[..., None] > 0], axis=2)
        flat = np.pad(tokens[nodes], ((0, 0), (0, 0), (0, 1)), constant_values=separator)[kept]
        bounds = np.cumsum(allowed.sum(axis=1))
        flat = np.insert(flat, np.append(0, bounds[:-1]), opening)
        sequences += np.split(flat, (bounds + np.arange(1, len(bounds) + 1))[:-1])
        starts.append(1 + allowed[:, :-1].sum(axis=1))
    return sequences, np.concatenate(starts)
