"""A running `nodelore serve`, and its server's API."""

import subprocess
import sys

import httpx
import psutil
import yaml

from tests.processes import NODELORE, alive, eventually, hear_interrupts


class Api:
    def __init__(self, url, password):
        self.url, self.password = url, password
        self.http = httpx.Client(base_url=f"{url}/api", auth=tuple(password.split(":")), trust_env=False, timeout=120)

    def call(self, method, path, body=None):
        def answer():  # 503 means that SQLite was busy, and Prefect's own client asks again too
            response = self.http.request(method, path, json=body)
            return response.status_code != 503 and response.raise_for_status()

        response = eventually(answer)
        return response.json() if response.content else None

    def deployments(self):
        return {found["name"]: found for found in self.call("POST", "/deployments/filter", {})}

    def start(self, deployment, **parameters):
        path = f"/deployments/{self.deployments()[deployment]['id']}/create_flow_run"
        return self.call("POST", path, {"parameters": parameters})["id"]

    def runs(self, deployment, *states):
        """Those in one of these states, oldest first."""
        which = {"deployments": {"name": {"any_": [deployment]}}, "flow_runs": {"state": {"name": {"any_": states}}}}
        return self.call("POST", "/flow_runs/filter", which | {"sort": "EXPECTED_START_TIME_ASC"})

    def named(self, run):
        """The states of the flow runs of one nodelore run, oldest first."""
        which = {"flow_runs": {"name": {"any_": [run]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return [found["state_name"] for found in self.call("POST", "/flow_runs/filter", which)]

    def ended(self, flow_run):
        """The flow run, once it has ended."""

        def final():
            found = self.call("GET", f"/flow_runs/{flow_run}")
            return found["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and found

        return eventually(final)

    def tasks(self, flow_run):
        """Each stage's state in the latest attempt that reached it."""
        which = {"flow_runs": {"id": {"any_": [flow_run]}}, "sort": "EXPECTED_START_TIME_ASC"}
        return {task["name"]: task["state_name"] for task in self.call("POST", "/task_runs/filter", which)}

    def set_state(self, flow_run, kind, name):
        """As the UI's buttons do."""
        self.call("POST", f"/flow_runs/{flow_run}/set_state", {"state": {"type": kind, "name": name}, "force": True})


class Service:
    def __init__(self, folder):
        self.folder, self.home, self.log = folder, folder / "home", folder / "serve.log"

    def start(self, *jobs):
        with self.log.open("w") as log:
            command = [*NODELORE, "serve", *map(str, jobs), "--port", "0"]
            self.process = subprocess.Popen(command, stderr=log, cwd=self.folder, preexec_fn=hear_interrupts)
        eventually(lambda: "The UI is at" in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        url = self.log.read_text().partition("The UI is at ")[2].partition(". ")[0]
        self.api = Api(url, (self.home / "prefect/password").read_text().strip())

    def stop(self, signal):
        """Gives its exit status, once none of its processes is left."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(signal)
        status = self.process.wait(60)
        eventually(lambda: not alive(children), 60)
        print(self.log.read_text(), file=sys.stderr)
        return status


def write_job(file, settings, **job):
    """In one step, as an editor does."""
    file.with_suffix(".draft").write_text(yaml.safe_dump(settings | {"job": job}))
    return file.with_suffix(".draft").replace(file)
