"""Settings of the `explain` stage. They are written to disk, so they refuse anything that holds a key."""

import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

from nodelore.configs.fields import Section, setting
from nodelore.errors import InputError

KEY_VARIABLE = "NODELORE_LLM_KEY"
CALLERS_OWN = ("url", "key_env", "replies", "prompt_file")  # a saved model never chooses these
OWN_PARAMETERS = re.compile(r"model|messages|stream|n|best_of|max_(\w+_)?tokens")  # the caps rely on these
SECRET_PARAMETERS = re.compile(r".*(key|secret|password|authorization|headers|[-_]token)|token", re.IGNORECASE)


@dataclass(frozen=True)
class ExplainSettings(Section):
    enabled: bool = setting(True, "Explain each node's terms. A URL or a file of replies turns this on.")
    mode: Literal["auto", "glossary", "per_node"] = setting(
        "auto", "Define each term once, or ask about each text. `auto` is per_node with a URL, else glossary."
    )
    replies: str | None = setting(None, "A table of ready replies, with columns `id` and `reply`.", keyed=False)
    local_model: str = setting("HuggingFaceTB/SmolLM2-135M-Instruct", "The embedded model, by name or folder.")
    local_batch: int = setting(16, "Texts that the embedded model answers at once, in mode per_node.", ge=1)

    terms: int | None = setting(None, "Glossary terms. Default for N nodes: min(N/10, 5√N), at least 16.", ge=1)
    terms_per_node: int = setting(4, "The most definitions that a node takes from the glossary.", ge=1)

    prompt: str | None = setting(None, "A template that holds {text}, or {term} for an endpoint's glossary.")
    prompt_file: str | None = setting(None, "A file that holds the template.", keyed=False)
    reply_format: Literal["terms", "text"] = setting("terms", "A reply maps terms to descriptions, or is plain text.")
    max_characters: int = setting(4000, "Characters of a node's text that go into the prompt.", ge=1)
    max_tokens: int = setting(512, "The longest reply, in tokens.", ge=1)

    url: str | None = setting(None, "An OpenAI-compatible endpoint. Without it, no text leaves the machine.")
    model: str | None = setting(None, "The endpoint's model.")
    parameters: dict[str, Any] | None = setting(None, "More request fields, such as `temperature`.")
    key_env: str | None = setting(None, "The name of the environment variable that holds the key.", keyed=False)

    max_cost: float = setting(5.0, "The most that a run and its resumptions may spend, in USD.", keyed=False, ge=0)
    max_requests: int | None = setting(
        None, "The most paid requests. Default while the price is unknown: 600 for each USD.", keyed=False, ge=0
    )
    input_price: float | None = setting(None, "USD for a million prompt tokens.", keyed=False, ge=0)
    output_price: float | None = setting(None, "USD for a million reply tokens.", keyed=False, ge=0)

    concurrency: int = setting(16, "The most requests in flight.", keyed=False, ge=1, le=512)
    requests_per_minute: float | None = setting(None, "A limit on the rate of requests.", keyed=False, gt=0)
    tokens_per_minute: float | None = setting(None, "A limit on the rate of tokens.", keyed=False, gt=0)
    timeout: float = setting(120.0, "Seconds to wait for a reply.", keyed=False, gt=0)
    retries: int = setting(6, "Further attempts after a fault that may pass.", keyed=False, ge=0)
    backoff: float = setting(0.5, "Seconds before the first retry; each later wait doubles.", keyed=False, ge=0)
    max_unanswered: float = setting(0.0, "The share of requests that may end with no reply at all.", ge=0, le=1)
    max_fallbacks: float = setting(0.2, "The share of an endpoint's replies that may be unusable.", ge=0, le=1)

    def __post_init__(self) -> None:
        # No message repeats the value, which may be the key.
        if self.url is not None:
            check_url(self.url)
        if self.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_env):
            raise InputError("explain.key_env takes the name of an environment variable, in capitals, not the key.")
        for name in self.parameters or {}:
            if OWN_PARAMETERS.fullmatch(name):
                raise InputError(f"nodelore sets {name!r} itself. Take it out of explain.parameters.")
            if SECRET_PARAMETERS.fullmatch(name):
                raise InputError(f"explain.parameters is saved, so it cannot hold {name!r}. Use {KEY_VARIABLE}.")


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        valid = False
    if not valid:
        raise InputError("--llm-url must be an http or https address, such as http://localhost:11434/v1.")
    query = {name for name, _ in parse_qsl(parts.query, keep_blank_values=True)}
    if "@" in parts.netloc or parts.fragment or query - {"api-version"}:
        raise InputError(
            "--llm-url is saved, so it cannot hold a user, a password, or a query other than api-version. "
            f"Put the key in the environment variable {KEY_VARIABLE}."
        )
