"""Values as the report words them: the templates' filters. The templates escape what these return."""

import re
import unicodedata

UNKNOWN = "–"
# Control characters, and the direction overrides that would reorder what follows them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def percent(share: float | None, digits: int = 1) -> str:
    """Never 0% or 100% for a share that only rounds to it."""
    if share is None:
        return UNKNOWN
    step = 10.0 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    return f">{1 - step:.{digits}%}" if 1 - step / 2 <= share < 1 else f"{share:.{digits}%}"


def number(count: float) -> str:
    return f"{count:,.0f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def excerpt(text: str | None, length: int = 160) -> str:
    """The start of a text, on one line."""
    text = " ".join(UNPRINTABLE.sub(" ", (text or "")[: 4 * length]).split())
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def name(text: str, length: int = 64) -> str:
    """An id or a class. A long one loses its middle, as such names often differ only at the end."""
    if any(unicodedata.east_asian_width(character) in "WF" for character in text[:length]):
        length //= 2  # such characters take twice the room
    if len(text) > length:
        text = f"{text[: length // 2]}…{text[1 - length // 2 :]}"
    return UNPRINTABLE.sub("\ufffd", text)


FILTERS = {function.__name__: function for function in (percent, number, counted, duration, dollars, excerpt, name)}
