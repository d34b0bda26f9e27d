"""Runs from the command line whose processes are killed, or whose server fails."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from nodelore.pipelines.leases import abandoned, lease_path, leasing
from nodelore.storage.runs import list_runs
from tests import processes
from tests.processes import NODELORE, alive, eventually, gated, job_files, prefect_rows, task_states, workers

RUNNING = "select name from task_run where state_type in ('PENDING', 'RUNNING')"


@pytest.fixture
def command(trained, tiny, tmp_path):
    return ["run", *job_files(tmp_path, tiny | gated(tmp_path, "wait")), "--out", str(tmp_path / "out")]


@contextmanager
def waiting_at_the_gate(arguments, home):
    with subprocess.Popen([*NODELORE, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any(line.startswith("semantic ") for line in process.stderr)
            eventually(lambda: prefect_rows(home, RUNNING) == [("train/mine.Gated",)])
            yield process
        finally:
            process.kill()


def flow_states(home):
    return [name for (name,) in prefect_rows(home, "select state_name from flow_run order by created")]


@pytest.mark.services
def test_a_killed_workers_run_is_closed_at_once_and_after_a_total_loss_by_the_next_run(command, home, tmp_path):
    with waiting_at_the_gate(command, home) as process:
        workers(process.pid)[0].kill()
        assert "it was killed, or ran out of memory" in process.stderr.read()
        assert process.wait() == 1
    assert flow_states(home) == ["Crashed"]
    assert task_states(home, list_runs()[-1].id)["train/mine.Gated"] == "Crashed"

    with waiting_at_the_gate(["resume"], home) as process:
        every = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for one in every:
                act(one)
    eventually(lambda: not alive(every))
    assert flow_states(home) == ["Crashed", "Running"]

    resource = pytest.importorskip("resource")
    (tmp_path / "gate").write_text("open")
    no_room = processes.nodelore("resume", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2))
    assert no_room.returncode == 1
    assert "The Prefect server" in no_room.stderr
    assert "Traceback" not in no_room.stderr

    assert processes.nodelore("resume").returncode == 0
    assert flow_states(home) == ["Crashed", "Crashed", "Completed"]
    assert not prefect_rows(home, RUNNING)


def test_a_users_server_that_is_down_gives_a_clear_message_and_a_run_to_resume(command, tmp_path, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/api")
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
        failed = processes.nodelore(*command)
    assert failed.returncode == 1
    assert "The Prefect server does not answer. Check PREFECT_API_URL" in failed.stderr
    assert f"nodelore resume {list_runs()[-1].id}" in failed.stderr
    assert "Traceback" not in failed.stderr


CLOSING = """
from unittest.mock import Mock
from uuid import uuid4
from prefect.states import Crashed
from nodelore.pipelines.reaper import close

for on_request in (False, True):
    client = Mock(read_task_runs=lambda **_: [], read_flow_runs=lambda **_: [Mock(id=uuid4(), state=Crashed())])
    close(client, str(uuid4()), on_request)
    print([call.args[1].name for call in client.set_flow_run_state.call_args_list])
"""


def test_a_run_that_was_stopped_while_prefect_started_it_is_cancelled_not_crashed(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))  # in a process of its own, since Prefect takes over logging
    assert subprocess.check_output([sys.executable, "-c", CLOSING], text=True).split() == ["[]", "['Cancelled']"]


def test_a_lease_is_abandoned_only_once_it_is_let_go_and_only_for_its_own_server():
    one, other = ({"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"} for port in (1, 2))
    with leasing(one, "run"):
        assert not list(abandoned(one))
    assert list(abandoned(one)) == [lease_path(one, "run")]
    assert not list(abandoned(other))
