"""The commands that use a trained run."""

from typing import Annotated, Any

from cyclopts import Parameter

from nodelore.cli import printing, searching
from nodelore.cli.app import File, Name, Trained, command
from nodelore.cli.options import Endpoint, Json, Machine
from nodelore.errors import InputError

Outside = Annotated[
    str | None,
    Parameter(
        help="Your own methods that the model was trained with. None is imported unless named.", metavar="MODULE:CLASS"
    ),
]


@command(5, "FOLDER NODES [EDGES] --out FILE")
def predict(
    folder: Trained,
    nodes: str,
    edges: str | None = None,
    /,
    *,
    out: Annotated[str, Parameter(metavar="FILE")],
    embeddings: File = None,
    links: File = None,
    sheet: Name = None,
    methods: Outside = None,
    json: Json = False,
    options: Endpoint | None = None,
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
    """
    model = _load(folder, methods, options, sheet=sheet)
    scores = model.score(nodes, edges)
    files = scores.save(predictions=out, embeddings=embeddings, links=links)
    outcome = {"model_id": model.model_id, "nodes": len(scores.predictions), "files": files, "notes": scores.notes}
    printing.show(outcome, json, printing.predicted)


@command(6, "FOLDER ID")
def why(
    folder: Trained, id: str, /, *, methods: Outside = None, json: Json = False, options: Machine | None = None
) -> None:
    """Show the evidence for one node's prediction.

    Parameters
    ----------
    id
        The node's id.
    """
    printing.show(_load(folder, methods, options).why(id), json, printing.evidence)


@command(6.5, "FOLDER (TEXT | --like ID | --names FILE)")
def search(
    folder: Trained,
    text: str | None = None,
    /,
    *,
    like: Annotated[str | None, Parameter(metavar="ID")] = None,
    names: File = None,
    column: Name = None,
    top: Annotated[int, Parameter(metavar="N")] = 10,
    method: Name = None,
    out: File = None,
    methods: Outside = None,
    json: Json = False,
    options: Machine | None = None,
) -> None:
    """Find the nodes nearest to a text or to a node, or rank a list of class names for each node.

    Parameters
    ----------
    text
        The words to search for, in quotes.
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
    """
    if sum(given is not None for given in (text, like, names)) != 1:
        raise InputError('Give one of "some text", --like ID and --names FILE.')
    model = _load(folder, methods, options)
    notes: list[str] = []
    if names is None:
        table = model.search(text, like=like, top=top, method=method, out=out)
    else:
        table = model.rank(names, column=column, top=top, method=method, out=out, on_note=notes.append)
    shown = table if json or names is None else table.head(searching.SHOWN_ROWS)
    outcome = {"model_id": model.model_id, "rows": len(table), "results": shown.to_dicts(), "out": out, "notes": notes}
    printing.show(outcome, json, searching.found)


def _load(folder: str, methods: str | None, options: Machine | None, **more: Any) -> Any:
    from nodelore import api

    if methods and ":" not in methods:
        raise InputError(
            f"--methods {methods}: a trained model's methods are fixed. Here it only names classes of your own, "
            "as module:Class. To search by one method's vectors, use --method."
        )
    return api.load(folder, **(options or Machine()).keywords(), methods=methods or (), **more)
