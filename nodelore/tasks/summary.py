"""What a run found, gathered from its stages' manifests."""

from collections.abc import Mapping
from typing import Any

from nodelore.models.lookup import file_name
from nodelore.storage.store import Artifact, given_graph


def findings(history: Mapping[str, Artifact]) -> dict[str, Any]:
    """The part of summary.json that follows from the artifacts. Each stage shows what it took when it was computed."""
    # After `update`, the model's figures are those of the run that trained it.
    learning = ("trained/split", "trained/train/", "trained/evaluate")
    trained = {name.removeprefix("trained/"): done for name, done in history.items() if name.startswith(learning)}
    history = {name: done for name, done in history.items() if not name.startswith("trained/")} | trained
    facts = {name: artifact.facts for name, artifact in history.items()}
    graph, scores, blend = given_graph(history).facts, facts.get("evaluate", {}), facts.get("train/blend")
    stages = [{"name": name, "status": "computed", "seconds": round(done.seconds, 2)} for name, done in history.items()]
    leaderboard = [
        {
            "method": method,
            "val_accuracy": blend["val_accuracy"][method],
            "test_accuracy": scores.get("methods", {}).get(method),
            "seconds": round(
                sum(done.seconds for name, done in history.items() if name.split("/")[1:2] == [file_name(method)]), 2
            ),
            "weight": weight,
        }
        for method, weight in (blend["weights"] if blend else {}).items()
        if blend
    ]
    return {
        "graph": {name: graph[name] for name in ("nodes", "edges", "labelled")}
        | {"classes": facts.get("split", {}).get("classes", 0)},
        "split": {part: facts["split"][part] for part in ("train", "val", "test")} if "split" in facts else None,
        "stages": [stage | history[str(stage["name"])].usage for stage in stages],
        "test": scores.get("test"),
        "val_accuracy": blend["val_accuracy"]["blend"] if blend else None,
        "leaderboard": sorted(leaderboard, key=lambda row: (-(row["val_accuracy"] or 0), -row["weight"])),
        "ami_share": facts.get("semantic/ami", {}).get("share", 0.0),
        "approximations": {name: text for name, own in facts.items() if (text := _approximation(own))},
        "notes": [note for name, done in history.items() if name not in trained for note in done.notes],
    }


def _approximation(facts: Mapping[str, Any]) -> str:
    """How a stage spared itself work on a graph of this size."""
    return facts.get("approximation") or ", ".join(facts.get("caps", ()))
