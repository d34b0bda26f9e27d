"""The GraphSAGE step that makes a TG layer's graph token (Odin eq. 1a)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nodelore.models.odin.block import Block

KEY_PENALTY, RIDGE = 0.03, 0.01


class Aggregator(nn.Module):
    """W₁ mean(neighbours) + W₂ own: [B, D], [B, D] -> [B, D]. It starts as `start` times their difference."""

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.neighbours, self.own = nn.Parameter(start.clone()), nn.Parameter(-start)

    def forward(self, own: Tensor, near: Tensor) -> Tensor:
        with torch.autocast(own.device.type, enabled=False):  # the two terms nearly cancel
            return near.float() @ self.neighbours.T + own.float() @ self.own.T


@torch.no_grad()
def copying(blocks: Sequence[Block]) -> Tensor:
    """A matrix W such that attending to the token W x adds about x to a state, in each of the blocks.

    It is the ridge solution of O V W = I, with a penalty on the keys K W so that x does not decide who attends. An
    untrained Odin thus already moves a node towards its neighbours, which random weights take many steps to learn.
    """
    paths = torch.stack([block.out.weight @ block.value.weight for block in blocks]).cpu().double()
    keys = torch.stack([block.key.weight for block in blocks]).cpu().double()
    gram, key_gram = ((matrices.mT @ matrices).sum(0) for matrices in (paths, keys))
    identity = torch.eye(len(gram), dtype=gram.dtype)
    penalty = gram.trace() * (KEY_PENALTY * key_gram / key_gram.trace() + RIDGE * identity / len(gram))
    return torch.linalg.solve(gram + penalty, paths.sum(0).T).float().contiguous()
