"""The environment variables of nodelore's processes. Prefect reads its settings from them as it is imported."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from nodelore.storage.home import home

FLUSH_SECONDS = 1  # how long the server may hold a task's state before it stores it
FULL_BYTES = 8 << 20
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}
QUIET = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL", "PREFECT_INTERNAL_LOGGING_LEVEL": "CRITICAL"}
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS")
MALLOC = {"hugetlb": 1, "mmap_threshold": 64 << 20, "trim_threshold": 512 << 20}
TUNING = {
    # Several libraries each keep a pool of threads. Idle ones that spin take the cores from those that have work.
    "GOMP_SPINCOUNT": "2000",
    "OPENBLAS_THREAD_TIMEOUT": "12",
    # oneDNN keeps a kernel for each batch shape that it has met, which doubles the memory of fine-tuning.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "128",
    # Large arrays go in huge pages, and what one step frees is kept for the next instead of being faulted in again.
    "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{name}={value}" for name, value in MALLOC.items()),
    # On macOS and Windows, torch and FAISS each bring an OpenMP, and the second to start would abort the process.
    "KMP_DUPLICATE_LIB_OK": "TRUE",
}
OWN_SERVER = {
    "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
    "PREFECT_CLIENT_MAX_RETRIES": "2",  # on loopback, a server that does not answer has ended
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",  # it is this very Prefect
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": str(FLUSH_SECONDS),
    "PREFECT_SERVER_UI_API_URL": "/api",  # so that the UI works under any name for this machine, and through a tunnel
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def prefect_home() -> Path:
    return home() / "prefect"


def for_users_server() -> dict[str, str] | None:
    """For a client of the server that PREFECT_API_URL names, if it names one."""
    return {**os.environ, **PRIVATE, "NODELORE_HOME": str(home())} if os.environ.get("PREFECT_API_URL") else None


def for_own_server(password: str) -> dict[str, str]:
    """For a server over nodelore's own database, and for its clients. The user's Prefect settings play no part."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | PRIVATE | OWN_SERVER
    for name in ("NO_PROXY", "no_proxy"):
        env[name] = ",".join(filter(None, [env.get(name, os.environ.get(name.swapcase())), "127.0.0.1"]))
    return env | {
        "NODELORE_HOME": str(home()),
        "PREFECT_HOME": str(prefect_home()),
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{prefect_home() / 'prefect.db'}",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home() / "ui"),
    }


def at_port(port: int | str) -> dict[str, str]:
    return {"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}


def is_own(env: Mapping[str, str]) -> bool:
    return env.get("PREFECT_HOME") == str(prefect_home())


def tuned(env: Mapping[str, str], threads: int | None) -> dict[str, str]:
    """For a process that computes stages."""
    return {**TUNING, **env, **QUIET, **(dict.fromkeys(THREAD_LIMITS, str(threads)) if threads else {})}


def advice(env: Mapping[str, str]) -> str:
    """What to do about a server that fails."""
    if not is_own(env):
        return "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING, or unset them to use nodelore's own server."
    if shutil.disk_usage(home()).free < FULL_BYTES:
        return f"The disk that holds {home()} is full. Free some space there."
    return f"Check that {prefect_home()} can be written. If the database there is damaged, delete prefect.db."
