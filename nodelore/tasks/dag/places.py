"""Shorthand for declaring stages, and the addresses of the files that many of them read."""

from typing import Any

from nodelore.tasks.stage import Stage
from nodelore.tasks.views import SOURCES

NODES, TEXTS, LABELS = (f"graph:{name}.parquet" for name in ("nodes", "texts", "labels"))
CLASSES, TRAIN, VAL, TEST, FINAL = (f"split:{name}.parquet" for name in ("classes", "train", "val", "test", "final"))
FIRST_CLASSES = "split:first_classes.parquet"  # the start of CLASSES: all but those that only test nodes have
CENTRALITY, DELIVERED = "grammar:centrality.parquet", "train/final:outputs.safetensors"


def stage(name: str, function: str, *parts: Any, **options: Any) -> Stage:
    """A Stage whose function is in this package."""
    return Stage(name, f"nodelore.tasks.{function}", *parts, **options)


def view(*names: str) -> dict[str, str]:
    """The inputs from which `load_view` gives these features and graphs."""
    return {name: SOURCES[name] for name in names}
