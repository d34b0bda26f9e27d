"""Every setting of a run. The defaults are the `standard` preset."""

from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal

from nodelore.configs.annotations import EmbedSettings, GrammarSettings, SemanticSettings
from nodelore.configs.data import DataSettings
from nodelore.configs.explain import ExplainSettings
from nodelore.configs.fields import Section, setting
from nodelore.configs.g2rammar import G2rammarSettings
from nodelore.configs.job import ClusterSettings, JobSettings
from nodelore.configs.links import LinkSettings
from nodelore.configs.methods import BlendSettings, LexicalSettings, MethodSettings
from nodelore.configs.odin import DeepOdinSettings, OdinSettings
from nodelore.configs.plm import StageSettings, TuningSettings

RANKING_EXAMPLES = {"link": 32, "retrieve": 16, "rerank": 32}  # in all, as in the Odin paper


@dataclass(frozen=True)
class SplitSettings(Section):
    val: float = setting(0.2, "The share of labels that a drawn split validates on.", ge=0, lt=0.5)
    test: float = setting(0.2, "The share of labels that a drawn split tests on.", ge=0, le=0.5)
    shots: int | None = setting(None, "Labels a class to train and to validate on; for ranking, examples in all.", ge=1)


@dataclass(frozen=True)
class TrainSettings(Section):
    methods: tuple[str, ...] = setting((), "The methods to train and blend.")
    without: tuple[str, ...] = setting((), "Methods to leave out of those.")
    import_path: tuple[str, ...] = setting((), "Folders to import a researcher's own methods from.")
    seed: int | None = setting(None, "The seed of the split and of training. Unset, it is `seed`.", ge=0, lt=2**31)
    explanations: bool = setting(True, "Methods may read explanations.")
    roles: bool = setting(True, "Methods may read roles and STRONG edges.")
    semantic: bool = setting(True, "Methods may read semantic edges.")
    refit: bool = setting(True, "Fit the cheap methods again, on validation labels too.")


@dataclass(frozen=True)
class ExportSettings(Section):
    top_classes: int = setting(20, "Classes listed for each node in probabilities.parquet.", ge=1)


@dataclass(frozen=True)
class CompareSettings(Section):
    task: Literal["classify", "link", "retrieve", "rerank"] = setting("classify", "What the methods are compared on.")
    held_out: float = setting(0.2, "The share of links that `link` holds out; half validate and half test.", gt=0, lt=1)
    seeds: int = setting(3, "Repeats, each with its own seed for the split and for training.", ge=1, le=1000)
    variants: dict[str, dict[str, Any]] | None = setting(None, "Named sets of changes; each method runs with each.")
    fixed: tuple[str, ...] = setting((), "Settings that no row's own preset changes: all those that you name.")
    refit: bool = setting(False, "Let the cheap methods refit on validation labels too.")


@dataclass(frozen=True)
class Settings(Section):
    preset: str = setting("standard", "The preset that the other settings start from.")
    stand_ins: tuple[str, ...] = setting((), "Where a paper's preset departs from the paper; the run repeats these.")
    seed: int = setting(0, "The seed of every random choice.", ge=0, lt=2**31)
    bfs: int | None = setting(None, "Keep a breadth-first subgraph of this many nodes.", ge=1)
    time_limit: float | None = setting(None, "Seconds. Whole steps are dropped to end in time.", gt=0)
    device: str = setting("auto", "auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "float32"] = setting("auto", "auto uses int8 and bfloat16 where they are faster.")
    threads: int | None = setting(None, "CPU threads. Unset, it is every core.", ge=1)
    data: DataSettings = field(default_factory=DataSettings)
    split: SplitSettings = field(default_factory=SplitSettings)
    explain: ExplainSettings = field(default_factory=ExplainSettings)
    grammar: GrammarSettings = field(default_factory=GrammarSettings)
    embed: EmbedSettings = field(default_factory=EmbedSettings)
    lexical: LexicalSettings = field(default_factory=LexicalSettings)
    semantic: SemanticSettings = field(default_factory=SemanticSettings)
    links: LinkSettings = field(default_factory=LinkSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    methods: MethodSettings = field(default_factory=MethodSettings)
    finetune: TuningSettings = field(default_factory=TuningSettings)
    stage: StageSettings = field(default_factory=StageSettings)
    g2rammar: G2rammarSettings = field(default_factory=G2rammarSettings)
    odin: DeepOdinSettings = field(default_factory=DeepOdinSettings)
    light_odin: OdinSettings = field(default_factory=OdinSettings)
    blend: BlendSettings = field(default_factory=BlendSettings)
    export: ExportSettings = field(default_factory=ExportSettings)
    compare: CompareSettings = field(default_factory=CompareSettings)
    job: JobSettings = field(default_factory=JobSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)

    @property
    def training_seed(self) -> int:
        return self.seed if self.train.seed is None else self.train.seed

    def section(self, dotted: str) -> Any:
        return reduce(getattr, dotted.split("."), self) if dotted else None
