"""Fetching pretrained models ahead of a run."""

from collections import defaultdict
from collections.abc import Sequence

from nodelore.configs.compute import Compute
from nodelore.configs.loader import load_settings
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.storage.hub import fetch_model
from nodelore.tasks import dag
from nodelore.tasks.walk import choices


def download(models: Sequence[str] = (), preset: str | None = None, config: str | None = None) -> dict[str, str]:
    """Each model's folder. A model is NAME or NAME@REVISION; without any, they are those that the settings use."""
    if models and (preset or config):
        raise InputError("Name some models, or give --preset or --config, but not both.")
    folders = {}
    for model in models or models_of(load_settings(config, {"preset": preset} if preset else {})):
        name, _, revision = model.partition("@")
        folders[model] = str(fetch_model(name, revision or None))
    return folders


def models_of(settings: Settings) -> list[str]:
    """Those that a run on labelled text in the Latin script would load."""
    labelled: dict[str, int] = defaultdict(lambda: 1)  # the split's facts: some labels of every kind
    stages = dag.working(choices.resolve(settings, foreign_script=False), "run", Compute("cpu"), labelled)
    return list(dict.fromkeys(name for stage in stages if stage.enabled for name in stage.models))
