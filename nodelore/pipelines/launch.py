"""Starting the processes of a run. This module does not import Prefect."""

import json
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from nodelore.errors import StageError
from nodelore.pipelines import environment, presence
from nodelore.pipelines.assignment import INTERRUPTED, Assignment
from nodelore.pipelines.leases import leasing
from nodelore.pipelines.processes import child, tell
from nodelore.storage.home import writing


@dataclass
class Server:
    env: dict[str, str]  # for its clients
    process: subprocess.Popen[bytes] | None = None  # if this process started it

    def wait(self) -> None:
        """Until it serves."""
        if self.process:
            self.said()

    def said(self) -> str:
        assert self.process and self.process.stdout
        if line := self.process.stdout.readline().decode().strip():
            return line
        raise StageError(f"The Prefect server did not start. {environment.advice(self.env)}")


@contextmanager
def own_server(env: dict[str, str], port: int | None = None) -> Iterator[Server]:
    """With a port, it has the UI and runs schedules. Without one, it is temporary and only keeps history."""
    with writing(database := environment.prefect_home() / "prefect.db"):
        database.touch(0o600)
    with child("nodelore.pipelines.server", str(port or 0), env=env, stdout=subprocess.PIPE) as process:
        server = Server(env, process)
        server.env = env | environment.at_port(server.said())
        yield server


@contextmanager
def prefect_server() -> Iterator[Server]:
    """The user's own server, or else `serve`'s, or else a temporary one over the same database."""
    if env := environment.for_users_server():
        yield Server(env)
    elif port := presence.served_port():
        yield Server(environment.for_own_server(presence.password()) | environment.at_port(port))
    else:
        with own_server(environment.for_own_server(presence.new_password())) as server:
            yield server


@contextmanager
def worker(server: Server, assignment: Assignment, threads: int | None) -> Iterator[subprocess.Popen[bytes]]:
    """A process that carries out the assignment once it is told a line, and stops if the block ends first."""
    # The worker holds the server's input open too. If this process is killed, the server hears the worker out.
    lifeline = (server.process and server.process.stdin) or subprocess.DEVNULL
    with child("nodelore.pipelines.worker", env=environment.tuned(server.env, threads), stdout=lifeline) as process:
        tell(process, json.dumps(asdict(assignment)))
        yield process


def run_flow(run: str, threads: int | None, progress: bool) -> None:
    """Run the flow to its end in a process that owns Prefect's environment, logging and signals."""
    assignment, process = Assignment(str(uuid.uuid4()), held=run, progress=progress), None
    with prefect_server() as server:
        try:
            with leasing(server.env, assignment.lease), worker(server, assignment, threads) as process:
                server.wait()
                tell(process, "")
                _await(process)
        finally:
            if process and process.returncode not in (0, INTERRUPTED):  # it was killed, and left its flow run open
                with child("nodelore.pipelines.reaper", env=server.env | environment.QUIET, stdout=2) as reaper:
                    _await(reaper)


def _await(process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:  # polars makes a blocking wait deaf to Ctrl-C
        time.sleep(0.02)
