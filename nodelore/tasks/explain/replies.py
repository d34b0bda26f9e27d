"""Explanations from a file of ready replies."""

from collections.abc import Sequence

import polars as pl

from nodelore.configs.explain import ExplainSettings
from nodelore.errors import InputError
from nodelore.storage.readers import as_ids, read_table
from nodelore.text.replies import Explained, Reply, parse


def read_replies(source: str) -> pl.DataFrame:
    """The file's ids and replies, one row an id."""
    table = read_table(source)
    if missing := [name for name in ("id", "reply") if name not in table.columns]:
        raise InputError(f"{source} has no column {missing[0]!r}, only {table.columns}. Name them `id` and `reply`.")
    reply = table["reply"]
    if reply.dtype == pl.Struct:  # JSON Lines whose replies are objects
        reply = reply.struct.json_encode()
    elif reply.dtype.is_nested():
        raise InputError(f"{source}: the column `reply` holds lists. Give each node's reply as text.")
    table = pl.DataFrame({"id": as_ids(table["id"]), "reply": reply.cast(pl.String)}).drop_nulls().unique()
    if repeated := table.filter(pl.col("id").is_duplicated())["id"].min():
        raise InputError(f"{source}: id {repeated!r} has more than one reply. Keep one.")
    return table


def explain_from_file(ids: Sequence[str], texts: Sequence[str], settings: ExplainSettings) -> list[Explained]:
    replies = dict(read_replies(settings.replies or "").iter_rows())
    results = [
        parse(Reply(replies[node]), text, settings.reply_format) if node in replies else Explained(None, "missing")
        for node, text in zip(ids, texts, strict=True)
    ]
    statuses = {result.status for result in results}
    if statuses == {"missing"}:
        raise InputError(f"{settings.replies} has no reply for any node, such as {ids[0]!r}. Check its `id` column.")
    if statuses and statuses <= {"missing", "malformed"}:
        raise InputError(
            f"{settings.replies}: no reply maps terms to descriptions. For prose, --set explain.reply_format=text."
        )
    return results
