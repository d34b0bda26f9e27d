"""Turning a model's raw reply into an explanation."""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

# Models that are given the STAGE paper's prompt define its words as if they were the text's.
ECHO = re.compile(r"named entity recognizer( \(ner\))?|xx|yy", re.IGNORECASE)
PAIR = re.compile(r"""\s*(['"])([^\n{}]{1,200}?)\1\s*:\s*(['"])(.*?)\3(?:\s*,\s*(?=['"}])|\s*(?=\}))""")
LONGEST = 20_000  # characters; repairing is slow on long junk


class Reply(NamedTuple):
    """A model's raw answer. Counts and cost are None where the server gave none."""

    text: str
    finish: str = "stop"  # the server's finish_reason, or "lost" for a request that may be billed but got no answer
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


class Fault(NamedTuple):
    """A request that got no reply."""

    kind: str  # "busy": slow down; "passing": try again; "rejected": this text will never do
    cause: str
    billable: bool = False  # the server may have done the work
    wait: float = 0.0  # seconds that the server asked for


class Explained(NamedTuple):
    explanation: str | None
    status: str = "ok"


def parse(reply: Reply, text: str, reply_format: str) -> Explained:
    """The explanation of `text` that a reply gives, or the reason why it gives none."""
    if unfinished := {"length": "cut_off", "content_filter": "filtered"}.get(reply.finish):
        return Explained(None, unfinished)
    return parse_terms(reply.text, text) if reply_format == "terms" else parse_text(reply.text)


def plain(text: str) -> str:
    """One line of valid Unicode."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", " ", text).split())


def without_thoughts(reply: str) -> str:
    """What follows a reasoning model's scratch work."""
    return reply.rpartition("</think>")[2].partition("<think>")[0]


def parse_text(reply: str) -> Explained:
    text = plain(without_thoughts(reply))
    return Explained(text) if text else Explained(None, "malformed")


def parse_terms(reply: str, text: str) -> Explained:
    """A mapping of terms to descriptions, as sentences. It may be JSON or Python, in a code fence or among prose."""
    reply = without_thoughts(reply)
    start, end = re.search(r"\[\s*\{|\{", reply), reply.rfind("}")
    if not start or not 0 < end - start.start() < LONGEST:
        return Explained(None, "malformed")
    mapping = literal(reply[start.start() : end + 1] + "]" * start[0].startswith("["))
    pairs = {plain(term): plain(description) for term, description in pairs_in(mapping)}
    pairs = {term: description for term, description in pairs.items() if term and re.search(r"\w", description)}
    if not pairs and mapping not in ({}, {"terms": []}, {"terms": {}}):
        return Explained(None, "malformed")
    sentences = [
        f"{term}: {description}{'' if description[-1] in '.!?。' else '.'}"
        for term, description in pairs.items()
        if not ECHO.fullmatch(term) or term.lower() in text.lower()
    ]
    return Explained(" ".join(sentences)) if sentences else Explained(None, "no_terms")


def literal(source: str) -> Any:
    """The value of JSON, of a Python dictionary with bare apostrophes, or of whatever json-repair can save."""
    with suppress(ValueError, RecursionError):
        return json.loads(source, strict=False)
    pairs, at = {}, 1
    while pair := PAIR.match(source, at):
        pairs[pair[2]], at = pair[4], pair.end()
    if pairs and at == len(source) - 1:
        return {unescaped(term): unescaped(description) for term, description in pairs.items()}
    import json_repair

    with suppress(ValueError, RecursionError):
        return json_repair.loads(source, skip_json_loads=True) or None
    return None


def unescaped(text: str) -> str:
    return re.sub(r"""\\(['"\\])""", r"\1", text)


def pairs_in(value: Any, depth: int = 0) -> list[tuple[str, str]]:
    """Terms with their descriptions, from a mapping, a list of records, or either inside a wrapper."""
    if depth > 3 or not isinstance(value, dict | list):
        return []
    if isinstance(value, list):
        return [pair for item in value for pair in pairs_in(item, depth + 1)]
    term, description = value.get("term", value.get("name")), description_in(value)
    if isinstance(term, str) and description:
        return [(term, description)]
    pairs = []
    for term, item in value.items():
        description = item if isinstance(item, str) else description_in(item)
        pairs += [(str(term), description)] if description else pairs_in(item, depth + 1)
    return pairs


def description_in(record: Any) -> str | None:
    found = record.get("description", record.get("definition")) if isinstance(record, dict) else None
    return found if isinstance(found, str) else None
