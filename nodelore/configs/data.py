"""Settings that say where the graph is and how to read it."""

from dataclasses import dataclass

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class DataSettings(Section):
    nodes: str | None = setting(None, "The table of nodes.", keyed=False)
    edges: str | None = setting(None, "The table of links.", keyed=False)
    id: str | None = setting(None, "The column of node ids.")
    text: tuple[str, ...] = setting((), "The columns of text, which are joined.")
    label: str | None = setting(None, "The column of labels.")
    split: str | None = setting(None, "The column that says train, val or test.")
    time: str | None = setting(None, "A column of dates or numbers: the newest labelled nodes are tested.")
    group: str | None = setting(None, "A column whose groups each stay on one side of the split.")
    source: str | None = setting(None, "The column of link sources.")
    target: str | None = setting(None, "The column of link targets.")
    classes: tuple[str, ...] = setting((), "Class names. With no labels at all, the names alone classify.")
