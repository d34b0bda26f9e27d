"""Child processes that never outlive their parent."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO

GRACE_SECONDS = 8
OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # what Windows has in place of a session


@contextmanager
def child(
    module: str, *arguments: str, env: Mapping[str, str], stdout: int | IO[bytes]
) -> Iterator[subprocess.Popen[bytes]]:
    """A Python process that ends when its input closes: at the end of the block, or when this process dies.

    It has a session of its own, so Ctrl-C reaches only the first process, which ends the others in order.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=stdout, env=env, start_new_session=True, creationflags=OWN_GROUP
    ) as process:
        try:
            yield process
        finally:
            try:
                dismiss(process)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(GRACE_SECONDS)
            finally:
                process.kill()


def parents_pipe() -> IO[bytes]:
    """In a child, its input, moved away from standard input.

    On Windows, importing numpy hangs while a thread reads that. And a stage that read it would take the parent's words.
    """
    pipe = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return pipe


def tell(process: subprocess.Popen[bytes], line: str) -> None:
    assert process.stdin
    with suppress(OSError):  # it has died, which its exit status tells
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()


def dismiss(process: subprocess.Popen[bytes]) -> None:
    """Ask a child to end, without waiting for it."""
    assert process.stdin
    with suppress(OSError):
        process.stdin.close()
