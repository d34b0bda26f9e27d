"""Runs the tests of `isolated_cluster.py` in a network namespace with no route out, which is the only place for Ray."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import processes


@pytest.mark.services
@pytest.mark.skipif(sys.platform != "linux", reason="needs network namespaces")
def test_on_a_cluster(tmp_path):
    assert shutil.which("ip"), "Install iproute2."
    namespace = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    tests = [sys.executable, "-m", "pytest", "-x", Path(__file__).with_name("isolated_cluster.py")]
    command = [*namespace, "sh", "-c", 'ip link set lo up && "$@"', "sh", *tests, "--basetemp", tmp_path / "inside"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout + done.stderr


def test_an_address_where_nothing_listens_is_bad_input(trained, tiny, tmp_path):
    """Only a socket is opened, to a closed port on loopback. Ray does not start."""
    job = processes.job_files(tmp_path, tiny)
    done = processes.nodelore("run", *job, "--seed", 1, "--ray", "127.0.0.1:1", "--out", tmp_path / "out")
    assert (done.returncode, "No Ray cluster answers" in done.stderr) == (2, True)
