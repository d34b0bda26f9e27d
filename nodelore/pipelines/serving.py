"""`serve`: the server, unless the user has one, and the loop that feeds its deployments' runs to workers."""

import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from nodelore.configs.job import JobSettings
from nodelore.errors import InputError, NodeloreError, StageError
from nodelore.pipelines import environment, presence
from nodelore.pipelines.form import Form
from nodelore.pipelines.jobs import checked_jobs
from nodelore.pipelines.launch import Server, own_server

POLL_SECONDS = 2
Say = Callable[[str], None]


def serve(forms: Mapping[str, type[Form]], paths: Sequence[str | Path], port: int, parallel: int, say: Say) -> None:
    """Until interrupted. It takes over the process's environment, which Prefect reads as it is imported."""
    jobs = checked_jobs(paths)
    with presence.sole_serve():
        users = environment.for_users_server()
        port = port if users else _free(port)
        env = users or environment.for_own_server(presence.password()) | environment.at_port(port)
        os.environ.clear()
        os.environ.update(env | environment.QUIET)
        from nodelore.pipelines.schedules import schedule_of

        for file, job in jobs.items():
            schedule_of(file, job)
        with nullcontext(Server(env)) if users else own_server(env, port) as server:
            _dispatch(server, port, forms, jobs, parallel, say)


def _dispatch(
    server: Server, port: int, forms: Mapping[str, type[Form]], jobs: dict[Path, JobSettings], parallel: int, say: Say
) -> None:
    from nodelore.pipelines.client import SERVER_ERRORS, connect, explained
    from nodelore.pipelines.deployments import Deployments
    from nodelore.pipelines.dispatcher import Dispatcher

    server.wait()
    with connect() as client:
        deployments = Deployments(client, forms, say)
        try:
            deployments.register(jobs)
        except SERVER_ERRORS as error:
            raise explained(error) from None
        if server.process:
            presence.publish_port(port)
            say(f"The UI is at http://127.0.0.1:{port}. Log in with the line in {presence.password_file()}.")
        else:
            say("The deployments are on the Prefect server that PREFECT_API_URL names.")
        dispatcher, trouble = Dispatcher(server, client, deployments, parallel, say), None
        try:
            while not server.process or server.process.poll() is None:
                try:
                    dispatcher.turn()
                    presence.beat()
                    trouble = None
                except (NodeloreError, OSError, *SERVER_ERRORS) as error:  # a server restarts, and a disk is cleared
                    message = str(explained(error) if isinstance(error, SERVER_ERRORS) else error)
                    if message != trouble:
                        say(f"{(trouble := message)} Runs wait until then.")
                time.sleep(POLL_SECONDS)
        finally:
            with suppress(*SERVER_ERRORS):
                dispatcher.close()
    raise StageError("The Prefect server has ended: it was killed, or ran out of memory. Start `nodelore serve` again.")


def _free(port: int) -> int:
    """This port if it can be used, or any such for 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
