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
    sheet: str | None = setting(None, "The sheet to read, in a workbook with several.")
    edge_sheet: str | None = setting(None, "The sheet of links, when nodes and links are both in workbooks.")
    neighbours: str | None = setting(None, "A column that lists each node's neighbours by id.")
    unlabelled: tuple[str, ...] = setting((), "Labels that mean that a node has none.")
    positive: str | None = setting(None, "In cells with several labels, the one to learn: has it, or has not.")
    whole_labels: bool = setting(False, "Treat a cell with several labels as one class.")
    allow_unknown_ids: bool = setting(False, "Go on even if most links name ids that are not among the nodes.")
    encoding: str | None = setting(None, "The encoding of text files, such as cp1250. By default it is detected.")
    delimiter: str | None = setting(None, "The character between cells. By default it is detected.")
    quotes: bool | None = setting(None, "Whether quotation marks enclose cells. By default it is detected.")
    time_format: str | None = setting(None, "How the time column spells dates, such as %d/%m/%Y.")
    text_characters: int = setting(100_000, "Longer texts are cut to this length.", ge=1)
    max_cell_mb: int = setting(16, "A larger cell is refused.", ge=1, keyed=False)
    max_classes: int = setting(10_000, "More classes are refused.", ge=2, keyed=False)
    max_unpacked_mb: int = setting(256, "A file may unpack to this, or to 100 times its size.", ge=1, keyed=False)
    dataset: str | None = setting(None, "A benchmark to read instead of files.")
    data_dir: str | None = setting(None, "A folder with the benchmark's files, instead of a download.", keyed=False)
    coarse: bool = setting(False, "Use the column coarse_label, or a benchmark's coarse classes.")
    dataset_split: int = setting(0, "Which of the benchmark's splits to use: the papers' run number.", ge=0, lt=2**32)
