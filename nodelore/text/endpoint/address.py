"""What an endpoint's URL says about it."""

import ipaddress
import os
from urllib.parse import urlsplit

from nodelore.configs.explain import KEY_VARIABLE, ExplainSettings

PROVIDER_KEYS = {
    "api.openai.com": "OPENAI_API_KEY",
    "openrouter.ai": "OPENROUTER_API_KEY",
    "openai.azure.com": "AZURE_OPENAI_API_KEY",
    "cognitiveservices.azure.com": "AZURE_OPENAI_API_KEY",
    "services.ai.azure.com": "AZURE_OPENAI_API_KEY",
}


def base_of(url: str) -> str:
    """The URL up to, and without, `/chat/completions`."""
    return url.partition("?")[0].rstrip("/").removesuffix("/chat/completions")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def is_azure(url: str) -> bool:
    return "api-version=" in url or provider_variable(url) == "AZURE_OPENAI_API_KEY"


def provider_variable(url: str) -> str | None:
    parts = urlsplit(url)
    found = (name for domain, name in PROVIDER_KEYS.items() if f".{parts.hostname}".endswith(f".{domain}"))
    return next(found, None) if parts.scheme == "https" else None


def key_variable(settings: ExplainSettings) -> str:
    """Where the key is. Unless the user names it, a provider's own variable serves that provider alone."""
    own = provider_variable(settings.url or "")
    use_own = own and (os.environ.get(own) or not os.environ.get(KEY_VARIABLE))
    return settings.key_env or (own if own and use_own else KEY_VARIABLE)
