"""How fast requests may go."""

import asyncio
from collections.abc import Callable
from time import monotonic

from nodelore.configs.explain import ExplainSettings


class Pacer:
    """Keeps to the user's rates, and adapts the requests in flight as TCP does: halve on a 429, then creep up."""

    def __init__(self, settings: ExplainSettings) -> None:
        self.settings = settings
        self.window = 1.0  # one request finds out about a bad key or model, or waits while the model loads
        self.opened = False
        self.flying = 0
        self.not_before = self.halved_at = 0.0
        self.turn, self.landed = asyncio.Lock(), asyncio.Event()

    async def take_off(self, tokens: int, is_allowed: Callable[[], bool]) -> float | None:
        """Wait for a place, and give the time. None if `is_allowed` refuses with nothing left in flight."""
        async with self.turn:
            while True:
                if (delay := self.not_before - monotonic()) > 0:
                    await asyncio.sleep(min(delay, 0.25))
                elif self.flying < int(self.window) and is_allowed():
                    break
                elif self.flying:
                    self.landed.clear()
                    await self.landed.wait()
                else:
                    return None
            # Even spacing, since a burst and then the full rate would put twice the limit into the first minute.
            shares = ((1, self.settings.requests_per_minute), (tokens, self.settings.tokens_per_minute))
            self.pause(max((60 * amount / rate for amount, rate in shares if rate), default=0))
            self.flying += 1
            return monotonic()

    def land(self) -> None:
        self.flying -= 1
        self.landed.set()

    def open(self) -> None:
        if not self.opened:
            self.window, self.opened = self.settings.concurrency, True

    def speed_up(self) -> None:
        self.open()
        self.window = min(self.window + 1 / self.window, self.settings.concurrency)

    def slow_down(self, started: float) -> bool:
        """Take note of a 429. True if the window could get no smaller, so that only waiting can help."""
        if started < self.halved_at:  # sent before the last halving, so it tells nothing new
            return False
        alone = self.window < 2
        self.window, self.halved_at = max(self.window / 2, 1), monotonic()
        return alone

    def pause(self, seconds: float) -> None:
        self.not_before = max(self.not_before, monotonic() + seconds)
