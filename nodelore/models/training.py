"""The one training loop: AdamW, early stopping, and checkpoints that resume to the same result."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from nodelore.models.contract import Arrays, Context
from nodelore.progress import track

CHECKPOINT_SECONDS = 60.0
POSITION = ("step", "stale", "score", "pieces")


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    weight_decay: float = 0.0
    warmup: float | None = None  # the share of steps over which the rate rises, before it falls to 0; None is constant
    clip: float | None = None  # the largest gradient norm
    check_every: int = 1  # steps between validations
    patience: int = 10  # validations without a gain before stopping
    gains: Mapping[nn.Module, float] = field(default_factory=dict)  # parts that learn at a multiple of the rate

    @classmethod
    def for_tuning(cls, steps: int, learning_rate: float, **others: Any) -> "Schedule":
        """What every pretrained model is tuned with."""
        return cls(steps, learning_rate, weight_decay=0.01, warmup=0.1, clip=1.0, **others)

    def rate(self, step: int) -> float:
        if self.warmup is None:
            return self.learning_rate
        rising = max(self.warmup * self.steps, 1)
        return self.learning_rate * min((step + 1) / rising, (self.steps - step) / max(self.steps - rising, 1), 1)


def train(
    network: nn.Module,
    loss: Callable[[Any], Tensor],
    schedule: Schedule,
    context: Context,
    validate: Callable[[], float] | None = None,
    batches: Sequence[np.ndarray] | None = None,
) -> None:
    """Minimise `loss(step)`. With `validate` (higher is better), end on the best weights that it saw.

    With `batches`, `loss` is given a step's examples instead, and returns their mean. If the device then runs out of
    memory, the batch is taken in twice as many pieces, whose gradients are added.

    Each step is seeded by its number, so a checkpoint needs no random state. The network is left in eval mode.
    """
    weights: list[Tensor] = [weight for weight in network.parameters() if weight.requires_grad]
    state = {
        "weights": [weight.detach() for weight in weights],
        "best": [weight.detach().clone() for weight in weights] if validate else [],
        "means": [torch.zeros_like(weight) for weight in weights],
        "squares": [torch.zeros_like(weight) for weight in weights],
        "counts": [torch.zeros((), device=weight.device) for weight in weights],
    }
    tensors = {f"{group}.{at}": tensor for group, members in state.items() for at, tensor in enumerate(members)}
    gain_of: dict[Tensor, float] = {
        weight: gain for part, gain in schedule.gains.items() for weight in part.parameters()
    }
    gains = [gain_of.get(weight, 1.0) for weight in weights]
    first, stale, best, pieces = 0, 0, -np.inf, 1
    if context.checkpoints and (saved := context.checkpoints.load()):
        first, stale, best, pieces = (saved[name].item() for name in POSITION)
        _copy(list(tensors.values()), [torch.tensor(saved[name]) for name in tensors])

    saved_at = time.monotonic()
    with track("training", schedule.steps - first) as advance:
        for step in range(first, schedule.steps):
            network.train()
            while True:
                parts = [step] if batches is None else np.array_split(batches[step], min(pieces, len(batches[step])))
                try:
                    gradients = _gradients(loss, parts, weights, context.seed * 1_000_003 + step, context)
                    break
                except torch.OutOfMemoryError:
                    if batches is None or pieces >= len(batches[step]):
                        raise
                    pieces *= 2
            _update(state, gradients, gains, schedule, step)
            advance()
            if validate and ((step + 1) % schedule.check_every == 0 or step + 1 == schedule.steps):
                network.eval()
                with torch.no_grad(), tuned(context):
                    score = validate()
                stale += 1
                if score > best:
                    stale, best = 0, score
                    _copy(state["best"], state["weights"])
                if stale >= schedule.patience:
                    break
            if context.checkpoints and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                position = dict(zip(POSITION, map(np.array, (step + 1, stale, best, pieces)), strict=True))
                context.checkpoints.save({name: tensor.cpu().numpy() for name, tensor in tensors.items()} | position)
                saved_at = time.monotonic()
    if best > -np.inf:
        _copy(state["weights"], state["best"])
    network.eval()


@contextmanager
def tuned(context: Context) -> Iterator[None]:
    """Run matrix products in bfloat16, where the device gains from it."""
    with torch.autocast(torch.device(context.compute.device).type, torch.bfloat16, enabled=context.compute.bf16):
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Build networks inside this: their initial weights follow the seed, and the caller's random state is kept."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    """Fill a network from `weights_of`. Other entries in `weights` are passed over."""
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    network.eval()


def _gradients(
    loss: Callable[[Any], Tensor], parts: Sequence[Any], weights: list[Tensor], seed: int, context: Context
) -> list[Tensor]:
    """Of the parts' mean loss, each part counting by its size."""
    torch.default_generator.manual_seed(seed)
    if context.compute.device.startswith("cuda"):
        torch.cuda.manual_seed_all(seed)
    total: list[Tensor] = []
    for part in parts:
        with tuned(context):
            value = loss(part) * (np.size(part) / sum(map(np.size, parts)))
        own = list(torch.autograd.grad(value, weights, allow_unused=True, materialize_grads=True))
        total = list(torch._foreach_add(total, own)) if total else own
    return total


def _update(
    state: dict[str, list[Tensor]], gradients: list[Tensor], gains: list[float], schedule: Schedule, step: int
) -> None:
    # The functional form: the optimizer classes import torch's compiler, which takes longer than a small fit.
    gradients = [gradient.contiguous() for gradient in gradients]
    if schedule.clip:
        norm = torch.nn.utils.get_total_norm(gradients, foreach=True)
        torch._foreach_mul_(gradients, (schedule.clip / (norm + 1e-6)).clamp(max=1))
    groups = state["weights"], gradients, state["means"], state["squares"], state["counts"]
    for gain in set(gains):
        chosen = [own == gain for own in gains]
        weights, slopes, means, squares, counts = (list(compress(group, chosen)) for group in groups)
        adamw(
            *(weights, slopes, means, squares, [], counts),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=gain * schedule.rate(step),
            weight_decay=schedule.weight_decay,
            eps=1e-8,
            maximize=False,
        )


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
