"""Odin on every node, one segment at a time, so that each text passes each layer once."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from nodelore.graph.adjacency import row_means
from nodelore.models.backbone import by_length, padded
from nodelore.models.contract import Context
from nodelore.models.odin.batches import Reader
from nodelore.models.odin.network import Odin
from nodelore.models.odin.sampling import reaches
from nodelore.models.training import tuned
from nodelore.progress import track

SORTED = 4096  # texts that are sorted by length together
IN_MEMORY = 128 << 20  # bytes of token states; more wait for the next segment in a temporary file

Share = Callable[[str, np.ndarray], np.ndarray]  # see `View.share`
Inputs = Iterator[tuple[np.ndarray, Tensor, Tensor, tuple[Tensor, ...]]]  # some rows, and what `Odin.advance` takes


@torch.no_grad()
def encode_graph(network: Odin, read: Reader, links: sparse.csr_array, share: Share, context: Context) -> np.ndarray:
    """The vectors [N, D] of the nodes whose neighbours are the rows of `links` [N, N + known]."""
    size, device, means = links.shape[0], context.compute.device, row_means(links)
    plan, counts = reaches(len(network.segments) - 1, network.hops), np.diff(links.indptr)
    pooled: dict[tuple[int, int], np.ndarray] = {}  # by segment and reach, as are the files
    files: dict[tuple[int, int], IO[bytes]] = {}

    def begun() -> Inputs:
        for start in range(0, size, SORTED):
            sequences = [read(row) for row in range(start, min(start + SORTED, size))]
            for chunk in by_length(list(map(len, sequences)), device):
                tokens, mask = padded([sequences[at] for at in chunk], device)
                yield start + np.array(chunk), network.embed(tokens), mask, ()

    def continued(segment: int, reach: int) -> Inputs:
        shown = share(f"{segment}.{reach}", pooled.pop((segment - 1, reach - 1))) if reach else None
        for rows, states, mask in _stored(files[segment - 1, min(reach, segment - 1)], size, device):
            near = np.zeros((len(rows), network.width), np.float32) if shown is None else means[rows] @ shown
            around = near, counts[rows] * (reach > 0)
            yield rows, states, mask, tuple(torch.as_tensor(part, device=device) for part in around)

    with ExitStack() as stack, tuned(context), track("encoding", size * sum(map(len, plan))) as advance:
        for segment, wanted in enumerate(plan):
            for reach in wanted:
                pooled[segment, reach] = np.empty((size, network.width), np.float32)
                files[segment, reach] = stack.enter_context(SpooledTemporaryFile(IN_MEMORY))
                for rows, states, mask, around in continued(segment, reach) if segment else begun():
                    states = network.advance(segment, states, mask, *around, to_pool=segment + 1 == len(plan))
                    pooled[segment, reach][rows] = network.pool(states, mask).cpu().numpy()
                    if segment + 1 < len(plan):
                        _store(files[segment, reach], rows, states.half() if context.compute.bf16 else states, mask)
                    advance(len(rows))
            for reach in plan[segment - 1] if segment else ():
                files[segment - 1, reach].close()
    return network.vectors(torch.from_numpy(pooled[len(plan) - 1, network.hops])).numpy()


def _store(file: IO[bytes], rows: np.ndarray, states: Tensor, mask: Tensor) -> None:
    for array in (rows, states.cpu().numpy(), mask.cpu().numpy()):
        np.lib.format.write_array(file, array, allow_pickle=False)


def _stored(file: IO[bytes], size: int, device: str) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
    file.seek(0)
    while size:
        rows, states, mask = (np.lib.format.read_array(file) for _ in range(3))
        size -= len(rows)
        yield rows, torch.as_tensor(states, device=device).float(), torch.as_tensor(mask, device=device)
