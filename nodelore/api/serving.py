"""The forms that `serve` offers in Prefect's UI. Each field is the command line's option of the same name."""

from typing import Any, Literal

from pydantic import Field

from nodelore.api.comparing import comparison_options
from nodelore.api.options import changes_of, settings_for
from nodelore.configs.loader import parse_assignments, preset_names
from nodelore.errors import InputError
from nodelore.pipelines.form import Form
from nodelore.storage.runs import Run, to_resume
from nodelore.tasks.walk.undertaking import new_run, reopen

PRESETS: Any = Literal[tuple(preset_names())]


class OptionsForm(Form):
    def options(self) -> dict[str, Any]:
        """As the API takes them."""
        given = self.model_dump(exclude_defaults=True, exclude={"nodes", "edges", "out", "run", "seeds", "study"})
        refit = {"job.refit": True} if given.pop("refit", False) else {}
        return given | {"settings": parse_assignments(given.get("settings", [])) | refit}


class GraphForm(OptionsForm):
    nodes: str | None = None
    """The table of nodes: a URL, or a path on the machine where nodelore runs."""
    edges: str | None = None
    """The table of links. Without it, similar texts stand in."""
    out: str | None = None
    """The output folder. Without it, one is made under NODELORE_HOME."""
    preset: PRESETS | None = None
    """How much work to do: fast takes seconds, standard is the default, and best is meant for a GPU."""
    config: str | None = None
    """A YAML file of settings, such as a job file or an earlier run's config.yaml. These fields lie over it."""
    dataset: str | None = None
    """A benchmark to read instead of files, such as cora."""
    id: str | None = None
    """The column of node ids, if it is not named id."""
    text: list[str] | None = None
    """The columns of text, if there is not one named text. Several are joined."""
    label: str | None = None
    """The column of labels, if it is not named label. A blank cell is an unlabelled node."""
    split: str | None = None
    """A column that says train, val or test, if it is not named split. Without one, a split is drawn."""
    source: str | None = None
    """The column of link sources, if it is not named source."""
    target: str | None = None
    """The column of link targets, if it is not named target."""
    llm_url: str | None = None
    """An OpenAI-compatible endpoint to send the text to. Its key comes from the environment: never type one here."""
    llm_model: str | None = None
    """The endpoint's model."""
    max_cost: float | None = None
    """The most to spend at the endpoint, in US dollars."""
    settings: list[str] | None = None
    """Any other settings, each as section.key=value, such as embed.tokens=128."""

    def record(self, command: str, options: dict[str, Any]) -> Run:
        if self.edges and not self.nodes:
            raise InputError("There is a table of links but none of nodes. Fill in both.")
        return new_run(command, settings_for(self.nodes, self.edges, options), self.out)


class AnnotateForm(GraphForm):
    """Write explanations, roles, semantic edges and sentence vectors. Nothing is trained."""

    refit: bool = False
    """Fit the glossary, lexical basis, index and thresholds anew, though the output folder has them."""

    def fresh(self) -> Run:
        return self.record("annotate", self.options())


class RunForm(AnnotateForm):
    """Learn from a graph, and write labels, links, vectors, a report and a model."""

    methods: str | None = None
    """The methods to train, with commas between them. Without it, the preset's."""
    time_limit: str | None = None
    """Such as 90s, 10m or 2h. Whole steps are dropped to end in time."""

    def fresh(self) -> Run:
        return self.record("run", self.options())


class CompareForm(GraphForm):
    """Score methods side by side under one protocol, over several seeds."""

    methods: str | None = None
    """The methods to compare, with commas between them. stage@paper-stage gives a method its own preset."""
    seeds: int | None = Field(None, ge=1)
    """The number of repeats. Without it, 3."""
    study: str | None = None
    """A ready set of ablations or a sweep, such as stage-ablations."""

    def fresh(self) -> Run:
        return self.record("compare", comparison_options(self.options(), seeds=self.seeds, study=self.study))


class ResumeForm(OptionsForm):
    """Go on with a run that failed or was stopped, on the input that it started with."""

    run: str | None = None
    """The run's name, as the list of runs shows it. Without it, the last unfinished one."""
    max_cost: float | None = None
    """A new limit on spending at the LLM endpoint, in US dollars."""
    settings: list[str] | None = None
    """Settings to change, each as section.key=value."""

    def fresh(self) -> Run:
        return reopen(to_resume(self.run), changes_of(self.options()))

    def again(self, name: str) -> Run:
        return self.model_copy(update={"run": name}).fresh()


FORMS: dict[str, type[Form]] = {"run": RunForm, "annotate": AnnotateForm, "compare": CompareForm, "resume": ResumeForm}
