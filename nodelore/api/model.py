"""A trained model, for new nodes and for search."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from nodelore.api.options import Options, Table, changes_of
from nodelore.configs.loader import stated_by
from nodelore.errors import InputError
from nodelore.graph.randomness import node_keys
from nodelore.storage.readers import NewNodes, read_new, to_tables
from nodelore.storage.readers.class_names import read_class_names
from nodelore.storage.readers.labels import as_classes
from nodelore.storage.schemas import SCHEMAS
from nodelore.storage.writers import check_target, write_table
from nodelore.tasks import tables
from nodelore.tasks.explain.replies import explain_from_file
from nodelore.tasks.using import search
from nodelore.tasks.using.evidence import evidence
from nodelore.tasks.using.prediction import Annotated, Scorer

TABLES = ("predictions", "probabilities", "embeddings", "links", "annotations")
OF_TRAINING = ("preset", "config", "dataset", "data_dir", "bfs", "shots", "time_limit", "refit")


class Scores:
    """Everything about some new nodes. Each table is computed when first used."""

    def __init__(self, scorer: Scorer, new: NewNodes, sources: list[Path]) -> None:
        self._scorer, self._new, self._sources = scorer, new, sources
        self._explain = scorer.settings.explain
        self.notes: list[str] = new.notes + scorer.caution(explained=bool(self._explain.url or self._explain.replies))

    @cached_property
    def predictions(self) -> pl.DataFrame:
        """id, label, split, predicted and confidence, as in a run's predictions."""
        classes = self._scorer.classes
        labels = as_classes(self._new.labels, () if classes is None else classes, self._scorer.settings.data)
        given = pl.DataFrame({"id": self._new.ids, "label": labels}).with_columns(split=pl.lit(None, pl.String))
        return tables.prediction_table(given, self._probabilities, classes)

    @cached_property
    def probabilities(self) -> pl.DataFrame:
        """id, class and probability of each node's likeliest classes."""
        classes, top = self._scorer.classes, self._scorer.settings.export.top_classes
        if self._probabilities is None or classes is None:
            return pl.DataFrame(schema=SCHEMAS["probabilities"])
        return tables.probability_table(self._new.ids, self._probabilities, classes, top)

    @cached_property
    def embeddings(self) -> pl.DataFrame:
        """id and embedding, in the space of the run's embeddings."""
        if self._new.ids.is_empty():
            return pl.DataFrame(schema=SCHEMAS["embeddings"])
        return tables.embedding_table(self._new.ids, self._connections[0])

    @cached_property
    def links(self) -> pl.DataFrame:
        """source, target and score of each new node's likeliest missing links to known nodes."""
        if self._new.ids.is_empty():
            return pl.DataFrame(schema=SCHEMAS["missing_links"])
        return tables.with_ids(self._connections[1], self._new.ids, self._scorer.ids)

    @cached_property
    def annotations(self) -> pl.DataFrame:
        """id, degree, betweenness, role, hybrid_score and explanation."""
        if self._new.ids.is_empty():
            return pl.DataFrame(schema=SCHEMAS["annotations/nodes"] | {"explanation": pl.String})
        return pl.DataFrame({"id": self._new.ids}).hstack(self._annotated.annotations)

    def save(self, **paths: str | Path | None) -> list[str]:
        """Write tables by name, such as `predictions="new.csv"`, as .csv, .parquet or .jsonl. Gives the paths."""
        if unknown := paths.keys() - TABLES:
            raise InputError(f"There is no table {min(unknown)!r}. Choose from {', '.join(TABLES)}.")
        wanted = {name: Path(path).expanduser() for name, path in paths.items() if path}
        for name, path in wanted.items():
            check_target(path, self._sources, nested=name == "embeddings")
        for path, table in [(path, getattr(self, name)) for name, path in wanted.items()]:
            write_table(path, table)
        return list(map(str, wanted.values()))

    @cached_property
    def _annotated(self) -> Annotated:
        new, texts, replies = self._new, self._new.texts.to_list(), None
        if self._explain.replies:
            replies = [found for found, _ in explain_from_file(new.ids.to_list(), texts, self._explain)]
        return self._scorer.annotate(node_keys(new.ids), texts, new.source, new.target, replies=replies)

    @cached_property
    def _probabilities(self) -> np.ndarray | None:
        return self._scorer.classify(self._annotated.view) if len(self._new.ids) else None

    @cached_property
    def _connections(self) -> tuple[np.ndarray, pl.DataFrame]:
        return self._scorer.connect(self._annotated.view)


class Model:
    """See `load`."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.model_id: str = scorer.saved.description["model_id"]
        self.classes: list[str] = [] if scorer.classes is None else scorer.classes.to_list()

    def __repr__(self) -> str:
        return f"Model(model_id={self.model_id!r}, nodes={len(self._scorer.ids)}, classes={len(self.classes)})"

    def predict(self, nodes: Table, edges: Table = None) -> pl.DataFrame:
        """Label new nodes, linked to known ones, to each other or to nothing. Known ids are skipped."""
        return self.score(nodes, edges).predictions

    def score(self, nodes: Table, edges: Table = None) -> Scores:
        """Like `predict`, with probabilities, embeddings, links, annotations and notes too."""
        columns, data = self._scorer.saved.description["columns"], self._scorer.settings.data
        given = to_tables(nodes, edges)
        sources = [self._scorer.saved.folder, *(Path(table) for table in given if isinstance(table, str))]
        return Scores(
            self._scorer,
            read_new(*given, columns, self._scorer.rows, data, self._scorer.parts["texts.parquet"]["text"]),
            sources,
        )

    def why(self, node: str) -> dict[str, Any]:
        """The evidence for a known node's prediction. It needs the run's whole output folder."""
        return evidence(self._scorer, self._scorer.saved.folder.parent, str(node))

    def search(
        self,
        text: str | None = None,
        *,
        like: str | None = None,
        top: int = 10,
        method: str | None = None,
        out: str | Path | None = None,
    ) -> pl.DataFrame:
        """id, score and text of the nodes nearest to a text, or to the node `like`, best first.

        `method` names an Odin of the model, whose vectors are then used. `out` is a file to write the table to.
        """
        if (text is None) == (like is None) or not isinstance(text or "", str):
            raise InputError("Give one string to search for, or a node's id as `like`.")
        find, query = (search.near_node, like) if text is None else (search.near_text, text)
        return self._listed(lambda: find(self._scorer, str(query), top, method), top, out)

    def rank(
        self,
        names: str | Path | Iterable[str],
        *,
        column: str | None = None,
        top: int = 10,
        method: str | None = None,
        out: str | Path | None = None,
        on_note: Callable[[str], None] = lambda note: None,
    ) -> pl.DataFrame:
        """id, rank, name and score of each node's nearest `names`: a list, a polars table or a file.

        `on_note` is told what was read. The other options are those of `search`.
        """
        listed, notes = read_class_names(names, column, self._scorer.settings.data)
        for note in notes:
            on_note(note)
        sources = [Path(names).expanduser()] if isinstance(names, str | Path) else []
        return self._listed(lambda: search.rank_names(self._scorer, listed, top, method), top, out, *sources)

    def _listed(self, find: Callable[[], pl.DataFrame], top: int, out: str | Path | None, *read: Path) -> pl.DataFrame:
        if not isinstance(top, int) or top < 1:
            raise InputError(f"--top is {top!r}. Ask for a whole number of results, at least 1.")
        if out:
            check_target(Path(out).expanduser(), [self._scorer.saved.folder, *read], nested=False)
        table = find()
        if out:
            write_table(Path(out).expanduser(), table)
        return table


def load(folder: str | Path, **options: Unpack[Options]) -> Model:
    """Open a run's output folder, or a copy of the `model` folder in it. No endpoint is contacted without `llm_url`."""
    if idle := [name for name in OF_TRAINING if options.get(name)]:
        raise InputError(f"The option {idle[0]!r} belongs to a run, and changes nothing in a trained model.")
    scorer = Scorer(folder, stated_by(None, changes_of(options)))
    if scorer.settings.explain.replies and not scorer.takes_replies:
        raise InputError("No method of this model reads an LLM's replies. Leave --llm-replies out.")
    return Model(scorer)
