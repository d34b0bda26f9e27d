"""Explanations from an OpenAI-compatible endpoint."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from nodelore.configs.explain import ExplainSettings
from nodelore.errors import StageError
from nodelore.storage.store import Store
from nodelore.text.endpoint.budget import Budget, likely_tokens, price_of
from nodelore.text.endpoint.ledger import Ledger
from nodelore.text.prompts import prompt_for
from nodelore.text.replies import Explained, Fault, Reply, parse

UNUSABLE = {
    "cut_off": "Raise explain.max_tokens, which repeats only the requests that were cut off",
    "malformed": "Use another model or prompt, or explain.reply_format=text",
    "filtered": "Use another model",
    "rejected": "Check explain.parameters, explain.max_characters and explain.max_tokens",
}
TRIAL = 40  # replies, after which a job whose replies are mostly unusable is not worth paying for
FEW = 2  # unusable replies that even the smallest job may have
REPLY_TOKENS = {"per_node": 250, "glossary": 40}  # guesses, for `plan`
TOKENS_A_SECOND = 60


def ledger_for(subjects: Sequence[str], settings: ExplainSettings, store: Store) -> Ledger:
    return Ledger(store, settings, len(subjects), lambda row: prompt_for(subjects[row], settings))


def ask_endpoint(
    subjects: Sequence[str], settings: ExplainSettings, store: Store, usage: dict[str, Any]
) -> list[Explained]:
    """An explanation of each text or term. Raises StageError rather than pass off a failure as a result."""
    ledger, budget = ledger_for(subjects, settings, store), Budget(settings, usage)
    reply_format = settings.reply_format if settings.mode == "per_node" else "text"
    total, counts = len(ledger.rows), Counter[str]()
    rejected: set[bytes] = set()
    unanswered: dict[bytes, Fault] = {}

    def explained(key: bytes, reply: Reply) -> Explained:
        return parse(reply, subjects[ledger.rows[key]], reply_format)

    def watch(key: bytes, outcome: Reply | Fault) -> str | None:
        if isinstance(outcome, Fault):
            rejected.add(key)
        counts["rejected" if isinstance(outcome, Fault) else explained(key, outcome).status] += 1
        reason = too_many_unusable(counts, total, settings)
        return f"{reason} The endpoint said: {outcome.cause}" if reason and isinstance(outcome, Fault) else reason

    results = {key: explained(key, reply) for key, reply in ledger.replies(budget.recall)}
    counts.update(result.status for result in results.values())
    if reason := too_many_unusable(counts, total, settings):
        raise StageError(reason)
    if missing := [key for key in ledger.rows if key not in results]:
        from nodelore.text.endpoint.dispatch import Dispatcher

        dispatcher = Dispatcher(settings, ledger, budget, watch)
        dispatcher.send(missing)
        unanswered = dispatcher.unanswered
        results |= {key: explained(key, reply) for key, reply in ledger.replies() if key not in results}
    if len(unanswered) > settings.max_unanswered * total:
        raise StageError(
            f"{len(unanswered):,} of {total:,} prompts got no reply ({unanswered.popitem()[1].cause}). "
            "Resume to ask for those alone, or accept a share of them with --set explain.max_unanswered=0.01."
        )
    return [results.get(key) or Explained(None, "rejected" if key in rejected else "unanswered") for key in ledger.keys]


def too_many_unusable(counts: Counter[str], total: int, settings: ExplainSettings) -> str | None:
    """Why the job should stop, if it has failed already or plainly will. Prompts go in hash order: a fair sample."""
    unusable, seen, share = sum(counts[status] for status in UNUSABLE), counts.total(), settings.max_fallbacks
    failed = unusable > share * total and (unusable > FEW or unusable == total)
    if not failed and not (seen >= TRIAL and unusable > (1 + share) / 2 * seen):
        return None
    commonest = max(UNUSABLE, key=lambda status: counts[status])
    return (
        f"{unusable:,} of {seen:,} replies are unusable, mostly {commonest.replace('_', ' ')}. "
        f"{UNUSABLE[commonest]}; or accept more with --set explain.max_fallbacks=1."
    )


def estimate_endpoint(subjects: Sequence[str], settings: ExplainSettings, store: Store) -> dict[str, Any]:
    ledger, price = ledger_for(subjects, settings, store), price_of(settings)
    missing = ledger.rows.keys() - (key for key, _ in ledger.replies())
    sent = sum(likely_tokens(ledger.prompt(ledger.rows[key])) for key in missing)
    written = len(missing) * min(REPLY_TOKENS[settings.mode], settings.max_tokens)
    minutes = (
        written / TOKENS_A_SECOND / settings.concurrency / 60,
        len(missing) / (settings.requests_per_minute or float("inf")),
        (sent + len(missing) * settings.max_tokens) / (settings.tokens_per_minute or float("inf")),
    )
    return {
        "requests": len(missing),
        "input_tokens": sent,
        "output_tokens": written,
        "cost_usd": price.of(sent, written) if price else None,
        "seconds": 60 * max(minutes),
    }
