"""Talking to the Prefect server, which may fail."""

import os

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.exceptions import PrefectException
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

from nodelore.errors import StageError
from nodelore.pipelines.environment import advice

SERVER_ERRORS = (httpx.HTTPError, PrefectException)


def connect() -> SyncPrefectClient:
    return get_client(sync_client=True)


def answers(client: SyncPrefectClient) -> bool:
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}):
        return client.api_healthcheck() is None


def explained(error: Exception) -> StageError:
    """Without the address, which may hold a password."""
    cause = getattr(error, "http_exc", error)
    what = f"answered {cause.response.status_code}" if isinstance(cause, httpx.HTTPStatusError) else "does not answer"
    return StageError(f"The Prefect server {what}. {advice(os.environ)}")
