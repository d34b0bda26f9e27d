"""A run's summary as Markdown for Prefect's UI."""

import re
from typing import Any

from nodelore.report import comparison


def summary_markdown(summary: dict[str, Any]) -> str:
    if "results" in summary:
        return comparison.markdown(summary)
    graph, test = summary["graph"], summary["test"]
    lines = [f"## Run {summary['run']}: {summary['status']}", ""]
    lines += [f"{graph['nodes']:,} nodes, {graph['edges']:,} links and {graph['classes']:,} classes.", ""]
    lines += [f"The output folder is {as_text(summary['out'])}.", ""]
    if test:
        low, high = test["interval"]
        lines += [f"**Test accuracy {test['accuracy']:.1%}** ({low:.1%} to {high:.1%}) on {test['nodes']:,} nodes.", ""]
    for rows in filter(None, (summary["leaderboard"], summary["stages"])):
        table = [list(rows[0]), ["---"] * len(rows[0]), *([_cell(value) for value in row.values()] for row in rows)]
        lines += [*(f"| {' | '.join(cells)} |" for cells in table), ""]
    return "\n".join([*lines, *(f"- {as_text(note)}" for note in summary["notes"])])


def as_text(text: str) -> str:
    """A code span, in which neither Markdown, HTML nor a bare address means anything."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def _cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else _word(str(value))


def _word(text: str) -> str:
    """A method's name may be the user's own."""
    return text if re.fullmatch(r"[a-z0-9/]+", text) else as_text(text).replace("|", r"\|")
