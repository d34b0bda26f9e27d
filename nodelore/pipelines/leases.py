"""This home's flow runs that may still be open on a server.

A lease is a file, made before its flow run starts and removed once that is known to have ended. Its lock is held for as
long as the run's processes live. So a lease whose lock is free is a run of this home that is surely dead.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nodelore.pipelines.environment import is_own
from nodelore.storage.formats import key_of
from nodelore.storage.home import home, writing


def lease_path(env: Mapping[str, str], name: str) -> Path:
    """`name` is the flow run's id, or else its idempotency key."""
    return _folder(env) / f"{name}.open"


@contextmanager
def leasing(env: Mapping[str, str], name: str) -> Iterator[None]:
    path = lease_path(env, name)
    with ExitStack() as held:
        with writing(path):
            held.enter_context(_locked(path, timeout=-1))
            path.touch()
        yield


def abandoned(env: Mapping[str, str]) -> Iterator[Path]:
    """Each lease that no process holds. It is locked until the next is asked for."""
    for path in sorted(_folder(env).glob("*.open")):
        with suppress(Timeout), _locked(path, timeout=0):
            yield path


@contextmanager
def _locked(path: Path, timeout: float) -> Iterator[None]:
    with FileLock(path.with_suffix(".lock"), timeout=timeout):
        yield
    if not path.exists():
        with suppress(OSError):
            path.with_suffix(".lock").unlink()


def _folder(env: Mapping[str, str]) -> Path:
    return home() / "flows" / ("own" if is_own(env) else key_of(env["PREFECT_API_URL"].rstrip("/"))[:16])
