"""The commands that use a trained run."""

from nodelore.cli import printing
from nodelore.cli.app import Trained, app
from nodelore.cli.options import Json, Machine


@app.command(sort_key=5)
def predict(
    folder: Trained,
    nodes: str,
    edges: str | None = None,
    /,
    *,
    out: str,
    embeddings: str | None = None,
    links: str | None = None,
    sheet: str | None = None,
    methods: str | None = None,
    json: Json = False,
    options: Machine | None = None,
) -> None:
    """Label new nodes with a trained model.

    Parameters
    ----------
    nodes
        The new nodes, with the columns of the training run. Known ids are skipped.
    edges
        Their links, to known nodes or to each other.
    out
        The file of predictions: .csv, .parquet or .jsonl.
    embeddings
        Also write their vectors, to this .parquet or .jsonl file.
    links
        Also write their likeliest missing links, to this file.
    sheet
        The sheet to read, in a workbook with several.
    methods
        The outside methods that the model uses, as module:Class. Without this, no outside code is imported.
    """
    from nodelore import api

    model = api.load(folder, **(options or Machine()).keywords() | {"sheet": sheet, "methods": methods})
    scores = model.score(nodes, edges)
    files = scores.save(predictions=out, embeddings=embeddings, links=links)
    outcome = {"model_id": model.model_id, "nodes": len(scores.predictions), "files": files, "notes": scores.notes}
    printing.show(outcome, json, printing.predicted)


@app.command(sort_key=6)
def why(folder: Trained, id: str, /, *, methods: str | None = None, json: Json = False) -> None:
    """Show the evidence for one node's prediction.

    Parameters
    ----------
    id
        The node's id.
    methods
        The outside methods that the model uses, as module:Class.
    """
    from nodelore import api

    printing.show(api.load(folder, methods=methods or ()).why(id), json, printing.evidence)
