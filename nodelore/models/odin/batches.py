"""Odin on a batch of nodes with their sampled neighbourhood, for training."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.models.backbone import by_length, padded
from nodelore.models.odin.network import Odin
from nodelore.models.odin.sampling import Hop, Sampler, unfold

Reader = Callable[[int], np.ndarray]  # a node's token ids, special ones included


def encode_batch(network: Odin, read: Reader, roots: np.ndarray, sample: Sampler) -> tuple[Tensor, Tensor]:
    """The roots' vectors [B, D], and their last states [B, T, D]."""
    return encode_hops(network, read, *unfold(roots, sample, len(network.segments) - 1, network.hops))


def encode_hops(network: Odin, read: Reader, nodes: np.ndarray, hops: list[Hop]) -> tuple[Tensor, Tensor]:
    """The same for the last hop's rows, from the `nodes` that the first segment encodes."""
    tokens, mask = padded([read(node) for node in nodes.tolist()], str(next(network.parameters()).device))
    states = _in_chunks(network.begin, tokens, mask)
    for segment, hop in enumerate(hops, 1):
        near, own = mean_of(network.pool(states, mask), hop), torch.as_tensor(hop.own, device=mask.device)
        mask = mask.index_select(0, own)
        states = _in_chunks(partial(network.advance, segment), states.index_select(0, own), mask, *near)
    return network.vectors(network.pool(states, mask)), states


def mean_of(pooled: Tensor, hop: Hop) -> tuple[Tensor, Tensor]:
    """Each row's mean over its sampled neighbours [B, D], and their number [B]."""
    near = torch.as_tensor(hop.near, device=pooled.device)
    values = pooled.index_select(0, near.clamp(min=0).flatten()).unflatten(0, near.shape) * (near >= 0)[..., None]
    counts = (near >= 0).sum(1)
    return values.sum(1) / counts.clamp(min=1)[:, None], counts


def _in_chunks(segment: Callable[..., Tensor], states: Tensor, mask: Tensor, *rest: Tensor) -> Tensor:
    """Run a segment on rows of like length together: that spares padding, and keeps a CPU's work in its cache."""
    lengths = mask.sum(1).tolist()
    chunks = list(by_length(lengths, str(mask.device)))
    order, results = torch.as_tensor(np.concatenate(chunks), device=mask.device), []
    parts = (tensor.index_select(0, order).split(list(map(len, chunks))) for tensor in (states, mask, *rest))
    for chunk, own, real, *others in zip(chunks, *parts, strict=True):
        longest = lengths[chunk[0]]
        result = segment(own[:, :longest], real[:, :longest], *others)
        results.append(nn.functional.pad(result, (0, 0, 0, mask.shape[1] - longest)))
    return torch.cat(results).index_select(0, order.argsort())
