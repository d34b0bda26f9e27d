"""What a worker process is asked to do."""

from dataclasses import dataclass
from typing import Any

FLOW = "nodelore"
INTERRUPTED = 130  # a worker's exit status when it was asked to stop


@dataclass(frozen=True)
class Assignment:
    """It has one of `held`, `record` and `refusal`."""

    lease: str  # the id of a deployment's flow run; for a `held` run, the idempotency key of the flow run to make
    held: str | None = None  # a run that the parent has checked and holds
    record: dict[str, Any] | None = None  # a run that the worker is to check and hold
    refusal: str | None = None  # why a deployment's parameters give no run
    progress: bool = False
