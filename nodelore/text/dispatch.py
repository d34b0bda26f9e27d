"""Getting a reply to each of many prompts from an endpoint: once, within the caps, and through faults."""

import asyncio
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from nodelore.configs.explain import ExplainSettings
from nodelore.errors import StageError
from nodelore.progress import Advance, track
from nodelore.text.budget import Budget, likely_tokens, most_tokens
from nodelore.text.endpoint import Client, Endpoint, Fault
from nodelore.text.ledger import Ledger
from nodelore.text.pacing import Pacer
from nodelore.text.replies import Reply

LONGEST_BACKOFF = 60.0  # seconds
LONGEST_PAUSE = 900.0  # a server that asks for more has a spent daily quota
FAILURES_IN_A_ROW = 10  # prompts that used up their retries, before the endpoint counts as down
BUSY_PATIENCE = 3  # a rate limit gets this many times the retries of another fault


class Dispatcher:
    """Replies go to the ledger, not into memory. `watch` sees each one, and may give a reason to stop."""

    def __init__(
        self, settings: ExplainSettings, ledger: Ledger, budget: Budget, watch: Callable[[bytes, Reply], str | None]
    ) -> None:
        self.settings, self.ledger, self.budget, self.watch = settings, ledger, budget, watch
        self.endpoint, self.pacer = Endpoint(settings), Pacer(settings)
        self.faults: dict[bytes, Fault] = {}  # the last fault of each prompt that was given up
        self.stopped: str | None = None
        self.capped = False
        self.answered = self.failures = 0
        self.stopping = asyncio.Event()

    def send(self, keys: list[bytes]) -> None:
        """Ask for these. Raises StageError if it had to stop early, once the requests in flight have landed."""
        # The loop has a thread of its own, since the caller's may already run one, as in Jupyter.
        loop = asyncio.new_event_loop()
        with track("Asking the endpoint", len(keys)) as advance, ThreadPoolExecutor(1) as thread:
            task = loop.create_task(self.work_through(iter(keys), min(len(keys), self.settings.concurrency), advance))
            try:
                thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
                thread.submit(loop.run_until_complete, loop.shutdown_default_executor()).result()
                loop.close()
                self.ledger.journal.flush(last=True)
        if self.stopped or self.capped:
            raise StageError(self.stopped or self.budget.reached(len(keys) - self.answered))

    async def work_through(self, keys: Iterator[bytes], workers: int, advance: Advance) -> None:
        async def work() -> None:
            async with self.endpoint.connect() as client:
                for key in keys:
                    await self.ask_until_answered(client, key)
                    if self.stopping.is_set():
                        return
                    advance(1, self.budget.progress())

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(workers):
                    group.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def stop(self, reason: str | None) -> None:
        if reason:
            self.stopped = self.stopped or reason
            self.stopping.set()
            self.pacer.not_before = 0

    async def ask_until_answered(self, client: Client, key: bytes) -> None:
        prompt, settings = self.ledger.prompt(self.ledger.rows[key]), self.settings
        tries, answered = 0.0, self.answered
        while outcome := await self.attempt(client, key, prompt):
            if isinstance(outcome, Reply):
                self.answered, self.failures = self.answered + 1, 0
                return self.stop(self.watch(key, outcome))
            if outcome.wait > LONGEST_PAUSE:
                return self.stop(
                    f"The endpoint asks for {outcome.wait:,.0f} s of rest ({outcome.cause}). Resume later."
                )
            if outcome.kind != "busy":
                tries += 1
            elif self.answered == answered:  # waiting its turn while others get through is no failure
                tries += 1 / BUSY_PATIENCE
            answered = self.answered
            if outcome.kind == "rejected" or round(tries, 6) > settings.retries:
                return self.give_up(key, outcome)
            delay = min(settings.backoff * 2 ** min(max(tries - 1, 0), 20), LONGEST_BACKOFF) * random.uniform(0.75, 1)
            if outcome.kind == "busy" and self.pacer.window < 2:
                self.pacer.pause(delay)  # fewer requests in flight is not possible
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), delay)
        return None

    def give_up(self, key: bytes, fault: Fault) -> None:
        self.faults[key], self.failures = fault, self.failures + 1
        if self.failures >= FAILURES_IN_A_ROW:
            self.stop(f"The endpoint failed {self.failures} prompts in a row ({fault.cause}). Check it, then resume.")

    async def attempt(self, client: Client, key: bytes, prompt: str) -> Reply | Fault | None:
        """One request, paid for and stored. None if it may not be sent."""
        budget, pacer, limit = self.budget, self.pacer, self.settings.max_tokens
        worst = budget.cost_of(most_tokens(prompt), limit)
        started = await pacer.take_off(
            likely_tokens(prompt) + limit, lambda: not self.stopping.is_set() and budget.reserve(worst)
        )
        if started is None:
            self.capped = True
            self.stopping.set()
            return None
        budget.usage["requests"] += 1
        outcome: Reply | Fault = Fault("passing", "interrupted", billable=True)
        try:
            outcome = await self.endpoint.ask(client, prompt)
        except StageError as error:
            outcome = Fault("passing", str(error))
            self.stop(str(error))
        finally:
            budget.release(worst)
            self.account(key, prompt, outcome, worst)
            pacer.land()
        if isinstance(outcome, Reply):
            pacer.speed_up()
        elif not self.stopping.is_set():
            pacer.pause(min(outcome.wait, LONGEST_PAUSE))
            if outcome.kind == "busy":
                pacer.slow_down(started)
        if isinstance(outcome, Reply) or outcome.billable:
            await asyncio.to_thread(self.ledger.journal.flush)
        return outcome

    def account(self, key: bytes, prompt: str, outcome: Reply | Fault, worst: float) -> None:
        """Charge for a request. What the server does not report is taken at its most."""
        if isinstance(outcome, Fault) and not outcome.billable:
            return
        reply = outcome if isinstance(outcome, Reply) else Reply("", "lost")
        sent = most_tokens(prompt) if reply.input_tokens is None else reply.input_tokens
        written = self.settings.max_tokens if reply.output_tokens is None else reply.output_tokens
        cost = self.budget.cost_of(sent, written, reply.cost)
        self.budget.charge(cost, worst)
        if reply is outcome:
            self.budget.report(sent, written, cost)
        self.ledger.add(key, reply._replace(input_tokens=sent, output_tokens=written))
