"""The options that commands share. Their docstrings are their help."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from nodelore.errors import InputError

DATA, JOB, LLM, MACHINE = (
    Group.create_ordered(name) for name in ("Data", "Job", "Explanations", "Settings and machine")
)
Json = Annotated[bool, Parameter(name="--json", help="Print one JSON document on standard output.")]


@Parameter(name="*")
@dataclass(kw_only=True)
class Machine:
    llm_url: Annotated[str | None, Parameter(group=LLM)] = None
    """An OpenAI-compatible endpoint. Without it, no text leaves this machine."""
    llm_model: Annotated[str | None, Parameter(group=LLM)] = None
    """The endpoint's model."""
    max_cost: Annotated[float | None, Parameter(group=LLM)] = None
    """The most to spend at the endpoint, in US dollars."""
    set: Annotated[list[str] | None, Parameter(group=MACHINE)] = None
    """Change any setting: section.key=value. Repeatable."""
    device: Annotated[str | None, Parameter(group=MACHINE)] = None
    """auto, cpu, cuda, cuda:N or mps."""
    threads: Annotated[int | None, Parameter(group=MACHINE)] = None
    """CPU threads; every core by default."""
    ray: Annotated[str | None, Parameter(group=MACHINE)] = None
    """The address of a Ray cluster to spread the work over, such as auto or 10.0.0.1:6379."""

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
class Job(Machine):
    preset: Annotated[str | None, Parameter(group=JOB)] = None
    """fast, standard (the default), best, or a paper's own, such as paper-stage."""
    methods: Annotated[str | None, Parameter(group=JOB)] = None
    """The methods to train, with commas between them; the preset's by default."""
    time_limit: Annotated[str | None, Parameter(group=JOB)] = None
    """Such as 90s, 10m or 2h. Whole steps are dropped to end in time."""
    bfs: Annotated[int | None, Parameter(group=JOB)] = None
    """Keep a breadth-first subgraph of this many nodes."""
    shots: Annotated[int | None, Parameter(group=JOB)] = None
    """Train on this many labels a class, and validate on as many."""
    seed: Annotated[int | None, Parameter(group=JOB)] = None
    """The seed of every random choice."""
    refit: Annotated[bool | None, Parameter(group=JOB)] = None
    """Fit the glossary, lexical basis and thresholds anew, rather than carry over the output folder's."""
    llm_replies: Annotated[str | None, Parameter(group=LLM)] = None
    """A table of ready LLM replies, with columns id and reply."""
    config: Annotated[str | None, Parameter(group=MACHINE)] = None
    """A YAML file of settings, such as an earlier run's config.yaml."""


@Parameter(name="*")
@dataclass(kw_only=True)
class Data(Job):
    id: Annotated[str | None, Parameter(group=DATA)] = None
    """The column of node ids."""
    text: Annotated[list[str] | None, Parameter(group=DATA)] = None
    """A column of text. Repeat it to join several."""
    label: Annotated[list[str] | None, Parameter(group=DATA)] = None
    """The column of labels. A blank cell is an unlabelled node."""
    split: Annotated[str | None, Parameter(group=DATA)] = None
    """A column that says train, val or test. Without one, a split is drawn."""
    time: Annotated[str | None, Parameter(group=DATA)] = None
    """A column of dates or numbers: test on the newest labelled nodes."""
    group: Annotated[str | None, Parameter(group=DATA)] = None
    """A column whose groups each stay on one side of the split."""
    source: Annotated[str | None, Parameter(group=DATA)] = None
    """The column of link sources."""
    target: Annotated[str | None, Parameter(group=DATA)] = None
    """The column of link targets."""
    neighbours: Annotated[str | None, Parameter(group=DATA)] = None
    """A column that lists each node's neighbours, in place of a table of links."""
    sheet: Annotated[str | None, Parameter(group=DATA)] = None
    """The sheet to read, in a workbook with several."""
    classes: Annotated[list[str] | None, Parameter(group=DATA)] = None
    """Class names, with commas between them or one option each. They classify even with no labels."""
    unlabelled: Annotated[list[str] | None, Parameter(group=DATA)] = None
    """A label that means that a node has none, such as NULL. Repeatable."""
    positive: Annotated[str | None, Parameter(group=DATA)] = None
    """Where cells hold several labels, the one to learn."""
    dataset: Annotated[str | None, Parameter(group=DATA)] = None
    """A benchmark to read instead of files; `nodelore datasets` lists them."""
    data_dir: Annotated[str | None, Parameter(group=DATA)] = None
    """A folder with the benchmark's files, instead of a download."""
    coarse: Annotated[bool | None, Parameter(group=DATA)] = None
    """Use the column coarse_label, or a benchmark's coarse classes."""
