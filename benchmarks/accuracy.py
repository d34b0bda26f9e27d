"""Test accuracy and calibration of a preset, on each graph in a data folder.

python benchmarks/accuracy.py DATA --preset fast [--only cora citeseer] [--labels all] [--leave-out]
"""

import argparse
from pathlib import Path

import numpy as np
from common import header, read_graph, row, run_here, spread

from nodelore.configs.loader import load_settings, study_file

CASES = [  # graph, labels, seeds
    *((graph, labels, 5) for labels in ("all", "half", "8-shot") for graph in ("cora", "citeseer")),
    ("arxiv_2023_titles", "all", 2),
    ("arxiv_2023_titles", "8-shot", 2),
    ("cora_full", "8-shot", 1),
    ("debian", "all", 1),
]


def measure(folder, labels, seeds, preset, changes):
    graphs = (read_graph(folder, seed, labels) for seed in range(seeds))
    return [run_here(*graph, "score", preset=preset, settings=changes).summary for graph in graphs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--only", nargs="*", help="graphs")
    parser.add_argument("--labels", nargs="*", choices=["all", "half", "8-shot"])
    parser.add_argument("--seeds", type=int, help="fewer than the usual number")
    parser.add_argument("--leave-out", action="store_true", help="also without each annotation, and without the refit")
    asked = parser.parse_args()
    variants = {"everything": {}, "no refit": {"train.refit": False}}
    if asked.leave_out:
        variants |= load_settings(study_file("annotations")).compare.variants

    header("graph", "labels", "variant", "seeds", "accuracy", "paired difference", "calibration error", "each method")
    for graph, labels, seeds in CASES:
        if graph in (asked.only or [graph]) and labels in (asked.labels or [labels]):
            first, seeds = None, min(seeds, asked.seeds or seeds)
            for name, changes in variants.items():
                runs = measure(asked.data / graph, labels, seeds, asked.preset, changes)
                scores, errors = (np.array([run["test"][key] for run in runs]) for key in ("accuracy", "ece"))
                first = scores if first is None else first
                boards = [{entry["method"]: entry["test_accuracy"] for entry in run["leaderboard"]} for run in runs]
                each = ", ".join(f"{m} {100 * np.mean([board[m] for board in boards]):.1f}" for m in sorted(boards[0]))
                row(graph, labels, name, seeds, spread(scores), spread(scores - first), spread(errors), each)


if __name__ == "__main__":
    main()
