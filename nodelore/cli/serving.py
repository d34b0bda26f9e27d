"""The `serve` command."""

import signal
import sys
from datetime import datetime
from typing import Annotated

from cyclopts import Parameter, validators

from nodelore.cli import printing
from nodelore.cli.app import command
from nodelore.errors import NodeloreError


@command(8, "[JOB.yaml ...]")
def serve(
    *jobs: str,
    port: Annotated[int, Parameter(metavar="N", validator=validators.Number(gte=0, lte=65535))] = 4200,
    parallel: Annotated[int, Parameter(metavar="N", validator=validators.Number(gte=1))] = 2,
    check: bool = False,
) -> None:
    """Start Prefect's UI, with forms that start runs, and run jobs on their schedules.

    With PREFECT_API_URL set, it starts no server, and serves the deployments on that one.

    Parameters
    ----------
    jobs
        Job files, or folders of them. A job is remembered until you delete it in the UI.
    port
        The UI's port on 127.0.0.1; 4200 by default, and any free one for 0.
    parallel
        The most runs at once; 2 by default.
    check
        Start nothing, and exit with 0 only if `serve` is running and reaches its server.
    """
    from nodelore.pipelines.presence import is_healthy

    if check:
        if not is_healthy():
            raise NodeloreError("`nodelore serve` is not running for this NODELORE_HOME, or cannot reach its server.")
        return
    from nodelore.api.serving import FORMS
    from nodelore.pipelines import serving

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # a service manager's way to ask
    serving.serve(FORMS, jobs, port, parallel, lambda line: printing.say(f"{datetime.now():%Y-%m-%d %H:%M:%S} {line}"))
