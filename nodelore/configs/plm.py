"""Settings of the methods that fine-tune a pretrained language model."""

from dataclasses import dataclass, field
from typing import Literal

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class TuningSettings(Section):
    model: str | None = setting(None, "The encoder to fine-tune. Unset, it is `embed.model`.")
    tokens: int = setting(64, "The token budget of one sequence.", ge=8)
    epochs: float = setting(4, "The most passes over the training nodes.", gt=0)
    tokens_per_node: float | None = setting(100, "The cap on training tokens; null lifts it.", gt=0)
    batch: int = setting(16, "Sequences in a step.", ge=1)
    learning_rate: float = setting(2e-4, "The encoder's peak learning rate.", gt=0)
    label_smoothing: float = setting(0.1, "Label smoothing.", ge=0, lt=1)
    dropout: bool = setting(False, "Keep the encoder's dropout, which slows a CPU by a third.")
    tune_embeddings: bool = setting(False, "Also train the word vectors, which enlarges the saved model.")


@dataclass(frozen=True)
class SelectorSettings(Section):
    text_tokens: int = setting(128, "Tokens of a node's own text that are candidates.", ge=1)
    explanation_tokens: int = setting(32, "Tokens of its explanation that are candidates.", ge=0)
    scores: Literal["learned", "head", "random"] = setting("learned", "Rank tokens by the selector, place or chance.")
    width: int = setting(64, "Dimensions of the two projections.", ge=1)
    beta: float = setting(0.1, "The weight of the KL term.", ge=0)
    sample_tokens: int = setting(200_000, "Token states held for training.", ge=1)
    epochs: int = setting(30, "The most passes over the sample.", ge=1)
    batch: int = setting(256, "Nodes in a step.", ge=1)
    learning_rate: float = setting(3e-3, "Learning rate.", gt=0)
    patience: int = setting(10, "Passes without a gain before stopping.", ge=1)


@dataclass(frozen=True)
class Selecting(SelectorSettings):
    model: str | None = None


@dataclass(frozen=True)
class WalkTuningSettings(TuningSettings):
    tokens: int = setting(128, "The token budget of one sequence.", ge=8)
    learning_rate: float = setting(1e-4, "The encoder's peak learning rate.", gt=0)
    walk_steps: int = setting(16, "Steps of the walk that gathers context.", ge=0)
    restart: float = setting(0.5, "The chance that a step returns to the target.", ge=0, le=1)
    target_shares: int = setting(3, "The target's quota, in units of a visited node's.", ge=1)


@dataclass(frozen=True)
class AggregatorSettings(Section):
    hidden: int = setting(64, "Hidden units.", ge=1)
    layers: int = setting(2, "GraphSAGE layers.", ge=1)
    dropout: float = setting(0.5, "Dropout.", ge=0, lt=1)
    epochs: int = setting(200, "The most epochs.", ge=1)
    learning_rate: float = setting(0.01, "Learning rate.", gt=0)
    patience: int = setting(30, "Epochs without a gain before stopping.", ge=1)
    whole_up_to: int = setting(
        50_000, "Above this many nodes, an epoch is three batches of sampled neighbourhoods.", ge=1
    )


@dataclass(frozen=True)
class StageSettings(Section):
    selector: SelectorSettings = field(default_factory=SelectorSettings)
    plm: WalkTuningSettings = field(default_factory=WalkTuningSettings)
    gnn: AggregatorSettings = field(default_factory=AggregatorSettings)

    @property
    def selecting(self) -> Selecting:
        """The selector's settings, with the encoder whose tokens it chooses."""
        return Selecting(**vars(self.selector), model=self.plm.model)
