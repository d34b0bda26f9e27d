"""Calibrated labels, missing links and vectors for graphs whose nodes carry text."""

from typing import TYPE_CHECKING, Any

from nodelore.errors import InputError, NodeloreError, RunFailed, StageError, StorageError

if TYPE_CHECKING:
    from nodelore.api import (
        Method,
        Model,
        Result,
        Results,
        Scores,
        annotate,
        check_method,
        compare,
        load,
        plan,
        resume,
        run,
        update,
    )

__all__ = [
    "InputError",
    "Method",
    "Model",
    "NodeloreError",
    "Result",
    "Results",
    "RunFailed",
    "Scores",
    "StageError",
    "StorageError",
    "annotate",
    "check_method",
    "compare",
    "load",
    "plan",
    "resume",
    "run",
    "update",
]


def __getattr__(name: str) -> Any:
    """The API is imported when first used, so that `--help` and the lower layers do not pay for it."""
    if name not in __all__:
        raise AttributeError(f"module 'nodelore' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("nodelore.api"), name)


def __dir__() -> list[str]:
    return __all__
