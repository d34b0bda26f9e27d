"""A frozen causal language model that also reads grammar tokens and node tokens (G²rammar §4.2)."""

import math
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from peft import LoraConfig, LoraModel
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn

from nodelore.configs.compute import Compute
from nodelore.errors import InputError
from nodelore.models.backbone import load_pretrained
from nodelore.models.contract import Arrays
from nodelore.models.g2rammar.grammars import TAGS
from nodelore.models.pretrained import Tokens

NODE_GAIN = 6.0  # a node token starts about this many times as long as a word's, or its position would drown it
LORA_GAIN = 2  # LoRA's alpha over its rank


class Reader(nn.Module):
    """The vocabulary is the backbone's words, then TAGS, then nodes. No text can spell a tag or a node."""

    def __init__(self, folder: Path, layers: int | None, node_width: int, compute: Compute) -> None:
        super().__init__()
        self.tokens = Tokens(folder)
        self.backbone = _load_backbone(folder, self.tokens.config, layers, compute)
        table, config = self.backbone.get_input_embeddings().weight, self.backbone.config
        self.words, self.layers = len(table), config.num_hidden_layers
        self.opening = next(token for token in (config.bos_token_id, config.eos_token_id, 0) if token is not None)
        names = self.tokens([f" {tag.lower()}" for tag in TAGS], 8)
        self.tags = nn.Parameter(torch.stack([table[name.tolist()].float().mean(0) for name in names]))
        self.scale = NODE_GAIN * self.tags.detach().square().mean().sqrt().item()
        self.projection = nn.Linear(node_width, table.shape[1])
        self.to(compute.device)

    def forward(self, tokens: Tensor, nodes: Tensor) -> Tensor:
        """Hidden states: [B, T], and the tokens [M, D] of the nodes that they number -> [B, T, D].

        Padding comes last, so causal attention needs no mask.
        """
        words = self.backbone.get_input_embeddings()(tokens.clamp(max=self.words - 1))
        added = nn.functional.embedding((tokens - self.words).clamp(min=0), torch.cat([self.tags, nodes.float()]))
        inputs = torch.where((tokens < self.words)[..., None], words, added.to(words.dtype))
        return self.backbone(inputs_embeds=inputs, use_cache=False).last_hidden_state.float()

    def embed_nodes(self, tokens: Tensor, vectors: np.ndarray, dropout: float = 0) -> tuple[Tensor, Tensor]:
        """The batch with its nodes renumbered from 0, and their tokens W_p x: [B, T], [N, E] -> [B, T], [M, D]."""
        first = self.words + len(TAGS)
        rows, numbers = (tokens[tokens >= first] - first).unique(return_inverse=True)
        x = torch.tensor(vectors[rows.cpu().numpy()], device=tokens.device) * math.sqrt(vectors.shape[1])
        nodes = self.scale * self.projection(nn.functional.dropout(x, dropout))
        return tokens.masked_scatter(tokens >= first, first + numbers), nodes

    def sequence(self, text: np.ndarray, walks: np.ndarray) -> np.ndarray:
        """The opening token, as much of the text as fits, and the walks."""
        room = self.tokens.longest - 1 - len(walks)
        if room < 0:
            raise InputError(
                f"A node's walks take {len(walks)} tokens, and the backbone reads {self.tokens.longest} in all. "
                "Lower `walks` or `walk_length` in g2rammar.pretrain and g2rammar.classifier."
            )
        return np.concatenate([[self.opening], text[:room], self.words + walks]).astype(np.int64)

    def start_projection(self, vectors: np.ndarray) -> None:
        """A rotation of the centred vectors, which keeps every distance between nodes."""
        weight, bias = self.projection.weight.data, self.projection.bias.data
        weight.copy_(nn.init.orthogonal_(torch.empty(weight.shape), math.sqrt(max(len(weight) / weight.shape[1], 1))))
        bias.copy_(-weight @ weight.new_tensor(vectors.mean(axis=0)) * math.sqrt(vectors.shape[1]))

    def add_adapter(self, name: str, rank: int) -> None:
        """A trainable LoRA on every linear layer. Rank 0 adds none."""
        if not rank:
            return
        config = LoraConfig(r=rank, lora_alpha=LORA_GAIN * rank, target_modules="all-linear")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft finds GPT-2's transposed layout by itself
            self.backbone = LoraModel(self.backbone, config, name)
        for layer in self.backbone.modules():
            if isinstance(layer, LoraLayer):
                nn.ModuleList([layer.lora_A, layer.lora_B]).float()  # bfloat16 would round small updates away
                layer.cast_input_dtype_enabled = False  # autocast would only cast it back

    def fold_adapter(self) -> None:
        """W ← W + BA. The adapter is frozen from here on, and costs no time."""
        if isinstance(self.backbone, LoraModel):
            self.backbone = self.backbone.merge_and_unload()

    def learned(self) -> Arrays:
        """The weights that train, which never include the backbone's own."""
        return {name: weight.detach().cpu().numpy().copy() for name, weight in self._trainable().items()}

    def restore(self, weights: Arrays) -> None:
        """Fill the weights that train from `learned`. Other entries are passed over."""
        for name, weight in self._trainable().items():
            weight.data.copy_(torch.tensor(weights[name]))

    def train(self, mode: bool = True) -> Self:
        """The backbone's dropout stays off: it is slow on a CPU, and new walks in each pass are noise already."""
        return super().train(False)

    def _trainable(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


def _load_backbone(folder: Path, config: dict[str, Any], layers: int | None, compute: Compute) -> Any:
    options: dict[str, Any] = {"dtype": torch.bfloat16 if compute.bf16 else torch.float32}
    if layers and layers < config.get("num_hidden_layers", config.get("n_layer", math.inf)):
        options["num_hidden_layers"] = layers
        if "layer_types" in config:
            options["layer_types"] = config["layer_types"][:layers]
    if config.get("activation_function") == "gelu_new":
        options["activation_function"] = "gelu_pytorch_tanh"  # the same function, in one kernel
    return load_pretrained("AutoModel", folder, compute, **options).requires_grad_(False)
