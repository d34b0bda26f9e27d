"""The stages that turn the methods' probabilities into one: `train/blend`, `train/folds` and `train/final`."""

from dataclasses import asdict

import numpy as np

from nodelore.configs.compute import Compute
from nodelore.configs.methods import BlendSettings
from nodelore.errors import StageError
from nodelore.metrics.classification import accuracy
from nodelore.models import blend
from nodelore.models.contract import Context
from nodelore.models.lookup import file_name
from nodelore.storage.readers.wording import count
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import load_labels, load_view, probabilities_of

UNCALIBRATED = "There are no validation labels, so the confidences rank predictions but are not calibrated."
ROUGH_BELOW = 50  # validation labels


def weigh(work: Work, settings: BlendSettings) -> Output:
    """Weigh the methods that finished, on validation labels. A `chosen/` file lets a method's refit run."""
    methods = probabilities_of(work, "first/")
    if not methods:
        raise StageError("No method finished, so there is nothing to blend.")
    labels = load_labels(work, len(next(iter(methods.values()))))
    fitted = blend.fit(methods, labels, settings)
    chosen = {name: values for name, values in methods.items() if fitted.weights[name] > 0}
    rows = labels.val >= 0
    scores = {name: accuracy(values[rows], labels.val[rows]) for name, values in methods.items()}
    scores["blend"] = accuracy(blend.apply(fitted, chosen)[rows], labels.val[rows])
    files = {"blend.json": asdict(fitted)} | {f"chosen/{file_name(name)}.json": True for name in chosen}
    return Output(files, {"weights": fitted.weights, "val_accuracy": scores}, _caution(int(rows.sum())))


def fold(work: Work, settings: BlendSettings, compute: Compute, seed: int) -> Output:
    """Out-of-sample probabilities for the nodes that the methods were trained on."""
    from nodelore.models.folds import out_of_fold

    view = load_view(work)
    values = out_of_fold(view, load_labels(work, view.size), settings, Context(seed, compute))
    return Output({"outputs.safetensors": {"probabilities": values.astype(np.float32)}})


def deliver(work: Work) -> Output:
    """Each node's probabilities, from the best model that was not trained on its label."""
    fitted = blend.Blend(**work["blend"])
    first = {name: values for name, values in probabilities_of(work, "first/").items() if fitted.weights[name] > 0}
    values = blend.apply(fitted, first | probabilities_of(work, "refit/")).astype(np.float32)
    if "folds" in work:
        folds = work["folds"]["probabilities"]
        learned, trained = work["final"]["row"].to_numpy(), work["train"]["row"].to_numpy()
        measured = blend.apply(fitted, {name: rows[learned] for name, rows in first.items()})
        values = blend.widened(values, folds.shape[1], 0)
        values[learned], values[trained] = blend.widened(measured, folds.shape[1], 0), folds[trained]
    return Output({"outputs.safetensors": {"probabilities": values}})


def _caution(validated: int) -> list[str]:
    rough = f"The confidences rest on only {count(validated, 'validation label')}, so they may be far too high."
    return [] if validated >= ROUGH_BELOW else [rough if validated else UNCALIBRATED]
