"""What the commands print. Users' text is shown as text: no markup is read, and no control character is sent."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def show(document: Any, as_json: bool, describe: Callable[[Any], None]) -> None:
    for note in document.get("notes", []) if isinstance(document, dict) else []:
        say(f"note: {note}", style="dim")
    if as_json:
        print(json.dumps(document, indent=1))
    else:
        describe(document)


def say(text: str, style: str = "", *, stderr: bool = True) -> None:
    _console(stderr).print(_plain(text), style=style, soft_wrap=True)


def line(text: str, style: str = "") -> None:
    say(text, style, stderr=False)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    grid = Table(*header, box=None, pad_edge=False)
    for column in grid.columns:
        column.overflow = "fold"
    for row in rows:
        grid.add_row(*(_plain(str(cell)) for cell in row))
    line("")
    _console(False).print(grid)
    line("")


def summary(run: dict[str, Any]) -> None:
    if "results" in run:
        comparison(run)
        return
    graph, test, llm = run["graph"], run["test"], run["llm"]
    if run["leaderboard"]:
        rows = (
            (
                row["method"],
                percent(row["val_accuracy"]),
                percent(row["test_accuracy"]),
                f"{row['weight']:.2f}",
                f"{row['seconds']:.1f}",
            )
            for row in run["leaderboard"]
        )
        table(["method", "validation", "test", "weight", "seconds"], rows)
    line(", ".join(f"{graph[part]:,} {part}" for part in ("nodes", "edges", "classes", "labelled")) + ".")
    if test:
        interval = " to ".join(map(percent, test["interval"]))
        line(f"Test accuracy {test['accuracy']:.1%} on {test['nodes']:,} nodes (95% interval {interval}).", "bold")
        line(f"Always guessing the commonest class gets {test['majority_accuracy']:.1%}.")
        line(f"Macro F1 {test['macro_f1']:.1%}, calibration error {100 * test['ece']:.1f} points.")
        bands = ", ".join(f"{band['accuracy']:.0%} with {band['degree']}" for band in test["by_degree"])
        line(f"Accuracy by a node's number of links: {bands}.")
    elif run["leaderboard"]:
        line("No test node has a label, so the accuracy is not measured.", "bold")
    if llm["requests"]:
        line(f"LLM: {llm['requests']:,} requests, cost {dollars(llm['cost_usd'])}.")
    counts = Counter(stage["status"] for stage in run["stages"])
    work = f"{counts['computed']} stages computed, {counts['cached']} cached"
    line(f"Run {run['run']} {run['status']} in {duration(run['seconds'])}: {work}.")
    line(f"The results are in {run['out']}" + ("; start with report.html." if run["model_id"] else "."))


def comparison(run: dict[str, Any]) -> None:
    from nodelore.report.comparison import cells, protocol

    header, rows = cells(run)
    table(header[:-4], (row[:-4] for row in rows))
    table([header[0], *header[-4:]], ([row[0], *row[-4:]] for row in rows))
    line(protocol(run))
    line(f"The table and its plot are in {run['out']}.")


def hidden_labels(hidden: Any) -> None:
    shown = hidden.gather_every(max(len(hidden) // 8, 1)).head(8).select("text", "predicted", "confidence", "label")
    rows = ((textwrap.shorten(text, 46), guess, percent(sure), truth) for text, guess, sure, truth in shown.iter_rows())
    table(["a docstring whose label was hidden", "predicted", "confidence", "truth"], rows)
    right = (hidden["predicted"] == hidden["label"]).mean()
    line(f"Of {len(hidden):,} hidden labels, {percent(right)} were predicted right.", "bold")


def plan(planned: dict[str, Any]) -> None:
    rows = (
        (s["name"], s["status"], duration(s["seconds"]) if s["status"] == "to do" else "") for s in planned["stages"]
    )
    table(["stage", "status", "estimate"], rows)
    if planned["dropped"]:
        line(f"The time limit would drop {', '.join(planned['dropped'])}.")
    if (llm := planned["llm"])["requests"]:
        tokens = f"{llm['input_tokens']:,} tokens in and {llm['output_tokens']:,} out"
        line(f"LLM: {llm['requests']:,} requests, about {tokens}, cost {dollars(llm['cost_usd'])}.")
    if planned["seconds"]:
        line(f"About {size(planned['memory_bytes'])} of memory at the peak, and {size(planned['disk_bytes'])} of disk.")
    line(f"About {duration(planned['seconds'])} in all." if planned["seconds"] else "Everything is cached.", "bold")


def predicted(outcome: dict[str, Any]) -> None:
    line(f"Scored {outcome['nodes']:,} new nodes, and wrote {', '.join(outcome['files'])}.")


def evidence(found: dict[str, Any]) -> None:
    line(f"{found['id']}: {found['predicted']} ({percent(found['confidence'])} confident)", "bold")
    line(textwrap.shorten(found["text"], 400))
    line(f"Given label: {found['label'] or 'none'}. Role: {found['role']}, with {found['degree']:,} links.")
    if found["explanation"]:
        line(f"Explanation: {textwrap.shorten(found['explanation'], 600)}")
    table(["class", "probability"], ((entry["class"], percent(entry["probability"])) for entry in found["classes"]))
    line("A weight is the log-odds that the prediction loses without that neighbour or word.")
    if found["neighbours"]:
        rows = (
            (n["id"], n["label"] or f"{n['predicted']} (predicted)", f"{n['weight']:+.2f}") for n in found["neighbours"]
        )
        table(["neighbour", "label", "weight"], rows)
    table(["word", "weight"], ((entry["word"], f"{entry['weight']:+.2f}") for entry in found["words"]))


def all_runs(runs: list[dict[str, Any]]) -> None:
    if not runs:
        line("There are no runs yet. Try `nodelore demo`.")
        return
    rows = ((run["run"], run["command"], run["status"], percent(run["accuracy"]), run["out"]) for run in runs)
    table(["run", "command", "status", "accuracy", "output"], rows)


def one_run(run: dict[str, Any]) -> None:
    table(
        ["stage", "status", "seconds"], ((stage["name"], stage["status"], stage["seconds"]) for stage in run["stages"])
    )
    if run["status"] == "completed":
        summary(run["summary"])
    else:
        line(f"Run {run['run']}: {run['status']}. {run['error'] or ''}")
    if run["status"] in ("failed", "interrupted"):
        line(f"To go on: nodelore resume {run['run']}")


def datasets(entries: list[dict[str, str]]) -> None:
    for entry in entries:
        line(entry["name"], "bold")
        line(f"  {entry['description']}\n  Source: {entry['source']}\n  Licence: {entry['licence']}")


def models(fetched: dict[str, Any]) -> None:
    for name, folder in fetched["models"].items():
        line(f"{name} is in {folder}")


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def dollars(value: float | None) -> str:
    return "unknown" if value is None else f"${value:.2f}" if value >= 0.1 else f"${value:.4f}"


def size(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def duration(seconds: float) -> str:
    return (
        f"{seconds:.1f} s"
        if seconds < 120
        else f"{seconds / 60:.1f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def _console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def _plain(text: str) -> str:
    return CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
