"""Getting a reply to each of many prompts from an endpoint: once, within the caps, and through faults."""

import asyncio
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from nodelore.configs.explain import ExplainSettings
from nodelore.errors import StageError
from nodelore.progress import Advance, track
from nodelore.text.endpoint.budget import Budget, likely_tokens, most_tokens
from nodelore.text.endpoint.client import Client, Endpoint
from nodelore.text.endpoint.ledger import Ledger
from nodelore.text.endpoint.pacing import Pacer
from nodelore.text.replies import Fault, Reply

LONGEST_BACKOFF = 60.0  # seconds
LONGEST_PAUSE = 900.0  # a server that asks for more has a spent daily quota
FAILURES_IN_A_ROW = 10  # prompts that used up their retries, before the endpoint counts as down
BUSY_PATIENCE = 2  # a rate limit gets this many times the retries of another fault

Watch = Callable[[bytes, Reply | Fault], str | None]


class Dispatcher:
    """Replies go to the ledger, not into memory. `watch` sees each reply or rejection, and may say why to stop."""

    def __init__(self, settings: ExplainSettings, ledger: Ledger, budget: Budget, watch: Watch) -> None:
        self.settings, self.ledger, self.budget, self.watch = settings, ledger, budget, watch
        self.endpoint, self.pacer = Endpoint(settings), Pacer(settings)
        self.unanswered: dict[bytes, Fault] = {}  # the last fault of each prompt that was given up
        self.stopped: str | None = None
        self.capped = False
        self.answered = 0
        self.failures = self.refusals = 0  # since the last answer
        self.stopping = asyncio.Event()

    def send(self, keys: list[bytes]) -> None:
        """Ask for these. Raises StageError if it had to stop early, once the requests in flight have landed."""
        # The loop has a thread of its own, since the caller's may already run one, as in Jupyter.
        loop = asyncio.new_event_loop()
        with track("Asking the endpoint", len(keys)) as advance, ThreadPoolExecutor(1) as thread:
            task = loop.create_task(self.work_through(iter(keys), min(len(keys), self.settings.concurrency), advance))
            try:
                running = thread.submit(loop.run_until_complete, task)
                while not wait([running], timeout=0.1).done:  # under polars' signal handler, Ctrl-C ends no other wait
                    pass
                running.result()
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
        prompt, tries = self.ledger.prompt(self.ledger.rows[key]), 0
        while outcome := await self.attempt(client, key, prompt):
            if isinstance(outcome, Reply) or outcome.kind == "rejected":
                self.answered, self.failures = self.answered + 1, 0
                return self.stop(self.watch(key, outcome))
            tries += outcome.kind != "busy"  # a rate limit is no fault of this prompt's
            if tries > self.settings.retries:
                return self.give_up(key, outcome)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), self.backoff(tries))
        return None

    def backoff(self, tries: int) -> float:
        doubled = self.settings.backoff * 2 ** min(max(tries - 1, 0), 20)
        return min(doubled, LONGEST_BACKOFF) * random.uniform(0.75, 1)

    def give_up(self, key: bytes, fault: Fault) -> None:
        self.unanswered[key], self.failures = fault, self.failures + 1
        accepted = self.settings.max_unanswered * len(self.ledger.rows)
        if self.failures >= FAILURES_IN_A_ROW and len(self.unanswered) > accepted:
            self.stop(f"The endpoint failed {self.failures} prompts in a row ({fault.cause}). Check it, then resume.")

    def adapt(self, outcome: Reply | Fault, started: float) -> None:
        """Set the pace by how a request ended."""
        if isinstance(outcome, Reply):
            self.refusals = 0
            return self.pacer.speed_up()
        if outcome.wait > LONGEST_PAUSE:
            return self.stop(f"The endpoint asks for {outcome.wait:,.0f} s of rest ({outcome.cause}). Resume later.")
        self.pacer.pause(outcome.wait)
        if outcome.kind != "busy":
            return self.pacer.open()
        if not self.pacer.slow_down(started):
            return None
        self.refusals += 1
        self.pacer.pause(self.backoff(self.refusals))
        if self.refusals > BUSY_PATIENCE * self.settings.retries:
            self.stop(f"The endpoint keeps refusing even one request at a time ({outcome.cause}). Resume later.")
        return None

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
        if not self.stopping.is_set():
            self.adapt(outcome, started)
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
