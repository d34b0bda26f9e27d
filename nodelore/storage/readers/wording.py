"""How messages and notes show counts and users' values."""

import json
from collections.abc import Iterable
from itertools import islice


def quote(value: object) -> str:
    """A value in quotes, on one short line, with control characters spelled out."""
    text = str(value)
    return json.dumps(text if len(text) <= 60 else f"{text[:57]}...", ensure_ascii=False)


def listing(values: Iterable[object], most: int = 3) -> str:
    """The first few values, quoted."""
    first = list(islice(values, most + 1))
    return ", ".join(map(quote, first[:most])) + (" and more" if len(first) > most else "")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
