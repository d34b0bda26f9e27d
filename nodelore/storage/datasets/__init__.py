"""The papers' benchmarks, by name."""

DATASETS: dict = {}
