"""Ctrl-C in the worker. Prefect and polars may turn it into an error of their own, so it is remembered too."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_heard, _held = threading.Event(), threading.Event()


def listen() -> None:
    def interrupt(*_: object) -> None:
        _heard.set()
        if not _held.is_set():
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


@contextmanager
def held() -> Iterator[None]:
    """Keep Ctrl-C back until `let_through`, or the block's end. In Prefect's own code, it would count as a crash."""
    _held.set()
    try:
        yield
    finally:
        let_through()


def let_through() -> None:
    _held.clear()
    if _heard.is_set():
        raise KeyboardInterrupt


@contextmanager
def unmasked() -> Iterator[None]:
    """After Ctrl-C, the block ends in KeyboardInterrupt, whatever became of the first one."""
    try:
        yield
    finally:
        let_through()
