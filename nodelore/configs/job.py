"""Settings of a job that runs again and again, and of the cluster that it may run on."""

from dataclasses import dataclass
from typing import Literal

from nodelore.configs.fields import Section, setting

COMMANDS = {"annotate": "annotate", "predict": "update", "retrain": "run"}  # for each action


@dataclass(frozen=True)
class JobSettings(Section):
    out: str | None = setting(None, "The output folder, where --out names none.")
    cron: str | None = setting(None, "When `nodelore serve` runs the job, such as `0 3 * * *`.")
    timezone: str = setting("UTC", "The schedule's time zone, such as Europe/Paris.")
    action: Literal["annotate", "predict", "retrain"] = setting(
        "retrain", "What `serve` does: re-annotate only, also predict with the existing model, or retrain."
    )
    refit: bool = setting(False, "Fit the glossary, lexical basis, index and thresholds anew.")
    refit_above: float = setting(0.2, "They are fitted anew once this share of nodes or links has changed.", ge=0)
    fitted_by: str | None = setting(None, "The run whose fitted state a new output folder starts from.")


@dataclass(frozen=True)
class ClusterSettings(Section):
    ray: str | None = setting(None, "The address of a Ray cluster, such as auto or 10.0.0.1:6379.")
    cpus: int = setting(1, "The CPUs that each task on the cluster needs, and its threads.", ge=1)
    gpus: float = setting(0.0, "The GPUs that each task on the cluster needs; a part of one is allowed.", ge=0, le=1)
