"""The options that commands share. Their docstrings are their help."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from nodelore.errors import InputError

DATA, JOB, LLM, MACHINE = (
    Group.create_ordered(name)
    for name in (
        "Data (columns with the usual names need no option)",
        "Job",
        "LLM explanations",
        "Settings and machine",
    )
)
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document on standard output.")]


@Parameter(name="*")
@dataclass(kw_only=True)
class Machine:
    set: Annotated[list[str] | None, Parameter(group=MACHINE, metavar="KEY=VALUE")] = None
    """Change any setting, as in embed.tokens=128. Repeatable. An output folder's config.yaml lists them all."""
    device: Annotated[str | None, Parameter(group=MACHINE, metavar="NAME")] = None
    """auto (the default), cpu, cuda or cuda:N."""
    threads: Annotated[int | None, Parameter(group=MACHINE, metavar="N")] = None
    """CPU threads; every core by default."""

    def keywords(self) -> Any:
        """As the API takes them."""
        from nodelore.configs.loader import parse_assignments

        given = {name: value for name, value in asdict(self).items() if value is not None}
        if len(labels := given.pop("label", [])) > 1:
            raise InputError(
                f"--label was given {len(labels)} times ({', '.join(labels)}), and a run learns one label for each "
                "node. Run once for each column: the runs share all annotation."
            )
        if len(given.get("classes", [])) == 1:
            given["classes"] = given["classes"][0]  # names with commas between them
        settings = parse_assignments(given.pop("set", []))
        return given | {"settings": settings} | ({"label": labels[0]} if labels else {})


@Parameter(name="*")
@dataclass(kw_only=True)
class Endpoint(Machine):
    llm_url: Annotated[str | None, Parameter(group=LLM, metavar="URL")] = None
    """An OpenAI-compatible endpoint. Without it, no text leaves this machine."""
    llm_model: Annotated[str | None, Parameter(group=LLM, metavar="NAME")] = None
    """The endpoint's model."""
    llm_replies: Annotated[str | None, Parameter(group=LLM, metavar="FILE")] = None
    """A table of ready LLM replies, with columns id and reply."""
    max_cost: Annotated[float | None, Parameter(group=LLM, metavar="USD")] = None
    """The most to spend at the endpoint; 5 US dollars by default."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Cluster(Endpoint):
    ray: Annotated[str | None, Parameter(group=MACHINE, metavar="ADDRESS")] = None
    """The address of a Ray cluster to spread the work over, such as auto or 10.0.0.1:6379."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Job(Cluster):
    preset: Annotated[str | None, Parameter(group=JOB, metavar="NAME")] = None
    """fast (no fine-tuning; try it first), standard (the default), best (for a GPU), or paper-stage and the like."""
    methods: Annotated[str | None, Parameter(group=JOB, metavar="A,B")] = None
    """The methods to train, such as text,gcn,stage; the preset's by default."""
    time_limit: Annotated[str | None, Parameter(group=JOB, metavar="TIME")] = None
    """Such as 90s, 10m or 2h. Whole steps are dropped to end in time."""
    bfs: Annotated[int | None, Parameter(group=JOB, metavar="N")] = None
    """Keep a breadth-first subgraph of this many nodes."""
    shots: Annotated[int | None, Parameter(group=JOB, metavar="K")] = None
    """Train on this many labels a class, and validate on as many."""
    seed: Annotated[int | None, Parameter(group=JOB, metavar="N")] = None
    """The seed of every random choice."""
    refit: Annotated[bool | None, Parameter(group=JOB)] = None
    """Rebuild the glossary, vocabulary and thresholds, which an output folder's last run otherwise hands on."""
    config: Annotated[str | None, Parameter(group=MACHINE, metavar="FILE")] = None
    """A YAML file of settings, such as an earlier run's config.yaml."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Data(Job):
    id: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """The column of node ids."""
    text: Annotated[list[str] | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """A column of text. Repeat it to join several."""
    label: Annotated[list[str] | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """The one column of labels. A blank cell is an unlabelled node."""
    split: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """A column that says train, val or test. Without one, a split is drawn."""
    time: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """A column of dates or numbers: test on the newest labelled nodes."""
    group: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """A column whose groups each stay on one side of the split."""
    source: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """The column of link sources."""
    target: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """The column of link targets."""
    neighbours: Annotated[str | None, Parameter(group=DATA, metavar="COLUMN")] = None
    """A column that lists each node's neighbours, in place of a table of links."""
    sheet: Annotated[str | None, Parameter(group=DATA, metavar="NAME")] = None
    """The sheet to read, in a workbook with several."""
    classes: Annotated[list[str] | None, Parameter(group=DATA, metavar="A,B")] = None
    """Class names, with commas between them or one option each. They classify even with no labels."""
    unlabelled: Annotated[list[str] | None, Parameter(group=DATA, metavar="LABEL")] = None
    """A label that means that a node has none, such as NULL. Repeatable."""
    positive: Annotated[str | None, Parameter(group=DATA, metavar="LABEL")] = None
    """Where cells hold several labels, the one to learn."""
    dataset: Annotated[str | None, Parameter(group=DATA, metavar="NAME")] = None
    """A benchmark to read instead of files; `nodelore datasets` lists them."""
    data_dir: Annotated[str | None, Parameter(group=DATA, metavar="DIR")] = None
    """A folder with the benchmark's files, instead of a download."""
    coarse: Annotated[bool | None, Parameter(group=DATA)] = None
    """Use the column coarse_label, or a benchmark's coarse classes."""
