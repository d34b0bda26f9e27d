"""The Python interface. It raises exceptions, and leaves the caller's logging, random state and environment alone."""

from nodelore.api.model import Model, Scores, load
from nodelore.api.result import Result
from nodelore.api.running import annotate, demo, plan, resume, run

__all__ = ["Model", "Result", "Scores", "annotate", "demo", "load", "plan", "resume", "run"]
