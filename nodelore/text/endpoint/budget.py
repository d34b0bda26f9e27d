"""What requests cost, and the caps on them."""

from dataclasses import dataclass
from typing import Any

from nodelore.configs.explain import ExplainSettings
from nodelore.text.endpoint.address import base_of, is_loopback
from nodelore.text.replies import Reply

REQUESTS_PER_DOLLAR = 600  # what stands in for the cost cap while the price is unknown
FRAME_TOKENS = 32  # that a server puts around a message


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6


def price_of(settings: ExplainSettings) -> Price | None:
    """The user's price, else the provider's in the table that genai-prices ships. A name alone proves no price."""
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price, settings.output_price)
    if not settings.url or is_loopback(settings.url):
        return None
    from genai_prices import Usage, calc_price

    url, probes = base_of(settings.url), (Usage(input_tokens=1000), Usage(output_tokens=1000))
    try:
        totals = [calc_price(usage, settings.model or "", provider_api_url=url).total_price for usage in probes]
    except (LookupError, ValueError):
        return None
    return Price(*(1000 * float(total) for total in totals)) if all(totals) else None


def likely_tokens(prompt: str) -> int:
    return len(prompt.encode()) // 4 + 8


def most_tokens(prompt: str) -> int:
    """No tokenizer spends more than a token a byte."""
    return len(prompt.encode()) + FRAME_TOKENS


class Budget:
    """Lets a request go only if the caps hold even when it, and every other in flight, costs the most that it can."""

    def __init__(self, settings: ExplainSettings, usage: dict[str, Any]) -> None:
        self.settings, self.price, self.usage = settings, price_of(settings), usage
        self.max_requests = settings.max_requests
        if self.max_requests is None and not self.price:
            self.max_requests = round(REQUESTS_PER_DOLLAR * settings.max_cost)
        self.requests, self.cost = 0, 0.0  # charged to this job, in all its attempts
        self.flying, self.reserved = 0, 0.0
        self.markup = 1.0  # above 1 once a server has charged more than seemed possible
        usage.update(requests=0, input_tokens=0, output_tokens=0, cost_usd=0.0 if self.price else None)

    def cost_of(self, input_tokens: int, output_tokens: int, billed: float | None = None) -> float:
        return max(self.price.of(input_tokens, output_tokens) if self.price else 0.0, billed or 0.0)

    def reserve(self, worst: float) -> bool:
        """Count a request as in flight, if it fits."""
        if self.max_requests is not None and self.requests + self.flying >= self.max_requests:
            return False
        if self.cost + self.markup * (self.reserved + worst) > self.settings.max_cost:
            return False
        self.flying, self.reserved = self.flying + 1, self.reserved + worst
        return True

    def release(self, worst: float) -> None:
        self.flying -= 1
        self.reserved = self.reserved - worst if self.flying else 0.0

    def charge(self, cost: float, worst: float = 0.0) -> None:
        self.requests, self.cost = self.requests + 1, self.cost + cost
        self.markup = max(self.markup, cost / worst if worst else 0.0)

    def recall(self, reply: Reply) -> None:
        """Charge for what an earlier attempt at this job paid for."""
        self.charge(self.cost_of(reply.input_tokens or 0, reply.output_tokens or 0, reply.cost))

    def report(self, input_tokens: int, output_tokens: int, cost: float) -> None:
        """Add a reply to what this attempt shows as spent."""
        self.usage["input_tokens"] += input_tokens
        self.usage["output_tokens"] += output_tokens
        if cost:  # without a price, an endpoint may still say what it charged
            self.usage["cost_usd"] = (self.usage["cost_usd"] or 0.0) + cost

    def progress(self) -> str:
        usage = self.usage
        cost = "cost unknown" if usage["cost_usd"] is None else f"${usage['cost_usd']:.4f}"
        return f"{usage['requests']:,} requests, {usage['input_tokens'] + usage['output_tokens']:,} tokens, {cost}"

    def reached(self, left: int) -> str:
        """Why no more requests go, and how to go on."""
        rest = f"with {left:,} to go. Every reply is kept."
        if self.max_requests is None or self.requests < self.max_requests:
            return (
                f"The next request could pass the cost cap of ${self.settings.max_cost:g} (${self.cost:.4f} is spent), "
                f"{rest} Resume with a higher --max-cost."
            )
        cap = f"The cap of {self.max_requests:,} requests is reached, {rest}"
        if self.settings.max_requests is not None:
            return f"{cap} Resume with a higher --set explain.max_requests."
        return (
            f"{cap} The price of {self.settings.model} is unknown, so each dollar of --max-cost allows "
            f"{REQUESTS_PER_DOLLAR} requests. Resume with a higher --max-cost, or with --set explain.input_price=X "
            "--set explain.output_price=Y (dollars for a million tokens; 0 for a server of your own)."
        )
