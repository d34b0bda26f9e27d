"""The command line: parse, call the API, print."""

import sys

from cyclopts import CycloptsError

from nodelore.cli import printing
from nodelore.cli.commands import app
from nodelore.errors import NodeloreError


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a stage failed, 2 for bad input or usage, and 130 when interrupted."""
    try:
        app(arguments, exit_on_error=False, result_action="return_value")
    except CycloptsError:
        sys.exit(2)
    except NodeloreError as error:
        printing.say(str(error), style="red")
        sys.exit(error.exit_status)
    except KeyboardInterrupt as interrupt:
        printing.say(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        sys.exit(130)
