"""Why a node got its prediction: what its log-odds lose when a neighbour or a word is taken away."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from nodelore.errors import InputError
from nodelore.graph.randomness import node_keys
from nodelore.tasks.using.prediction import Scorer

NEIGHBOURS, WORDS, SHOWN = 24, 40, 5  # the most that are tried, and shown


def evidence(scorer: Scorer, out: Path, node: str) -> dict[str, Any]:
    row = scorer.row(node)
    if scorer.classes is None:
        raise InputError(f"The run in {out} had no labels, so it made no prediction to explain.")

    def rows(name: str, *ids: str) -> list[dict[str, Any]]:
        try:
            return (
                pl.scan_parquet(out / f"{name}.parquet", glob=False)
                .filter(pl.col("id").is_in(ids))
                .collect()
                .to_dicts()
            )
        except (OSError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{out / name}.parquet cannot be read. `why` needs the run's whole output folder."
            ) from error

    (prediction,), explanation = rows("predictions", node), rows("annotations/explanations", node)[0]["explanation"]
    text, graph = scorer.parts["texts.parquet"]["text"][row], scorer.graph
    linked = np.setdiff1d(graph.undirected[[row]].indices, scorer.stale)
    linked = linked[np.argsort(-scorer.vectors[linked] @ scorer.vectors[row], kind="stable")[:NEIGHBOURS]]
    outgoing, incoming = (np.intersect1d(side[[row]].indices, linked) for side in (graph.outgoing, graph.incoming))
    column = scorer.classes.to_list().index(prediction["predicted"])

    def log_odds(text: str, without: int = -1) -> float:
        """With the node put back as a new one."""
        after, before = (1 + side[side != without] for side in (outgoing, incoming))
        source, target = np.append(np.zeros_like(after), before), np.append(after, np.zeros_like(before))
        values = scorer.classify(scorer.annotate(node_keys([node]), [text], source, target, row, [explanation]).view)
        assert values is not None
        return float(np.log(values[0, column] + 1e-12) - np.log(np.delete(values[0], column).sum() + 1e-12))

    whole = log_odds(text)
    neighbours = _strongest({scorer.ids[int(other)]: whole - log_odds(text, other) for other in linked})
    words = _strongest(
        {word: whole - log_odds(re.sub(rf"(?i)\b{word}\b", "", text)) for word in _telling(scorer, text)}
    )
    others = {other["id"]: other for other in rows("predictions", *neighbours)} if neighbours else {}
    return prediction | {
        "text": text,
        "classes": [
            {key: entry[key] for key in ("class", "probability")} for entry in rows("probabilities", node)[:SHOWN]
        ],
        "neighbours": [
            {"id": name, "label": others[name]["label"], "predicted": others[name]["predicted"], "weight": weight}
            for name, weight in neighbours.items()
        ],
        "words": [{"word": word, "weight": weight} for word, weight in words.items()],
        **{key: rows("annotations/nodes", node)[0][key] for key in ("role", "degree")},
        "explanation": explanation,
    }


def _telling(scorer: Scorer, text: str) -> list[str]:
    """The text's words with the most TF-IDF weight."""
    counts = pl.DataFrame({"term": re.findall(r"\w+", text.lower())}, {"term": pl.String}).group_by("term").len()
    weighted = counts.join(scorer.lexicon.vocabulary, on="term", how="left").fill_null(0)
    return weighted.sort(-pl.col("idf") * pl.col("len").sqrt(), "term")["term"].head(WORDS).to_list()


def _strongest(weights: dict[str, float]) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: -abs(item[1]))[:SHOWN])
