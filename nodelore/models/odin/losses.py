"""The contrastive losses: masked node prediction (Odin eq. 5), and its like for class names."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn


def link_loss(vectors: Tensor, nodes: np.ndarray, pairs: np.ndarray, links: sparse.csr_array, scale: float) -> Tensor:
    """Each end of `pairs` [B, 2] picks the other from among the batch's nodes that it is not linked to.

    `vectors` [S, D] belong to `nodes` [S], which are sorted.
    """
    ends = np.searchsorted(nodes, pairs)
    asking, wanted = ends.ravel(), ends[:, ::-1].ravel()
    barred = (links[nodes][:, nodes].toarray() + np.eye(len(nodes)) > 0)[asking]
    barred[np.arange(len(asking)), wanted] = False
    scores = _scores(vectors, vectors, scale).index_select(0, torch.as_tensor(asking, device=vectors.device))
    scores = scores.masked_fill(torch.as_tensor(barred, device=vectors.device), -torch.inf)
    return nn.functional.cross_entropy(scores, torch.as_tensor(wanted, device=vectors.device))


def name_loss(vectors: Tensor, nodes: np.ndarray, queries: np.ndarray, answers: np.ndarray, scale: float) -> Tensor:
    """Each of `queries` [B] picks the first of its `answers` [B, 1 + K] from among all the batch's answers."""
    offered = np.unique(answers)
    asking, candidates = (
        vectors.index_select(0, torch.as_tensor(np.searchsorted(nodes, rows), device=vectors.device))
        for rows in (queries, offered)
    )
    wanted = torch.as_tensor(np.searchsorted(offered, answers[:, 0]), device=vectors.device)
    return nn.functional.cross_entropy(_scores(asking, candidates, scale), wanted)


def _scores(queries: Tensor, candidates: Tensor, scale: float) -> Tensor:
    with torch.autocast(queries.device.type, enabled=False):
        return scale * queries.float() @ candidates.float().T
