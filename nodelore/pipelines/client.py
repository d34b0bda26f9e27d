"""Talking to the Prefect server, which may fail."""

import os

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import PrefectException

from nodelore.errors import StageError
from nodelore.pipelines.environment import advice

SERVER_ERRORS = (httpx.HTTPError, PrefectException)


def connect() -> SyncPrefectClient:
    return get_client(sync_client=True)


def explained(error: Exception) -> StageError:
    """Without the address, which may hold a password."""
    cause = getattr(error, "http_exc", error)
    what = f"answered {cause.response.status_code}" if isinstance(cause, httpx.HTTPStatusError) else "does not answer"
    return StageError(f"The Prefect server {what}. {advice(os.environ)}")
