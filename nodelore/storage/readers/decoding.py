"""Text in any common encoding, as UTF-8 with Unix line ends."""

import codecs

from nodelore.errors import InputError

WESTERN = "Windows-1252"


def to_utf8(name: str, content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text, and a note if its encoding is a guess."""
    notes = []
    if encoding is None:
        from chardet import EncodingEra, detect_all

        guesses = detect_all(content, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(content), prefer_superset=True)
        # English with a few accents fits several code pages about as well, and Windows-1252 is by far the commonest.
        found = max(guesses, key=lambda guess: guess["confidence"] * (1.25 if guess["encoding"] == WESTERN else 1))
        encoding = found["encoding"] or "utf-8"  # control characters, such as colour codes, pass for binary data
        if not encoding.lower().startswith("utf") and not content.isascii():
            notes.append(f"{name}: read as {encoding}. If letters look wrong, use --set data.encoding=NAME.")
    try:
        content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise InputError(f"data.encoding: {encoding} is not an encoding. Name one such as utf-8 or cp1250.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name}: line {line} is not text in {encoding}. "
            "Save the table as UTF-8, or name its encoding with --set data.encoding=NAME."
        ) from None
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes
