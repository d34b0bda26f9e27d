"""Settings of Odin and Light Odin. The baselines `backbone`, `plm` and `plm-sage` follow Light Odin's."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from nodelore.configs.fields import Section, setting

DEEP_ENCODER = "sentence-transformers/all-MiniLM-L12-v2"
AFTER_LAST = -1  # as a TG layer: a GraphSAGE step on the encoder's output


@dataclass(frozen=True)
class EncoderSettings(Section):
    model: str | None = setting(None, "The backbone: a BERT, RoBERTa or DistilBERT. Unset, it is `embed.model`.")
    graph_layers: tuple[int, ...] = setting((5,), "The TG layers, counted from 0. -1 aggregates after the last.")
    strategy: Literal["VA", "ME", "PE", "PG"] = setting("PG", "The graph token of the other layers.")
    hops: int | None = setting(None, "Keep a sample of this many hops in all layers. Unset, TG layers drop one.", ge=1)
    fanout: int = setting(5, "Neighbours sampled for a node in training.", ge=1)
    pooling: Literal["mean", "cls"] = setting("mean", "What stands for a node: its tokens' mean, or the first token.")
    emphasis: float | None = setting(30, "The graph token counts as this many texts; null is one token.", gt=0)
    temperature: float | None = setting(0.05, "Cosines are divided by this; null scores by dot product.", gt=0)
    tokens: int = setting(128, "Tokens of each text that are read for its vector.", ge=4)
    training_tokens: int = setting(64, "Tokens of each text that are read in training.", ge=4)
    frozen_layers: int | None = setting(4, "The word vectors and this many layers stay fixed; null trains all.", ge=0)
    dropout: bool = setting(False, "Keep the backbone's dropout.")
    epochs: float = setting(10, "The most passes over the links; 0 skips pretraining.", ge=0)
    links_per_node: float | None = setting(0.8, "The cap on links that pretraining sees; null lifts it.", gt=0)
    batch: int = setting(32, "Links in a step.", ge=2)
    learning_rate: float = setting(2e-4, "The backbone's peak learning rate.", gt=0)
    graph_rate: float = setting(3e-4, "The graph modules' peak learning rate.", gt=0)
    language_weight: float = setting(0.1, "The weight of masked language modelling; 0 masks no token.", ge=0)

    @property
    def cap(self) -> tuple[str, float | None]:
        return "pretraining links", self.links_per_node

    @property
    def scale(self) -> float:
        """What turns a dot product of two vectors into a logit."""
        return 1 / (self.temperature or 1)


@dataclass(frozen=True)
class DeepEncoderSettings(EncoderSettings):
    model: str | None = setting(None, "The backbone. Unset, it is `embed.model` if that is set, or else MiniLM-L12.")
    graph_layers: tuple[int, ...] = setting((11,), "The TG layers, counted from 0. -1 aggregates after the last.")
    frozen_layers: int | None = setting(10, "The word vectors and this many layers stay fixed; null trains all.", ge=0)


@dataclass(frozen=True)
class TuneSettings(Section):
    epochs: float = setting(3, "The most passes over a task's examples; 0 leaves the encoder as it is.", ge=0)
    examples_per_node: float | None = setting(1, "The cap on examples seen; null lifts it.", gt=0)
    batch: int = setting(16, "Examples in a step.", ge=2)
    learning_rate: float = setting(3e-5, "The backbone's peak learning rate.", gt=0)
    graph_rate: float = setting(3e-4, "The peak learning rate of the graph modules and the head.", gt=0)

    @property
    def cap(self) -> tuple[str, float | None]:
        return "examples", self.examples_per_node


@dataclass(frozen=True)
class OdinSettings(Section):
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    tune: TuneSettings = field(default_factory=TuneSettings)
    readout: float = setting(1, "The weight of its neighbours' vectors in a node's final one; 0 adds none.", ge=0)

    @property
    def model(self) -> str | None:
        return self.encoder.model

    @property
    def pretraining(self) -> EncoderSettings:
        """What pretraining depends on: reading more or fewer `tokens` afterwards does not repeat it."""
        return replace(self.encoder, tokens=EncoderSettings.tokens)

    @property
    def plm(self) -> "OdinSettings":
        """The backbone alone, tuned on the task."""
        return replace(self, readout=0).changed(graph_layers=(), strategy="VA", hops=None)

    @property
    def backbone(self) -> "OdinSettings":
        """The backbone alone, untrained."""
        return replace(self.plm, tune=replace(self.tune, epochs=0))

    @property
    def cascade(self) -> "OdinSettings":
        """The backbone, and then GraphSAGE."""
        return self.plm.changed(graph_layers=(AFTER_LAST,))

    def changed(self, **changes: Any) -> Self:
        """With these changes to the encoder."""
        return replace(self, encoder=replace(self.encoder, **changes))


@dataclass(frozen=True)
class DeepOdinSettings(OdinSettings):
    encoder: DeepEncoderSettings = field(default_factory=DeepEncoderSettings)
