"""What `search` prints."""

from typing import Any

from nodelore.cli import printing

SHOWN_ROWS, SHOWN_CHARACTERS = 30, 100


def found(outcome: dict[str, Any]) -> None:
    results = outcome["results"]
    if results:
        printing.table(list(results[0]), ([_cell(*entry) for entry in row.items()] for row in results))
    if outcome["out"]:
        printing.line(f"All {outcome['rows']:,} rows are in {outcome['out']}.")
    elif len(results) < outcome["rows"]:
        printing.line(f"These are the first of {outcome['rows']:,} rows. Write them all with --out FILE.")
    elif not results:
        printing.line("There is no other node.")


def _cell(column: str, value: Any) -> str:
    if column != "text":
        return f"{value:.3f}" if column == "score" else str(value)
    text = " ".join(value.split())
    return text[:SHOWN_CHARACTERS] + "..." * (len(text) > SHOWN_CHARACTERS)
