"""The command line: parse, call the API, print."""

import io
import json
import sys

from cyclopts import CycloptsError, MissingArgumentError, UnusedCliTokensError

from nodelore.cli import commands, comparing, printing, serving, upkeep, using  # noqa: F401 (they register the commands)
from nodelore.cli.app import app
from nodelore.errors import NodeloreError, RunFailed


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 1 when a stage failed, 2 for bad input or usage, and 130 when interrupted."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a redirected stream on Windows cannot encode every text
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except CycloptsError as error:
        printing.say(cause := _misuse(error), style="red")
        _fail(arguments, cause, 2)
    except NodeloreError as error:
        printing.say(str(error), style="red")
        _fail([] if isinstance(error, RunFailed) else arguments, str(error), error.exit_status)
    except KeyboardInterrupt as interrupt:
        printing.say(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        _fail(arguments, "Interrupted.", 130)


def _misuse(error: CycloptsError) -> str:
    cause = str(error)
    if isinstance(error, UnusedCliTokensError) and error.unused_tokens:
        cause = f"{error.unused_tokens[0]!r} is one argument too many. Put quotes round a value that has spaces."
    elif isinstance(error, MissingArgumentError) and error.argument and not error.keyword:
        cause = f"{error.argument.name} is missing."
    chain = error.command_chain or []
    usage = app[chain[0]].usage if chain else None
    return "\n".join(filter(None, [cause, usage, f"See `{' '.join(['nodelore', *chain])} --help`."]))


def _fail(arguments: list[str], cause: str, status: int) -> None:
    if "--json" in arguments:
        print(json.dumps({"format_version": 1, "status": "failed", "notes": [cause]}))
    sys.exit(status)
