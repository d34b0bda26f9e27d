"""Odin on a batch of nodes with their sampled neighbourhood, for training."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.models.backbone import by_length, padded
from nodelore.models.odin.network import Odin
from nodelore.models.odin.sampling import Hop, Sampler, unfold

Reader = Callable[[int], np.ndarray]  # a node's token ids, special ones included


def encode_batch(network: Odin, read: Reader, roots: np.ndarray, sample: Sampler) -> tuple[Tensor, Tensor]:
    """The roots' vectors [B, D], and their last states [B, T, D]."""
    nodes, hops = unfold(roots, sample, len(network.segments) - 1, network.hops)
    inputs: tuple[Tensor, ...] = embedded(network, read, nodes)
    for segment, hop in enumerate(hops):
        pooled, states = run_segment(network, segment, inputs, hop.own)
        inputs = states, inputs[1][hop.own], *mean_of(pooled, hop)
    pooled, states = run_segment(network, len(hops), inputs, np.arange(len(roots)))
    return network.vectors(pooled), states


def embedded(network: Odin, read: Reader, nodes: np.ndarray) -> tuple[Tensor, Tensor]:
    """The first states [B, T, D] and their mask. In one lookup, as its gradient is as large as the vocabulary."""
    tokens, mask = padded([read(node) for node in nodes.tolist()], str(next(network.parameters()).device))
    return network.embed(tokens), mask


def run_segment(network: Odin, segment: int, inputs: tuple[Tensor, ...], kept: np.ndarray) -> tuple[Tensor, Tensor]:
    """Every row's pooled state [B, D], and the states [K, T, D] of the rows `kept`. `inputs` are those of `advance`.

    Rows of like length run together: that spares padding, and keeps a CPU's work in its cache.
    """
    mask, pooled, states = inputs[1], [], []
    lengths, whole = mask.sum(1).cpu().numpy(), np.isin(np.arange(len(mask)), kept)
    groups = np.flatnonzero(whole), np.flatnonzero(~whole)
    chunks = [rows[at] for rows in groups for at in by_length(lengths[rows].tolist(), str(mask.device))]
    order = torch.as_tensor(np.concatenate(chunks), device=mask.device)
    parts = (tensor.index_select(0, order).split(list(map(len, chunks))) for tensor in inputs)
    for (row, *_), own, real, *around in zip(chunks, *parts, strict=True):
        own, real = own[:, : lengths[row]], real[:, : lengths[row]]
        result = network.advance(segment, own, real, *around, to_pool=not whole[row])
        pooled.append(network.pool(result, real))
        if whole[row]:
            states.append(nn.functional.pad(result, (0, 0, 0, mask.shape[1] - lengths[row])))
    places = order.argsort()
    return torch.cat(pooled).index_select(0, places), torch.cat(states).index_select(0, places[kept])


def mean_of(pooled: Tensor, hop: Hop) -> tuple[Tensor, Tensor]:
    """Each row's mean over its sampled neighbours [B, D], and their number [B]."""
    near = torch.as_tensor(hop.near, device=pooled.device)
    values = pooled.index_select(0, near.clamp(min=0).flatten()).unflatten(0, near.shape) * (near >= 0)[..., None]
    counts = (near >= 0).sum(1)
    return values.sum(1) / counts.clamp(min=1)[:, None], counts
