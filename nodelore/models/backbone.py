"""Any Hugging Face encoder in torch, fed batches of like length so that little is padding."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nodelore.configs.compute import Compute
from nodelore.models.contract import Arrays
from nodelore.models.pretrained import check_names

BATCH_TOKENS = {"cpu": 2048, "cuda": 65536}


def load_pretrained(kind: str, folder: Path, compute: Compute, **options: Any) -> Any:
    """A model of one of transformers' `Auto` kinds, from safetensors and the library's own code."""
    import transformers

    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()  # unused heads are expected
    logging.disable_progress_bar()
    try:
        with torch.random.fork_rng(devices=[]):
            load = getattr(transformers, kind).from_pretrained
            return load(folder, use_safetensors=True, trust_remote_code=False, **options).to(compute.device).eval()
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_backbone(folder: Path, compute: Compute, changed: Arrays | None = None) -> Any:
    # On a CPU, the fused attention's backward pass takes several times as long as plain products do.
    attention = "eager" if compute.device == "cpu" else None
    network = load_pretrained("AutoModel", folder, compute, dtype=torch.float32, attn_implementation=attention)
    network.pooler = None
    load_changed(network, changed or {})
    return network


def changed_weights(network: nn.Module) -> Arrays:
    """The weights that training moves, in half precision."""
    trained = ((name, weight) for name, weight in network.named_parameters() if weight.requires_grad)
    return {name: weight.detach().half().cpu().numpy() for name, weight in trained}


def load_changed(network: nn.Module, changed: Arrays) -> None:
    check_names(changed, network.state_dict())
    network.load_state_dict({name: torch.tensor(value) for name, value in changed.items()}, strict=False)


def padded(sequences: Sequence[np.ndarray], device: str) -> tuple[Tensor, Tensor]:
    """Values [B, T, ...], and the mask [B, T] of those that are real."""
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max()) < lengths[:, None]
    values = np.zeros(mask.shape + sequences[0].shape[1:], sequences[0].dtype)
    values[mask] = np.concatenate(sequences)
    return torch.from_numpy(values).to(device), torch.from_numpy(mask).to(device)


def by_length(lengths: Sequence[int], device: str) -> Iterator[list[int]]:
    """Batches of positions, longest first, each within the device's token budget."""
    budget = BATCH_TOKENS.get(torch.device(device).type, 8192)
    order = np.argsort(-np.array(lengths), kind="stable").tolist()
    start = 0
    while start < len(order):
        count = max(budget // max(lengths[order[start]], 1), 1)
        yield order[start : start + count]
        start += count


def frozen_states(network: Any, sequences: Sequence[np.ndarray], compute: Compute) -> Iterator[tuple[int, np.ndarray]]:
    """Each sequence's position and last hidden states [T, D], in no set order."""
    for batch in by_length([len(sequence) for sequence in sequences], compute.device):
        tokens, mask = padded([sequences[at] for at in batch], compute.device)
        with torch.inference_mode(), torch.autocast(tokens.device.type, torch.bfloat16, enabled=compute.bf16):
            states = network(input_ids=tokens.long(), attention_mask=mask).last_hidden_state.float().cpu().numpy()
        yield from ((at, rows[: len(sequences[at])]) for at, rows in zip(batch, states, strict=True))
