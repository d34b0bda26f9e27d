"""A stage's memory."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil


@contextmanager
def peak_memory() -> Iterator[Callable[[], float]]:
    """Gives a call for the block's peak so far, in MiB: of the GPU if torch uses one, else of the whole process."""
    process, done, peak = psutil.Process(), threading.Event(), 0
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and cuda.is_initialized():
        cuda.reset_peak_memory_stats()

    def sample() -> float:
        nonlocal peak
        peak = max(peak, process.memory_info().rss)
        return round((cuda.max_memory_allocated() if cuda and cuda.is_initialized() else peak) / 2**20)

    def watch() -> None:
        while not done.wait(0.1):
            sample()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield sample
    finally:
        done.set()


def release_memory() -> None:
    """Give freed memory back to the system. glibc keeps it otherwise, and the next stage's arrays come on top."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None:
        trim(0)
