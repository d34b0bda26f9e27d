"""docker-compose.yml as Compose reads it, and its three commands, run on this machine without containers."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
import yaml

from tests.manual import ROOT
from tests.pipelines.service import Api, write_job
from tests.processes import eventually, hear_interrupts, job_files

pytestmark = pytest.mark.services
PASSWORDS = {"POSTGRES_PASSWORD": f"p@ss/{secrets.token_hex(8)}", "NODELORE_PASSWORD": secrets.token_hex(8)}


def need(found, what):
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed.")


def compose_config(folder, variables):
    """Of a copy, so that no .env of the developer's is read."""
    plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    command = ["docker", "compose"] if plugin else [need(shutil.which("docker-compose"), "Docker Compose")]
    shutil.copy(ROOT / "docker-compose.yml", folder)
    env = {name: value for name, value in os.environ.items() if name not in PASSWORDS} | variables
    return subprocess.run([*command, "config"], cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    config = compose_config(tmp_path, PASSWORDS)
    assert config.returncode == 0, config.stderr
    return yaml.safe_load(config.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(tmp_path, missing):
    refused = compose_config(tmp_path, PASSWORDS | {missing: ""})
    assert (refused.returncode != 0, f"Set {missing} in .env" in refused.stderr) == (True, True)


def test_only_the_ui_is_published_on_loopback_and_nothing_runs_as_root(services):
    (port,) = [port for service in services.values() for port in service.get("ports", [])]
    assert "127.0.0.1" in str(port)
    assert services["postgres"]["user"] == "postgres"
    assert re.findall("^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE) == ["nodelore"]


class Native:
    """Runs a service here: its hosts become loopback, its ports free ones, and its folders temporary ones."""

    def __init__(self, services, folder):
        initdb = shutil.which("initdb") or next(Path("/usr/lib/postgresql").glob("*/bin/initdb"), None)
        self.services, self.folder = services, folder
        self.path = [str(Path(sys.executable).parent), str(Path(need(initdb, "PostgreSQL")).parent), os.environ["PATH"]]
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            self.ports = {"5432": one.getsockname()[1], "4200": two.getsockname()[1]}

    def local(self, text):
        text = re.sub(r"0\.0\.0\.0|(?<=//)server\b", "127.0.0.1", text)
        text = re.sub(r"\b(5432|4200)\b", lambda port: str(self.ports[port[0]]), text)
        return re.sub("^/(?=state|jobs)", f"{self.folder}/", text)

    def options(self, name):
        service = self.services[name]
        env = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT_", "PG"))}
        env |= {
            key: "127.0.0.1" if key.endswith("_HOST") else self.local(value)
            for key, value in service["environment"].items()
        }
        env |= {"PATH": os.pathsep.join(self.path), "PGDATA": f"{self.folder}/database/data", "no_proxy": "127.0.0.1"}
        env |= {"PREFECT_HOME": f"{self.folder}/prefect-{name}"}
        user = {"user": "nobody"} if "user" in service and os.geteuid() == 0 else {}  # PostgreSQL refuses root
        return {"env": env, "cwd": self.folder / "jobs", **user}

    def create_database(self):
        """What the postgres image does before it runs its command."""
        options, database = self.options("postgres"), self.folder / "database"
        env = options["env"]
        database.mkdir()
        (database / "password").write_text(env["POSTGRES_PASSWORD"])
        if "user" in options:
            shutil.chown(database, options["user"])
        how = ["-U", env["POSTGRES_USER"], "--pwfile", database / "password", "-A", "scram-sha-256", "-E", "UTF8"]
        subprocess.run(["initdb", *how, "--no-locale", "--no-sync"], check=True, **options)
        with (database / "data/postgresql.conf").open("a") as settings:
            settings.write("unix_socket_directories = ''\n")
        create = f"CREATE DATABASE {env['POSTGRES_DB']}\n"
        subprocess.run(["postgres", "--single", "postgres"], input=create, text=True, check=True, **options)

    @contextmanager
    def up(self, name):
        """Until the block ends, which begins once the service's own health check passes."""
        service, options = self.services[name], self.options(name)
        command, check = (
            [*map(self.local, words)] for words in (service["command"], service["healthcheck"]["test"][1:])
        )

        def healthy():
            assert process.poll() is None
            return subprocess.run(check, capture_output=True, **options).returncode == 0

        with subprocess.Popen(command, preexec_fn=hear_interrupts, **options) as process:
            try:
                eventually(healthy, pause=3)
                yield
            finally:
                process.send_signal(signal.SIGINT)
                try:
                    process.wait(60)
                finally:
                    process.kill()


def test_the_three_commands_run_a_job_together(services, tiny):
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        (folder := Path(name)).chmod(0o755)  # pytest's own folders are closed to other users
        (folder / "jobs").mkdir()
        job_files(folder / "jobs", {})
        settings = tiny | {"preset": "fast", "data.nodes": "nodes.csv", "data.edges": "edges.csv"}
        write_job(folder / "jobs/job.yaml", settings, action="annotate", out="out", cron="0 3 1 1 *")
        native = Native(services, folder)
        native.create_database()
        for service in ("postgres", "server", "worker"):
            running.enter_context(native.up(service))

        api = Api(f"http://127.0.0.1:{native.ports['4200']}", f"nodelore:{PASSWORDS['NODELORE_PASSWORD']}")
        assert httpx.post(f"{api.url}/api/deployments/filter", trust_env=False).status_code == 401
        assert httpx.get(f"{api.url}/ui-settings", trust_env=False).json()["available_uis"]
        assert api.deployments()["job"]["schedules"][0]["schedule"]["cron"] == "0 3 1 1 *"
        flow_run = api.start("job")
        assert api.ended(flow_run)["state_name"] == "Completed"
        eventually(lambda: api.tasks(flow_run).get("export") == "Completed")
        assert (folder / "jobs/out/embeddings.parquet").exists()
        assert not [*folder.glob("**/prefect.db"), *folder.glob("**/profiles.toml")]
