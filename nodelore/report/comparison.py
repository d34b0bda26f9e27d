"""A comparison as a table, in Markdown and Parquet, and as a plot."""

import io
import re
from typing import Any

import polars as pl

OPTIONAL = {"walk_nodes": "nodes", "raw_tokens": "raw tokens", "tokens": "tokens"}
OTHER_METRICS = {"link": ("mrr", "hits@10"), "retrieve": ("precision@1", "mrr"), "rerank": ("mrr",)}


def comparison_files(summary: dict[str, Any]) -> dict[str, Any]:
    return {"results.md": markdown(summary), "results.parquet": frame(summary), "results.png": plot(summary)}


def frame(summary: dict[str, Any]) -> pl.DataFrame:
    """A row for each result, with the protocol in every row."""
    rows = [{name: value for name, value in row.items() if name != "step_seconds"} for row in summary["results"]]
    table = pl.DataFrame(
        rows, schema_overrides={"values": pl.List(pl.Float64), "caps": pl.List(pl.String)}, infer_schema_length=None
    )
    return table.with_columns(metric=pl.lit(summary["metric"]), protocol=pl.lit(protocol(summary)))


def protocol(summary: dict[str, Any]) -> str:
    facts = summary["protocol"]
    sizes = ", ".join(f"{count:,} {part}" for part, count in facts["split"].items())
    shots = f", {facts['shots']} shots" if facts["shots"] else ""
    classes = f", {facts['classes']:,} {'coarse ' * facts['coarse']}classes" if facts["classes"] else ""
    return (
        f"Task {summary['task']}, {summary['metric']} in percent. Data {facts['data_hash']}: {facts['nodes']:,} nodes, "
        f"{facts['edges']:,} edges{classes}. "
        f"Split {facts['split_source']}{shots}: {sizes}. Trained on: {facts['trained_on']}. "
        f"Seeds {', '.join(map(str, facts['seeds']))}. Differences are from the first row, paired by seed."
    )


def cells(summary: dict[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows as people read them."""
    results = summary["results"]
    extra = {key: title for key, title in OPTIONAL.items() if any(row.get(key) for row in results)}
    others = OTHER_METRICS.get(summary["task"], ())
    header = ["method", summary["metric"], "difference", *others, "seconds", "peak MiB", *extra.values()]
    rows = [
        [
            name_of(row),
            _spread(row["mean"], row["std"], "", len(row["values"])),
            _spread(row["difference"], row["difference_std"], "+", len(row["values"])) if at else "",
            *(_spread(row[metric], 0, "", 1) for metric in others),
            _number(row["seconds"], 1),
            _number(row["peak_mb"], 0),
            *(_number(row[key], 1) for key in extra),
            *(row["backbone"], row["explanations"], ", ".join(row["caps"]) or "none", row["seeds"]),
        ]
        for at, row in enumerate(results)
    ]
    return [*header, "backbone", "explanations", "caps hit", "seeds"], rows


def markdown(summary: dict[str, Any]) -> str:
    header, rows = cells(summary)
    escaped = [[re.sub(r"([\\`*_<>\[\]|&!~$:])", r"\\\1", " ".join(cell.split())) for cell in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *escaped)]
    return "\n".join([*lines, "", protocol(summary), ""])


def plot(summary: dict[str, Any]) -> bytes:
    """Each row's mean and deviation, over its seeds' own scores."""
    from matplotlib.figure import Figure

    results = [row for row in reversed(summary["results"]) if row["values"]]
    figure = Figure(figsize=(7, 1.2 + 0.35 * len(results)), dpi=130, layout="constrained")
    axes = figure.subplots()
    for place, row in enumerate(results):
        axes.plot([100 * value for value in row["values"]], [place] * len(row["values"]), ".", color="0.6")
        axes.errorbar(100 * row["mean"], place, xerr=100 * row["std"], fmt="o", color="C0", capsize=3)
    axes.set_yticks(range(len(results)), [name_of(row) for row in results], parse_math=False)
    axes.set(
        xlabel=f"{summary['metric']} (%), data {summary['protocol']['data_hash']}", ylim=(-0.6, len(results) - 0.39)
    )
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


def name_of(row: dict[str, Any]) -> str:
    return f"{row['method']}, {row['variant']}" if row["variant"] else row["method"]


def _spread(mean: float | None, deviation: float, sign: str, seeds: int) -> str:
    return "-" if mean is None else f"{100 * mean:{sign}.1f}" + f" ± {100 * deviation:.1f}" * (seeds > 1)


def _number(value: float | None, digits: int) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"
