"""The `evaluate` stage: the only one, besides `export`, that sees test labels."""

from typing import Any

import numpy as np

from nodelore.metrics.classification import accuracy, calibration_error, macro_f1, wilson_interval
from nodelore.models.contract import class_sizes
from nodelore.storage.readers.wording import listing
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.views import class_numbers, probabilities_of

DEGREE_BANDS = {"0": 0, "1": 1, "2-3": 2, "4-7": 4, "8-15": 8, "16+": 16}
TELLING = 5  # test nodes of a class, from which missing them all is more than bad luck


def run(work: Work, every_label: bool) -> Output:
    """With `every_label`, the refits have learned the test labels, so only the first fits are scored."""
    test, classes, degree = work["test"], work["classes"]["class"], work["centrality"]["degree"].to_numpy()
    rows = test["row"].to_numpy()
    truth = class_numbers(test, classes, len(degree))[rows]
    values = work["delivered"]["probabilities"][rows]
    predicted, labels = classes.gather(values.argmax(axis=1)).to_numpy(), test["label"].to_numpy()
    right = predicted == labels
    commonest = work["train"]["label"].mode().min() if "train" in work else test["label"].mode().min()
    scores = {
        "accuracy": float(right.mean()),
        "macro_f1": macro_f1(predicted, labels),
        "ece": calibration_error(values.max(axis=1), right),
        "nodes": len(rows),
        "interval": list(wilson_interval(right.sum(), len(rows))),
        "majority_accuracy": float(np.mean(labels == commonest)),
        "by_degree": _by_degree(degree[rows], right),
    }
    methods = probabilities_of(work, "first/") | ({} if every_label else probabilities_of(work, "refit/"))
    facts = {"test": scores, "methods": {name: accuracy(values[rows], truth) for name, values in methods.items()}}

    notes = []
    if unseen := int((truth < 0).sum()):
        notes.append(f"{unseen:,} test nodes have a class that no other node has, and count as mistakes.")
    sizes, found = class_sizes(truth, len(classes)), class_sizes(truth[right], len(classes))
    if len(missed := classes.filter((sizes >= TELLING) & (found == 0))):
        notes.append(f"No test node of these classes was predicted right: {listing(missed)}. Label more of them.")
    others = degree[work["labels"]["label"].is_null().to_numpy()]
    if len(others) and (ours := np.median(others)) < 0.6 * (tested := np.median(degree[rows])):
        notes.append(
            f"Unlabelled nodes have markedly fewer links than the tested ones (median {ours:g} against {tested:g}), "
            "so they may be predicted less well: see the accuracy by degree."
        )
    return Output({"metrics.json": facts}, facts, notes)


def _by_degree(degree: np.ndarray, right: np.ndarray) -> list[dict[str, Any]]:
    bands = np.digitize(degree, list(DEGREE_BANDS.values())) - 1
    return [
        {"degree": name, "nodes": len(members), "accuracy": float(members.mean())}
        for band, name in enumerate(DEGREE_BANDS)
        if len(members := right[bands == band])
    ]
