"""The one task that runs any step of any method."""

import importlib
from dataclasses import replace
from typing import Any

from nodelore.configs.compute import Compute
from nodelore.models.contract import Context
from nodelore.storage.checkpoints import StoredCheckpoints
from nodelore.storage.hub import fetch_model
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import halved, load_labels, load_view


def run(work: Work, module: str, settings: Any, compute: Compute, seed: int) -> Output:
    step, view = importlib.import_module(module), load_view(work)
    checkpoints = StoredCheckpoints(work.store, work.key)
    context = Context(seed, compute, fetch_model, checkpoints, work.get("previous"), work.get("earlier/weights"))
    weights = step.fit(view, load_labels(work, view.size) if "classes" in work else None, settings, context)
    scoring = replace(view, memory={})
    outputs = step.apply(scoring, weights, settings, context)
    checkpoints.clear()
    files = {"weights": weights, "memory": halved(scoring.memory), "outputs": outputs}
    return Output({f"{name}.safetensors": arrays for name, arrays in files.items()})
