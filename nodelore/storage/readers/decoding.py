"""Text in any common encoding, as UTF-8 with Unix line ends."""

import codecs

from nodelore.errors import InputError

# Other Latin code pages cannot be told from cp1252 with any confidence, so they must be named.
UNICODE = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
WINDOWS = ["cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949", "cp950"]


def to_utf8(name: str, content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text, and a note if its encoding is a guess."""
    notes = []
    if encoding is None:
        from charset_normalizer import from_bytes

        match = from_bytes(content, cp_isolation=UNICODE + WINDOWS, preemptive_behaviour=False).best()
        if match is None:
            raise InputError(
                f"{name} is not text in a common encoding, nor Parquet or xlsx. "
                "Save it as UTF-8, or name its encoding with --set data.encoding=NAME."
            )
        encoding = match.encoding
        if encoding not in UNICODE:
            notes.append(f"{name}: read as {encoding}. If letters look wrong, use --set data.encoding=NAME.")
    try:
        if encoding != "ascii" or not content.isascii():
            content = content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise InputError(f"data.encoding: {encoding} is not an encoding. Name one such as utf-8 or cp1250.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line} is not {encoding}. Use --set data.encoding=NAME.") from None
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes
