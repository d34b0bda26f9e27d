"""Starting the processes of a run. This module does not import Prefect."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nodelore.errors import StageError
from nodelore.storage.store import home

GRACE_SECONDS = 8
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")
# Several libraries each keep a pool of threads. Idle ones that spin take the cores from those that have work.
POLITE = {"GOMP_SPINCOUNT": "2000", "OPENBLAS_THREAD_TIMEOUT": "12"}
# oneDNN keeps a kernel for each batch shape that it has met, which doubles the memory of fine-tuning.
LEAN = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128", "LRU_CACHE_CAPACITY": "128"}
TEMPORARY = {
    "PREFECT_UI_ENABLED": "false",
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
}


@contextmanager
def child(module: str, *arguments: str, env: dict[str, str], stdout: int) -> Iterator[subprocess.Popen[bytes]]:
    """A Python process that ends when its input closes: at the end of the block, or when this process dies.

    It has a session of its own, so Ctrl-C reaches only the first process, which ends the others in order.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            try:
                process.communicate(timeout=GRACE_SECONDS)
            finally:
                process.kill()


@contextmanager
def prefect_server() -> Iterator[tuple[dict[str, str], Callable[[], str]]]:
    """A client's environment, and a call that waits for its server: the user's own, or else a temporary one."""
    env = {**os.environ, **PRIVATE, "NODELORE_HOME": str(home())}
    if env.get("PREFECT_API_URL"):
        yield env, lambda: "ready"
        return
    folder, password = home() / "prefect", f"nodelore:{secrets.token_urlsafe(24)}"
    folder.mkdir(parents=True, exist_ok=True)
    env = {name: value for name, value in env.items() if not name.startswith("PREFECT_")} | PRIVATE | TEMPORARY
    env |= {
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
    }
    env["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{folder / 'prefect.db'}"
    for name in ("NO_PROXY", "no_proxy"):
        env[name] = ",".join(filter(None, [env.get(name, os.environ.get(name.swapcase())), "127.0.0.1"]))
    with child("nodelore.pipelines.server", env=env, stdout=subprocess.PIPE) as server:

        def said() -> str:
            assert server.stdout
            if line := server.stdout.readline().decode().strip():
                return line
            raise StageError(f"The Prefect server did not start. If its database in {folder} is damaged, delete it.")

        yield env | {"PREFECT_API_URL": f"http://127.0.0.1:{said()}/api"}, said


def run_flow(run: str, threads: int | None, progress: bool) -> None:
    """Run the flow to its end in a process that owns Prefect's environment, logging and signals."""
    with prefect_server() as (env, wait_for_server):
        env |= dict.fromkeys(THREAD_LIMITS, str(threads)) if threads else {}
        env = POLITE | LEAN | env
        with child("nodelore.pipelines.worker", run, str(int(progress)), env=env, stdout=2) as worker:
            wait_for_server()
            assert worker.stdin
            os.write(worker.stdin.fileno(), b"\n")
            while worker.poll() is None:  # polars makes a blocking wait deaf to Ctrl-C
                time.sleep(0.02)
