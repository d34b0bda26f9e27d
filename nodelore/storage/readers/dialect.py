"""How a delimited text file is written: where its table starts, and what separates and quotes its cells."""

import re
import tempfile
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.storage.readers.header import LOOK_AHEAD
from nodelore.storage.readers.names import expected_names, plain
from nodelore.storage.readers.table import Request
from nodelore.storage.readers.unpacking import MB
from nodelore.storage.readers.wording import quote

SAMPLE = MB
# Blank lines, Excel's `sep=;` and SNAP's comments. A line such as `#1042,#1077` is data.
PREAMBLE = re.compile(rb'(?:(?:[ \t]*|"?sep=."?|[#%]+(?:[ \t][^\n]*)?)\n){0,1000}')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    escape: str | None = None


def table_start(content: bytes, settings: DataSettings) -> int:
    """Where the preamble ends. Its last line is kept if it is a header such as `# id,text,label`."""
    preamble = match[0] if (match := PREAMBLE.match(content)) else b""
    last = preamble[:-1].rpartition(b"\n")[2]
    return len(preamble) - (len(last) + 1 if _header_delimiter([last], settings) in (",", ";") else 0)


def _header_delimiter(lines: list[bytes], settings: DataSettings) -> str | None:
    """What separates the expected names in a header. It outweighs the rows, whose prose is full of commas."""
    expected = expected_names(settings)
    for line, delimiter in product(lines, ",;\t|"):
        if len({plain(cell) for cell in line[:10_000].decode(errors="ignore").split(delimiter)} & expected) > 1:
            return delimiter
    return None


def find_dialect(name: str, content: bytes, request: Request) -> Dialect:
    settings, sample = request.settings, _sample(content)
    given = (settings.delimiter or "").replace("\\t", "\t")
    if given and (len(given.encode()) > 1 or given in '"\r\n'):
        raise InputError(f"data.delimiter: {quote(given)} cannot separate cells. Give one character, such as ; or \\t.")
    known = given or _header_delimiter(sample.split(b"\n", LOOK_AHEAD)[:LOOK_AHEAD], settings)
    if not sample.strip() or (known and b'"' not in sample):
        return Dialect(known or ",", settings.quotes is not False)
    delimiter, quote_mark, escape, width = _sniff(name, sample, known)
    if width == 1 and request.wants_links and not known:
        delimiter = " "
    # Many tab-separated files quote nothing, and their quotation marks are text.
    quoted = delimiter != "\t" or quote_mark == '"' or b'"' not in sample
    return Dialect(delimiter, quoted if settings.quotes is None else settings.quotes, "\\" if escape == "\\" else None)


def _sample(content: bytes) -> bytes:
    """The first rows, cut outside any quotes."""
    if len(content) <= SAMPLE:
        return content
    lines = content[:SAMPLE].split(b"\n")[:-1]
    closed = [at for at, quotes in enumerate(accumulate(line.count(b'"') for line in lines), 1) if quotes % 2 == 0]
    return b"\n".join(lines[: closed[-1]] if closed else lines)


def _sniff(name: str, sample: bytes, delimiter: str | None) -> tuple[str, str, str, int]:
    """The delimiter, the quote, its escape and the number of columns."""
    import duckdb

    options = "header=false, all_varchar=true, comment='', null_padding=true, ignore_errors=true"
    query = f"SELECT Delimiter, Quote, Escape, len(Columns) FROM sniff_csv(?, {options}{', delim=?' * bool(delimiter)})"
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as connection:
        path = Path(folder, "sample.csv")
        path.write_bytes(sample)
        try:
            return connection.execute(query, [str(path), *filter(None, [delimiter])]).fetchall()[0]
        except duckdb.Error:
            raise InputError(
                f"{name}: its cells cannot be told apart. Check its quotes, or use --set data.delimiter=CHARACTER."
            ) from None
