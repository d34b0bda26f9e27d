"""The command line: parse, call the API, print."""

import json
import sys

from cyclopts import CycloptsError

from nodelore.cli import commands, comparing, printing, serving, upkeep, using  # noqa: F401 (they register the commands)
from nodelore.cli.app import app
from nodelore.errors import NodeloreError, RunFailed


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a stage failed, 2 for bad input or usage, and 130 when interrupted."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, exit_on_error=False, result_action="return_value")
    except CycloptsError as error:  # it has printed its own message
        _fail(arguments, str(error), 2)
    except NodeloreError as error:
        printing.say(str(error), style="red")
        _fail([] if isinstance(error, RunFailed) else arguments, str(error), error.exit_status)
    except KeyboardInterrupt as interrupt:
        printing.say(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        _fail(arguments, "Interrupted.", 130)


def _fail(arguments: list[str], cause: str, status: int) -> None:
    if "--json" in arguments:
        print(json.dumps({"format_version": 1, "status": "failed", "notes": [cause]}))
    sys.exit(status)
