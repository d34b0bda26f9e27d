"""The `predict` stage of `update`: results for today's graph from the model that an earlier run trained.

A node whose text is as the model knew it keeps its results. A new or edited one is scored as `predict` scores it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nodelore.configs.data import DataSettings
from nodelore.errors import InputError
from nodelore.graph.randomness import node_keys
from nodelore.storage.readers.labels import as_classes
from nodelore.storage.readers.wording import count, listing
from nodelore.tasks.stage import Output, Work
from nodelore.tasks.using.prediction import Scorer
from nodelore.tasks.views import as_graph, earlier_rows, edge_table


def run(work: Work, out: str, model_id: str, changes: Mapping[str, Any]) -> Output:
    ids, texts, known_ids = work["nodes"]["id"], work["texts"]["text"], work["trained/nodes"]["id"]
    rows, graph = earlier_rows(known_ids, ids), as_graph(work["edges"], len(ids))
    fresh = (work["trained/texts"]["text"].gather(rows) != texts).fill_null(True).to_numpy()
    then, now = rows.fill_null(0).to_numpy(), earlier_rows(ids, known_ids).cast(pl.Int64).fill_null(-1).to_numpy()
    stale = (now < 0) | fresh[now]  # the model's nodes that have been removed or edited

    embeddings = work["trained/embeddings"]["embedding"][then]
    values = work["trained/delivered"]["probabilities"][then] if "trained/delivered" in work else None
    links = work["trained/links"]
    links = links.filter(~stale[links["source"].to_numpy()])
    suggested = [(now[links["source"].to_numpy()], links)]
    labels, notes = _labels(work)
    if fresh.any():
        scorer, new = Scorer(out, changes), np.flatnonzero(fresh)
        scorer.stale = np.flatnonzero(stale)  # as of today, not of the folder's last update
        if scorer.saved.description["model_id"] != model_id:
            raise InputError(f"The model in {out} is not the one that the last run left there. Train it again.")
        numbers, touching = (
            np.where(fresh, fresh.cumsum() - 1, len(new) + then),
            fresh[graph.source] | fresh[graph.target],
        )
        ends = numbers[graph.source[touching]], numbers[graph.target[touching]]
        replies = work["explanations"]["explanation"][new].to_list() if "explanations" in work else None
        notes += scorer.caution(explained=bool(replies))
        view = scorer.annotate(node_keys(ids[new]), texts[new].to_list(), *ends, replies=replies).view
        if values is not None:
            values[new] = scorer.classify(view)
        embeddings[new], links = scorer.connect(view)
        suggested.append((new[links["source"].to_numpy()], links))

    def still_missing(source: np.ndarray, links: pl.DataFrame) -> pl.DataFrame:
        target = now[links["target"].to_numpy()]
        linked = graph.undirected[source, target] > 0 if len(source) else np.zeros(0, bool)
        return edge_table(source, target, score=links["score"]).filter((target >= 0) & (source != target) & ~linked)

    changed = {"added": ids.filter(rows.is_null()), "edited": ids.filter(rows.is_not_null() & pl.Series(fresh))}
    changed["removed"] = known_ids.filter(now < 0)
    files = {
        "changed.parquet": pl.concat(own.to_frame().with_columns(change=pl.lit(name)) for name, own in changed.items()),
        "links.parquet": pl.concat([still_missing(*part) for part in suggested]).sort("source", maintain_order=True),
        "embeddings.safetensors": {"embedding": embeddings},
        "parts.parquet": work["trained/parts"]["split"].gather(rows).set(pl.Series(fresh), None).to_frame(),
    }
    note = (
        f"The existing model scored {fresh.sum():,} new or edited nodes, and the other {(~fresh).sum():,} keep their "
        "predictions. The test scores are those from when it was trained."
    )
    files |= {"labels.parquet": labels} | ({} if values is None else {"outputs.safetensors": {"probabilities": values}})
    return Output(files, notes=[note, *notes])


def _labels(work: Work) -> tuple[pl.DataFrame, list[str]]:
    """Today's labels in the model's spelling, and a note on those that it cannot predict."""
    table, classes = work["labels"], work["classes"]["class"].to_list() if "classes" in work else []
    labels = as_classes(table["label"], classes, DataSettings())
    unknown = labels.filter(~labels.is_in(classes))
    note = (
        f"The model lacks the class of {count(len(unknown), 'labelled node')}: "
        f"{listing(unknown.unique(maintain_order=True))}. Train it again with `nodelore run`."
    )
    return table.with_columns(labels), [note] if len(unknown) else []
