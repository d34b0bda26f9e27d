"""The commands that use a trained run."""

from nodelore.cli import printing, searching
from nodelore.cli.app import Trained, app
from nodelore.cli.options import Json, Machine
from nodelore.errors import InputError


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


@app.command(sort_key=6.5)
def search(
    folder: Trained,
    text: str | None = None,
    /,
    *,
    like: str | None = None,
    names: str | None = None,
    column: str | None = None,
    top: int = 10,
    method: str | None = None,
    out: str | None = None,
    methods: str | None = None,
    json: Json = False,
    options: Machine | None = None,
) -> None:
    """Find the nodes nearest to a text or to a node, or rank a list of class names for each node.

    Parameters
    ----------
    text
        The words to search for.
    like
        Search for nodes like the one with this id.
    names
        Rank these names for each node: a .txt file with one on each line, or a table with a column `name`.
    column
        The table's column of names, if it is called otherwise.
    top
        How many to list; 10 by default.
    method
        Use the vectors of this method of the model, such as light-odin.
    out
        Also write the results to this .csv, .parquet or .jsonl file.
    methods
        The outside methods that the model uses, as module:Class.
    """
    from nodelore import api

    if sum(given is not None for given in (text, like, names)) != 1:
        raise InputError('Give one of "some text", --like ID and --names FILE.')
    model = api.load(folder, **(options or Machine()).keywords() | {"methods": methods})
    notes: list[str] = []
    if names is None:
        table = model.search(text, like=like, top=top, method=method, out=out)
    else:
        table = model.rank(names, column=column, top=top, method=method, out=out, on_note=notes.append)
    shown = table if json or names is None else table.head(searching.SHOWN_ROWS)
    outcome = {"model_id": model.model_id, "rows": len(table), "results": shown.to_dicts(), "out": out, "notes": notes}
    printing.show(outcome, json, searching.found)
