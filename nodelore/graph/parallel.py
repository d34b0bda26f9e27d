"""Array code on every core. numpy and scipy let other threads run while they work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from nodelore.configs.compute import cores

T = TypeVar("T")
R = TypeVar("R")


def in_threads(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, with only a few results held ahead. `--threads` reaches a run's process as OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(limit) if limit.isdigit() else cores()
    if threads <= 1 or (isinstance(items, list) and len(items) == 1):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order(lambda item: pool.submit(function, item), Future.result, items, 2 * threads)


def in_order(start: Callable[[T], R], finish: Callable, items: Iterable[T], ahead: int) -> Iterator:
    """`finish(start(item))` for each item in turn, with up to `ahead` of them started."""
    started: deque[R] = deque()
    for item in items:
        started.append(start(item))
        if len(started) >= ahead:
            yield finish(started.popleft())
    yield from map(finish, started)


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
