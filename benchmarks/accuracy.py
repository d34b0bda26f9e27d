"""Test accuracy and calibration of a preset, on each graph in a data folder.

python benchmarks/accuracy.py DATA --preset fast [--only cora citeseer] [--labels all] [--leave-out]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from common import finished_job, header, read_graph, row, spread

from nodelore.metrics.classification import calibration_error
from nodelore.tasks.dag.places import CLASSES, DELIVERED, TEST

CASES = [  # graph, labels, seeds
    *((graph, labels, 5) for labels in ("all", "half", "8-shot") for graph in ("cora", "citeseer")),
    ("arxiv_2023_titles", "all", 2),
    ("arxiv_2023_titles", "8-shot", 2),
    ("cora_full", "8-shot", 1),
    ("debian", "all", 1),
]


def measure(folder, labels, seed, preset, changes):
    """A run's summary, with each test node's confidence and whether it was right."""
    job = finished_job(*read_graph(folder, seed, labels), "score", preset=preset, settings=changes)
    values, test, classes = (job.execution.store.load(job.execution.ref(place)) for place in (DELIVERED, TEST, CLASSES))
    values = values["probabilities"][test["row"]]
    return job.run.summary, values.max(axis=1), (classes["class"][values.argmax(axis=1)] == test["label"]).to_numpy()


def calibration(confidences, rights):
    """The mean error, what chance alone would give a perfectly calibrated model, and the error of all seeds pooled."""
    random = np.random.default_rng(0)
    floor = np.mean([calibration_error(c, random.random(len(c)) < c) for c in confidences for _ in range(50)])
    pooled = calibration_error(np.concatenate(confidences), np.concatenate(rights))
    return spread(list(map(calibration_error, confidences, rights))), spread([floor]), spread([pooled])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--only", nargs="*", help="graphs")
    parser.add_argument("--labels", nargs="*", choices=["all", "half", "8-shot"])
    parser.add_argument("--seeds", type=int, help="fewer than the usual number")
    parser.add_argument("--leave-out", action="store_true", help="also without fine-tuning, and each annotation")
    asked = parser.parse_args()
    variants = {"everything": {}, "no refit": {"train.refit": False}}
    if asked.leave_out:  # the annotations are left out of the frozen methods, so that nothing is fine-tuned again
        variants["no fine-tuning"] = frozen = {"train.without": ["finetune", "stage"]}
        for part in ("explanations", "roles", "semantic"):
            variants[f"no fine-tuning, no {part}"] = frozen | {f"train.{part}": False}
        variants["no fine-tuning, no AMI"] = frozen | {"semantic.pairs_per_node": 0}

    header("graph", "labels", "variant", "seeds", "accuracy", "difference", "ECE", "by chance", "pooled", "each method")
    for graph, labels, seeds in CASES:
        if graph in (asked.only or [graph]) and labels in (asked.labels or [labels]):
            first, seeds = None, min(seeds, asked.seeds or seeds)
            for name, changes in variants.items():
                runs = [measure(asked.data / graph, labels, seed, asked.preset, changes) for seed in range(seeds)]
                summaries, confidences, rights = zip(*runs, strict=True)
                scores = np.array([summary["test"]["accuracy"] for summary in summaries])
                first = scores if first is None else first
                board = pl.DataFrame([entry for summary in summaries for entry in summary["leaderboard"]])
                means = board.group_by("method").agg(pl.col("test_accuracy").mean()).sort("method").rows()
                each = ", ".join(f"{method} {100 * mean:.1f}" for method, mean in means)
                accuracy = spread(scores), spread(scores - first)
                row(graph, labels, name, seeds, *accuracy, *calibration(confidences, rights), each)


if __name__ == "__main__":
    main()
