"""A pretrained Transformer layer with asymmetric attention (Odin eq. 2 to 4)."""

from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nodelore.errors import StageError

# Where each family keeps its layers, and then a layer's parts in the order of `Block`.
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm "
    "intermediate.dense intermediate.intermediate_act_fn output.dense output.LayerNorm",
)
_DISTILBERT = (
    "transformer.layer",
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.activation ffn.lin2 output_layer_norm",
)
FAMILIES = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "distilbert": _DISTILBERT}


class Block(nn.Module):
    def __init__(self, parts: tuple[Any, ...], heads: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out, self.first_norm = parts[:5]
        self.widen, self.activation, self.narrow, self.second_norm = parts[5:]
        self.heads, self.dropout = heads, nn.Dropout(dropout)

    def forward(self, states: Tensor, token: Tensor | None, bias: Tensor, first: int | None = None) -> Tensor:
        """The graph token is a key and a value, never a query: [B, T, D], [B, D], [B, 1 + T] -> [B, T, D].

        `bias` is added to the attention logits. Its first column is the token's. With `first`, only that many
        positions get a new state.
        """
        read = states if token is None else torch.cat([token[:, None].to(states.dtype), states], dim=1)
        states = states[:, :first]
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(states), self.key(read), self.value(read))
        )
        attended = self._attend(query, key, value, bias[:, None, None, -read.shape[1] :])
        states = self.first_norm(states + self.dropout(self.out(attended.transpose(1, 2).flatten(2))))
        return self.second_norm(states + self.dropout(self.narrow(self.activation(self.widen(states)))))

    def _attend(self, query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
        # On a CPU, the fused kernel's backward pass is several times slower in bfloat16 than in float32.
        kind = torch.float32 if query.is_cpu and key.requires_grad else query.dtype
        with torch.autocast(query.device.type, enabled=False):
            query, key, value, bias = (part.to(kind) for part in (query, key, value, bias))
            return scaled_dot_product_attention(query, key, value, bias, dropout_p=self.dropout.p * self.training)


def blocks_of(backbone: Any, dropout: bool) -> list[Block]:
    """A Hugging Face encoder's layers. They share its weights."""
    config = backbone.config
    if config.model_type not in FAMILIES or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise StageError(
            f"Odin cannot be built on a {config.model_type} model. Set odin.encoder.model or light_odin.encoder.model "
            "to a BERT, MiniLM, RoBERTa or DistilBERT."
        )
    layers, parts = FAMILIES[config.model_type]
    backbone.embeddings.dropout.p *= dropout
    return [
        Block(attrgetter(*parts.split())(layer), config.num_attention_heads, backbone.embeddings.dropout.p)
        for layer in attrgetter(layers)(backbone)
    ]
