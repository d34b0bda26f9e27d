"""The exceptions that nodelore raises. Each message names the cause and the next step."""

from typing import Any


class NodeloreError(Exception):
    """Base class. The command line prints the message and exits with `exit_status`."""

    exit_status = 1


class InputError(NodeloreError, ValueError):
    """A file, column, setting or saved model cannot be used as given."""

    exit_status = 2


class StorageError(NodeloreError):
    """The store or the output folder could not be read or written. It stops the whole run."""


class StageError(NodeloreError):
    """A stage failed. Finished work is kept, and `resume` goes on from there."""


class RunFailed(StageError):
    """A run did not complete. `result` has its summary, and its tables too if only a method failed."""

    def __init__(self, cause: str, run: str, exit_status: int = 1, result: Any = None) -> None:
        super().__init__(cause, run)
        self.run, self.exit_status, self.result = run, exit_status or 1, result

    def __str__(self) -> str:
        return f"{self.args[0]}\nFinished work is kept. To go on: nodelore resume {self.run}"
