"""A frozen encoder: token states and sentence vectors, on the fastest path that the device has."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from nodelore.configs.compute import Compute
from nodelore.graph.parallel import slices
from nodelore.models import int8
from nodelore.models.contract import Arrays
from nodelore.models.pretrained import Tokens
from nodelore.progress import track

T = TypeVar("T")
SHARD = 2048  # texts that are encoded between two saves
RUN = 16


class Encoder:
    def __init__(self, folder: Path, compute: Compute, changed: Arrays | None = None) -> None:
        """`changed` holds fine-tuned weights, which replace the folder's."""
        self.compute, self.tokens = compute, Tokens(folder)
        config = self.tokens.config
        self.fused: Any = None
        self.network: Any = None
        if compute.int8 and int8.supports(config):
            files = [safetensors.numpy.load_file(path) for path in sorted(folder.glob("model*.safetensors"))]
            self.fused = int8.Int8Encoder(config, {k: v for part in files for k, v in part.items()}, changed or {})
        else:
            from nodelore.models.backbone import load_backbone

            self.network = load_backbone(folder, compute, changed)

    def vectors(self, texts: list[str], limit: int) -> np.ndarray:
        """Unit vectors [N, D]: the mean state of each text's first `limit` tokens, special ones included."""
        sequences = [self.tokens.framed(tokens) for tokens in self.tokens(texts, min(limit, self.tokens.longest) - 2)]
        means = np.stack(self.map(sequences, lambda _, states: states.mean(axis=0)))
        return means / np.linalg.norm(means, axis=1, keepdims=True)

    def map(self, sequences: Sequence[np.ndarray], reduce: Callable[[int, np.ndarray], T]) -> list[T]:
        """`reduce(position, states [T, D])` for each sequence. States are dropped as soon as they are reduced."""
        found = self._in_runs(sequences, reduce) if self.fused else self._in_batches(sequences, reduce)
        results = {}
        with track("encoding", len(sequences)) as advance:
            for at, result in found:
                results[at] = result
                advance()
        return [results[at] for at in range(len(sequences))]

    def _in_runs(self, sequences: Sequence[np.ndarray], reduce: Callable[..., T]) -> Iterator[tuple[int, T]]:
        """A thread takes several texts at a time: handing over each short one costs a third of its time."""

        def run(rows: slice) -> list[tuple[int, T]]:
            return [(at, reduce(at, self.fused(sequences[at]))) for at in range(rows.start, rows.stop)]

        with ThreadPoolExecutor(self.compute.threads) as pool:
            yield from chain.from_iterable(pool.map(run, slices(len(sequences), RUN)))

    def _in_batches(self, sequences: Sequence[np.ndarray], reduce: Callable[..., T]) -> Iterator[tuple[int, T]]:
        from nodelore.models.backbone import frozen_states

        return ((at, reduce(at, states)) for at, states in frozen_states(self.network, sequences, self.compute))


@lru_cache(2)
def frozen_encoder(folder: Path, compute: Compute) -> Encoder:
    """A published encoder, which a process loads once for all its shards and stages."""
    return Encoder(folder, compute)
