"""The stored record of an endpoint's replies, and of what each job has been charged for."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

from nodelore.configs.explain import ExplainSettings
from nodelore.storage.formats import key_of
from nodelore.storage.items import ItemCache, Journal, item_key
from nodelore.storage.store import Store
from nodelore.text.endpoint.address import base_of
from nodelore.text.replies import Reply


class Ledger:
    """A job is one set of prompts for one model. It keeps its name when resumed, so that its caps span attempts."""

    def __init__(self, store: Store, settings: ExplainSettings, count: int, prompt: Callable[[int], str]) -> None:
        url = settings.url or ""
        shared = key_of(base_of(url), urlsplit(url).query, settings.model, settings.parameters or {})
        self.cache, self.max_tokens = ItemCache(store, "replies", shared), settings.max_tokens
        self.journal, self.prompt = Journal(self.cache), prompt
        self.keys = [item_key(prompt(row)) for row in range(count)]
        self.rows = dict(sorted((key, row) for row, key in enumerate(self.keys)))  # equal prompts share a request
        name = hashlib.sha256()
        for key in self.rows:
            name.update(key)
        self.job = name.hexdigest()[:16]

    def replies(self, charge: Callable[[Reply], Any] = lambda reply: None) -> Iterator[tuple[bytes, Reply]]:
        """The stored replies to this job's prompts. `charge` is told of each request that this job has paid for.

        A reply that ended by itself serves under any `max_tokens`, so raising that repeats only those cut off.
        """
        charged = set()
        for entry, value in self.cache.scan():
            key = entry[:16]
            if key in self.rows:
                record = json.loads(value)
                reply = Reply(**record["reply"])
                if record["job"] == self.job and entry not in charged:
                    charged.add(entry)
                    charge(reply)
                if reply.finish != "lost" and (reply.finish != "length" or record["max_tokens"] >= self.max_tokens):
                    yield key, reply

    def add(self, key: bytes, reply: Reply) -> None:
        """Queue a record. Each has an entry of its own, as one prompt may be charged for more than once."""
        record = {"job": self.job, "max_tokens": self.max_tokens, "reply": reply._asdict()}
        self.journal.add(key + uuid.uuid4().bytes[:6], json.dumps(record).encode())
