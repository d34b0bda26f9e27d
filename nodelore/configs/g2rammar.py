"""Settings of G²rammar, the method `grammar`. Those of its annotations are `grammar.*` and `semantic.*`."""

from dataclasses import dataclass, field

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class PretrainSettings(Section):
    model: str = setting("distilbert/distilgpt2", "The backbone: any Hugging Face causal language model.")
    layers: int | None = setting(2, "Keep this many of its first layers; null keeps all.", ge=1)
    structural: bool = setting(True, "Tag walks with roles, edge strengths and patterns.")
    walks: int = setting(2, "Walks of one node in a sequence.", ge=1, le=1000)
    walk_length: int = setting(3, "Nodes in a walk (l).", ge=2, le=1000)
    rank: int = setting(8, "The rank of the first LoRA; 0 adds none.", ge=0)
    epochs: float = setting(3, "The most passes over the nodes, each on new walks; 0 skips pretraining.", ge=0)
    tokens_per_node: float | None = setting(30, "The cap on training tokens; null lifts it.", gt=0)
    batch: int = setting(16, "Sequences in a step.", ge=2)
    learning_rate: float = setting(1e-3, "The peak learning rate.", gt=0)


@dataclass(frozen=True)
class ClassifierSettings(Section):
    structural: bool = setting(True, "Tag walks with roles, edge strengths and patterns.")
    semantic: bool = setting(True, "Walk semantic edges too, tag edges INFORM or INDEP, and tag by hybrid scores.")
    hub_quantile: float = setting(0.8, "A hybrid HUB's score is above this quantile.", ge=0, le=1)
    text_tokens: int = setting(16, "Tokens of the node's own text.", ge=0)
    walks: int = setting(8, "Walks after the text (k).", ge=1, le=1000)
    walk_length: int = setting(3, "Nodes in a walk (l).", ge=2, le=1000)
    rank: int = setting(8, "The rank of the second LoRA; 0 adds none.", ge=0)
    epochs: float = setting(5, "The most passes over the training nodes, each on new walks.", gt=0)
    tokens_per_node: float | None = setting(160, "The cap on training tokens; null lifts it.", gt=0)
    batch: int = setting(16, "Sequences in a step.", ge=2)
    learning_rate: float = setting(1e-3, "The peak learning rate.", gt=0)
    dropout: float = setting(0.3, "Dropout on the vectors behind node tokens.", ge=0, lt=1)
    label_smoothing: float = setting(0.1, "Label smoothing.", ge=0, lt=1)


@dataclass(frozen=True)
class Classifying(ClassifierSettings):
    model: str = PretrainSettings.model


@dataclass(frozen=True)
class G2rammarSettings(Section):
    pretrain: PretrainSettings = field(default_factory=PretrainSettings)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)

    @property
    def classifying(self) -> Classifying:
        """The classifier's settings, with the backbone that was pretrained."""
        return Classifying(**vars(self.classifier), model=self.pretrain.model)
