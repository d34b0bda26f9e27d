"""The Python interface. It raises exceptions, and leaves the caller's logging, random state and environment alone."""

from nodelore.api.comparing import compare
from nodelore.api.model import Model, Scores, load
from nodelore.api.result import Result, Results
from nodelore.api.running import annotate, demo, plan, resume, run, update
from nodelore.models.checking import check_method
from nodelore.models.own import OwnMethod as Method

__all__ = [
    "Method",
    "Model",
    "Result",
    "Results",
    "Scores",
    "annotate",
    "check_method",
    "compare",
    "demo",
    "load",
    "plan",
    "resume",
    "run",
    "update",
]
