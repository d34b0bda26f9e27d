"""The one task that runs any step of any method."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nodelore.configs.compute import Compute
from nodelore.models.checking import check_probabilities
from nodelore.models.contract import STATISTICS, Context
from nodelore.models.lookup import load_step
from nodelore.storage.hub import fetch_model
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import halved, load_labels, load_view


def run(work: Work, module: str, settings: Any, compute: Compute, seed: int) -> Output:
    step, view = load_step(module), load_view(work, widen=":" in module)  # an outside method gets float32
    labels = load_labels(work, view.size) if "classes" in work else None
    context = step_context(work, compute, seed)
    weights = step.fit(view, labels, settings, context)
    scoring = replace(view, memory={})
    outputs = step.apply(scoring, weights, settings, context)
    if labels and "probabilities" in outputs:
        check_probabilities(outputs, view.size, labels.classes)
    files = {"weights": weights, "memory": halved(scoring.memory), "outputs": outputs}
    facts = {"caps": sorted(context.caps)} | {
        name: float(np.mean(outputs[name])) for name in STATISTICS if name in outputs
    }
    return Output({f"{name}.safetensors": arrays for name, arrays in files.items()}, facts)


def step_context(work: Work, compute: Compute, seed: int) -> Context:
    earlier = work.get("previous"), work.get("earlier/weights")
    spread = partial(work.checkpoints.shards, spread=work.spread)
    return Context(seed, compute, fetch_model, work.checkpoints, *earlier, spread=spread)
