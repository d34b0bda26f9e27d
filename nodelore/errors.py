"""The exceptions that nodelore raises. Each message names the cause and the next step."""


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
