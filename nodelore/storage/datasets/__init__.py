"""The papers' benchmarks, by name."""

from nodelore.storage.datasets.catalogue import DATASETS, Dataset
from nodelore.storage.datasets.reading import dataset_fingerprint, read_dataset

__all__ = ["DATASETS", "Dataset", "dataset_fingerprint", "read_dataset"]
