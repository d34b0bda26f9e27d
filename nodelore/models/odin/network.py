"""Odin's layers and their graph tokens (§4.2 to 4.4).

Only some layers read the neighbours' current states. They cut the encoder into segments, and within a segment each
node is on its own.
"""

from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn

from nodelore.configs.odin import AFTER_LAST, EncoderSettings
from nodelore.errors import StageError
from nodelore.models.odin.aggregator import Aggregator, copying
from nodelore.models.odin.block import blocks_of

CASCADE_SHARE = 0.5  # of the output that the neighbours start with, after the last layer


class Odin(nn.Module):
    def __init__(self, backbone: Any, settings: EncoderSettings) -> None:
        super().__init__()
        blocks = blocks_of(backbone, settings.dropout)
        self.settings, self.embeddings, self.blocks = settings, backbone.embeddings, nn.ModuleList(blocks)
        self.width, depth = backbone.config.hidden_size, len(blocks)
        if wrong := [at for at in settings.graph_layers if not (0 < at < depth or at == AFTER_LAST)]:
            raise StageError(
                f"Layer {wrong[0]} cannot be a TG layer: {settings.model} has layers 0 to {depth - 1}, and layer 0 "
                "takes no graph token. Change odin.encoder.graph_layers or light_odin.encoder.graph_layers."
            )
        self.graph_layers = sorted({depth if at == AFTER_LAST else at for at in settings.graph_layers})
        self.aggregators = nn.ModuleDict()
        for first, end in pairwise([*self.graph_layers, depth]):
            served = blocks[first : end if settings.strategy in ("PE", "PG") else first + 1]
            self.aggregators[str(first)] = Aggregator(
                copying(served) if served else CASCADE_SHARE * torch.eye(self.width)
            )
        cuts = [0, *(at for at in range(1, depth + 1) if self._reads(at)), depth]
        self.segments = [range(*ends) for ends in pairwise(cuts)]
        self.hops = min(settings.hops or len(self.graph_layers), len(self.segments) - 1)
        if settings.frozen_layers is not None:
            nn.ModuleList([self.embeddings, *blocks[: settings.frozen_layers]]).requires_grad_(False)
        self.to(backbone.device).eval()

    def embed(self, tokens: Tensor) -> Tensor:
        """[B, T] -> [B, T, D]."""
        return self.embeddings(input_ids=tokens.long())

    def advance(self, segment: int, states: Tensor, mask: Tensor, *around: Tensor, to_pool: bool = False) -> Tensor:
        """A segment's states [B, T, D]. If they are only `to_pool`, its last layer skips those that `pool` ignores.

        The first segment sees text alone. For a later one, `around` is the mean [B, D] of the neighbours' pooled states
        as it begins, and their number [B]. A segment without layers adds its token to the output.
        """
        layers, bias, token = self.segments[segment], self._bias(mask), None
        for at in layers or [layers.start]:
            token = self._token(at, self.pool(states, mask), token, *around) if segment else None
            first = 1 if to_pool and self.settings.pooling == "cls" and at + 1 == layers.stop else None
            states = self.blocks[at](states, token, bias, first) if layers else states + cast(Tensor, token)[:, None]
        return states

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """[B, T, D], [B, T] -> [B, D]."""
        if self.settings.pooling == "cls":
            return states[:, 0].float()
        return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def vectors(self, pooled: Tensor) -> Tensor:
        """The last pooled states, such that a dot product is their similarity."""
        return nn.functional.normalize(pooled, dim=1) if self.settings.temperature else pooled

    def _token(self, at: int, own: Tensor, previous: Tensor | None, near: Tensor, counts: Tensor) -> Tensor | None:
        """A node without neighbours stands in for them."""
        strategy, near = self.settings.strategy, torch.where(counts[:, None] > 0, near, own)
        if at in self.graph_layers or strategy == "PG":
            return self.aggregators[str(max(layer for layer in self.graph_layers if layer <= at))](own, near)
        if strategy == "ME":
            return (own + counts[:, None] * near) / (1 + counts[:, None])
        return previous if strategy == "PE" else None

    def _reads(self, at: int) -> bool:
        """Whether a layer takes a fresh mean of the neighbours. Once a hop is dropped, a TS layer cannot."""
        if at in self.graph_layers or at == len(self.blocks):
            return at in self.graph_layers
        strategy, kept = self.settings.strategy, self.settings.hops is not None
        after = any(layer < at for layer in self.graph_layers)
        return (strategy == "ME" and (kept or not after)) or (strategy == "PG" and kept and after)

    def _bias(self, mask: Tensor) -> Tensor:
        """The log of how many tokens each key counts as: [B, T] -> [B, 1 + T]."""
        lengths, emphasis = mask.sum(1, keepdim=True), self.settings.emphasis
        return torch.cat([emphasis * lengths if emphasis else torch.ones_like(lengths), mask], dim=1).float().log()
