"""How long `serve` takes to start, and to carry out a run that is asked for through its form."""

import subprocess
import time

import httpx
from common import NODELORE

from nodelore.pipelines.presence import password, served_port


def wait_for(condition, process):
    started = time.perf_counter()
    while not condition():
        if process.poll() is not None:
            raise subprocess.SubprocessError(f"serve exited with {process.returncode}")
        time.sleep(0.1)
    return time.perf_counter() - started


def serve_seconds(**form):
    def ask(method, path, body=None):
        while (response := api.request(method, path, json=body)).status_code == 503:  # SQLite is busy
            time.sleep(0.1)
        return response.raise_for_status().json()

    def completed():
        state = ask("GET", f"/flow_runs/{run}")["state"]
        assert state["type"] not in ("FAILED", "CRASHED"), state["message"]
        return state["type"] == "COMPLETED"

    with subprocess.Popen([*NODELORE, "serve", "--port", "0"], stderr=subprocess.DEVNULL) as process:
        try:
            starting = wait_for(served_port, process)
            url, auth = f"http://127.0.0.1:{served_port()}/api", tuple(password().split(":"))
            with httpx.Client(base_url=url, auth=auth, trust_env=False, timeout=60) as api:
                deployment = ask("GET", "/deployments/name/nodelore/run")["id"]
                run = ask("POST", f"/deployments/{deployment}/create_flow_run", {"parameters": form})["id"]
                running = wait_for(completed, process)
        finally:
            process.terminate()
    return {"`serve`, until its UI is up": starting, "`run` from its form, on `update`'s graph": running}
