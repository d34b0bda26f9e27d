"""Made-up results of a run, as `render` takes them."""

import numpy as np
import polars as pl

from nodelore.metrics.classification import wilson_interval

MARKUP = "</title></style>\"'><script>alert(1)</script><img src=x>$x^2$ {{ 7*7 }} &amp;"


def result(size=600, classes=("red", "green", "blue"), parts=("train", "val", "test", None), edges=True, prefix="n"):
    """Calibrated predictions for nodes that take the `parts` in turn; None is unlabelled."""
    random, rows = np.random.default_rng(0), np.arange(size)
    names = pl.Series(classes or [None], dtype=pl.String)
    truth, confidence = random.integers(len(names), size=size), 1 - 0.7 * random.random(size) ** 4
    guess = np.where(random.random(size) < confidence, truth, (truth + random.integers(1, 4, size)) % len(names))
    ids = pl.Series([f"{prefix}{row}" for row in rows])
    split = pl.Series(parts if classes else [None], dtype=pl.String)
    predictions = pl.DataFrame(
        {"id": ids, "label": names[truth], "split": split[rows % len(split)], "predicted": names[guess]}
    ).with_columns(
        label=pl.when(pl.col("split").is_not_null()).then("label"),
        confidence=pl.when(pl.col("predicted").is_not_null()).then(pl.Series(confidence, dtype=pl.Float32)),
        text=pl.col("id") + " is about nothing much, at some length." * 5,
    )
    degree = random.zipf(2, size) * edges
    wrong = predictions.filter(pl.col("label") != pl.col("predicted")).sort("confidence", descending=True)
    links = pl.DataFrame({"source": ids, "target": ids[(rows + 1) % size], "score": random.random(size)})
    tables = {
        "predictions": predictions,
        "suspect_labels": wrong.select("id", "label", "predicted", score="confidence"),
        "links": links.filter(pl.col("source") != pl.col("target")),
        "nodes": pl.DataFrame({"id": ids, "degree": degree, "role": np.where(degree > 4, "HUB", "REGULAR")}),
    }
    method = {"val_accuracy": None, "test_accuracy": 0.612, "seconds": 1.5, "weight": 0.5}
    summary = {
        "graph": {
            "nodes": size,
            "edges": int(degree.sum()),
            "classes": len(classes),
            "labelled": predictions["label"].count(),
        },
        "preset": "fast",
        "stages": [
            {"name": "ingest", "status": "computed", "seconds": 0.2},
            {"name": "explain", "status": "cached", "seconds": 200.0, "cost_usd": None},
        ],
        "test": _scores(predictions.filter(pl.col("split") == "test")),
        "leaderboard": [{"method": name} | method for name in ("gcn", "text") if classes],
        "notes": [f"{prefix}0 had no text."],
    }
    embedding = random.standard_normal((len(names), 16))[truth] + 0.5 * random.standard_normal((size, 16))
    return summary, tables, (embedding / np.linalg.norm(embedding, axis=1, keepdims=True)).astype(np.float16)


def _scores(test):
    if test.is_empty():
        return None
    right, nodes = (test["label"] == test["predicted"]).sum(), len(test)
    scores = {"accuracy": right / nodes, "interval": wilson_interval(right, nodes), "nodes": nodes}
    by_degree = [{"degree": "2-3", "nodes": nodes, "accuracy": right / nodes}]
    return scores | {"macro_f1": 0.8, "ece": 0.02, "majority_accuracy": 0.345, "by_degree": by_degree}


CASES = {
    "ordinary": {"size": 2000},
    "58 classes": {"size": 63_000, "classes": [f"section-{number}" for number in range(58)]},
    "1000 classes": {"size": 6000, "classes": [f"{'機械学習と自然言語処理' * 100}{number}" for number in range(1000)]},
    "long names": {"classes": ["W" * 500 + letter for letter in "abcdefgh"], "prefix": "W" * 500},
    "markup": {"classes": [MARKUP + "a", MARKUP + "b"], "prefix": MARKUP},
    "no labels": {"classes": ()},
    "class names alone": {"parts": [None]},
    "no test nodes": {"parts": ["train", "val"]},
    "no edges": {"edges": False},
    "three nodes": {"size": 3, "classes": ["yes", "no"]},
    "one node": {"size": 1, "classes": (), "edges": False},
}
