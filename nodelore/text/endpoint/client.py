"""One request to an OpenAI-compatible endpoint, and what its answer means."""

import asyncio
import json
import os
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from nodelore.configs.explain import KEY_VARIABLE, ExplainSettings
from nodelore.errors import StageError
from nodelore.text.endpoint.address import base_of, is_azure, is_loopback, key_variable
from nodelore.text.replies import Fault, Reply, plain

QUOTA = r"insufficient[_ ](quota|credits?|balance|funds)|exceeded your current quota|billing_hard_limit|credit balance"
UNKNOWN_MODEL = (
    r"model_not_found|deploymentnotfound|(unknown|invalid|valid|no such) model|server is pinned"
    r"|\bmodel\b[^,;]{0,120}(not found|does not exist)"
)
FILTERED = r"content[_ ](filter|policy|management)|moderation|flagged|invalid_prompt"


class Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """The library's own would send this platform's details, and any OPENAI_* headers, to every host."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "nodelore"}


class Endpoint:
    def __init__(self, settings: ExplainSettings) -> None:
        self.settings, self.url = settings, settings.url or ""
        self.variable = key_variable(settings)
        self.key = os.environ.get(self.variable, "").strip()
        if not re.fullmatch(r"[!-~]*", self.key):
            raise StageError(f"{self.variable} holds a space or a character that no key has. Set it again.")
        self.headers: dict[str, Any] = {"Authorization": f"Bearer {self.key}" if self.key else openai.Omit()}
        if self.key and is_azure(self.url):
            self.headers["api-key"] = self.key
        if self.variable == "OPENAI_API_KEY":
            names = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
            self.headers |= {header: os.environ[name] for header, name in names.items() if os.environ.get(name)}
        self.limit_name = "max_tokens"  # every server obeys it or says that it wants the newer name

    def connect(self) -> Client:
        """A client for one request at a time: a shared pool's upkeep grows with the square of its connections."""
        direct = is_loopback(self.url)  # neither a proxy nor a redirect may take text elsewhere than was named
        http = httpx2.AsyncClient(verify=certificates(), follow_redirects=False, trust_env=not direct)
        query = dict(parse_qsl(urlsplit(self.url).query))
        return Client(
            base_url=base_of(self.url),
            api_key="unused",
            admin_api_key="",
            default_query=query,
            max_retries=0,
            timeout=None,
            http_client=http,
        )

    async def ask(self, client: Client, prompt: str) -> Reply | Fault:
        """Send one request. Raises StageError if no request can succeed."""
        settings, limit_name = self.settings, self.limit_name
        messages = [{"role": "user", "content": prompt}]
        body = {**(settings.parameters or {}), "model": settings.model, "messages": messages}
        try:
            async with asyncio.timeout(settings.timeout):  # for the whole exchange, which a trickle cannot prolong
                response = await client.post(
                    "/chat/completions",
                    cast_to=httpx2.Response,
                    body=body | {limit_name: settings.max_tokens},
                    options={"headers": self.headers},
                )
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            return Fault("passing", f"no reply within {settings.timeout:g} s", billable=True)
        except (openai.APIError, httpx2.HTTPError) as error:
            cause = error.__cause__ or error
            unsent = isinstance(cause, httpx2.ConnectError)
            return Fault("passing", self.excerpt(f"{type(cause).__name__} {cause}"), billable=not unsent)
        refused = response.status_code in (400, 422) and "max_completion_tokens" in response.text
        if (
            refused
            and limit_name == "max_tokens"
            and re.search(r"(?i)unsupported|not supported|instead", response.text)
        ):
            self.limit_name = "max_completion_tokens"
            return await self.ask(client, prompt)
        return self.read(response)

    def read(self, response: httpx2.Response) -> Reply | Fault:
        status, body = response.status_code, None
        with suppress(ValueError):
            body = response.json()
        error = field(body, "error") or field(body, "choices", 0, "error")
        if response.is_success and not error and (reply := self.reply_in(body)):
            return reply
        if response.is_success:  # OpenRouter gives the real status in the body, and proxies give HTML
            status = int(code) if re.fullmatch(r"[45]\d\d", code := str(field(error, "code"))) else status
        detail = json.dumps(error) if error else response.text
        said = field(error, "message") or error or field(body, "detail") or field(body, "message") or response.text
        cause = f"status {status}: {self.excerpt(str(said))}"

        def says(pattern: str) -> bool:
            return status < 500 and (bool(error) or status >= 400) and bool(re.search(pattern, detail, re.IGNORECASE))

        if status == 402 or says(QUOTA):
            raise self.fatal("has no quota or credit left", cause, "Add some, then resume.")
        if status != 401 and says(FILTERED):
            return Reply("", "content_filter", 0, 0)
        if status in (401, 403, 407) or says("invalid_api_key"):
            step = f"Check {self.variable}." if self.key else f"Put one in {self.variable}."
            if not self.key and self.variable == KEY_VARIABLE:
                step += " A provider's own variable is sent only to that provider, unless explain.key_env names it."
            raise self.fatal("refused the key" if self.key else "wants a key", cause, step)
        if status in (404, 405) or says(UNKNOWN_MODEL):
            step = "Check --llm-model, and that --llm-url ends as the server's manual says, often in /v1."
            raise self.fatal(f"does not serve the model {self.settings.model}", cause, step)
        if 300 <= status < 400:
            raise self.fatal("redirects elsewhere", f"status {status}", "Give the final address as --llm-url.")
        if says("request too large"):  # for the account's tokens a minute, so waiting cannot help
            return Fault("rejected", cause)
        if status == 429 or says("rate_limit"):
            return Fault("busy", cause, wait=retry_after(response.headers))
        if 400 <= status < 500 and status not in (408, 409, 425):
            return Fault("rejected", cause)
        return Fault("passing", cause, billable=status not in (500, 503, 529), wait=retry_after(response.headers))

    def reply_in(self, body: Any) -> Reply | None:
        message, finish = field(body, "choices", 0, "message"), field(body, "choices", 0, "finish_reason")
        if finish == "content_filter" or field(message, "refusal"):
            finish = "content_filter"
        elif not isinstance(message, dict) or finish in ("error", "abort"):
            return None
        content = field(message, "content")
        if isinstance(content, list):
            content = "".join(str(field(part, "text") or "") for part in content)
        if not content and not finish:  # a server that is warming up or gave up
            return None
        usage = (field(body, "usage", name) for name in ("prompt_tokens", "completion_tokens", "cost"))
        sent, written, cost = (value if isinstance(value, int | float) and 0 < value < 1e9 else None for value in usage)
        text = self.redacted(content if isinstance(content, str) else json.dumps(content) if content else "")
        return Reply(text, self.excerpt(str(finish)), int(sent or 0) or None, int(written or 0) or None, cost)

    def fatal(self, problem: str, cause: str, step: str) -> StageError:
        return StageError(f"{urlsplit(self.url).netloc} {problem} ({cause}). {step}")

    def redacted(self, text: str) -> str:
        """Servers repeat a key that they refuse. A short one is a placeholder, and may well be a word."""
        if len(self.key) < 8:
            return text
        return text.replace(self.key, "[key]").replace(self.key.replace("/", r"\/"), "[key]")

    def excerpt(self, text: str) -> str:
        """What a server said, fit for a message: short, and without the ends of a masked key."""
        text = re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", "[key]", text) if self.key else text
        return re.sub(r"\S*\*{3,}\S*", "[key]", plain(self.redacted(text)[:1000]))[:240]


@cache
def certificates() -> Any:
    return httpx2.create_ssl_context()


def field(value: Any, *path: str | int) -> Any:
    """A value inside JSON of any shape, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def retry_after(headers: httpx2.Headers) -> float:
    """The seconds that the server asks us to wait, given in milliseconds, in seconds or as a date."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * scale
    with suppress(ValueError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0.0)
    return 0.0
