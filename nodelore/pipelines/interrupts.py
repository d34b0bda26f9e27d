"""Ctrl-C in the worker. Prefect and polars may turn it into an error of their own, so it is remembered too."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_heard = threading.Event()


def listen() -> None:
    def interrupt(*_: object) -> None:
        _heard.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)


@contextmanager
def unmasked() -> Iterator[None]:
    """After Ctrl-C, the block ends in KeyboardInterrupt, whatever became of the first one."""
    try:
        yield
    finally:
        if _heard.is_set():
            raise KeyboardInterrupt
