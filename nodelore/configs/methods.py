"""Settings of the methods on frozen features, and of their blend."""

from dataclasses import dataclass, field

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class LexicalSettings(Section):
    terms: int = setting(100_000, "The most terms in the vocabulary.", ge=1)
    components: int = setting(512, "LSA components.", ge=1)


@dataclass(frozen=True)
class NetworkSettings(Section):
    hidden: int = setting(256, "Hidden units.", ge=1)
    dropout: float = setting(0.4, "The share of inputs and hidden units dropped in training.", ge=0, lt=1)
    learning_rate: float = setting(5e-3, "AdamW's peak learning rate.", gt=0)
    weight_decay: float = setting(2.0, "AdamW's weight decay for 100 steps; longer fits spread it out.", ge=0)
    epochs: int = setting(15, "Passes over the training labels: 100 to 4,000 steps, and at least one a class.", ge=1)
    trials: int = setting(0, "Other settings to try on the validation labels, chosen by optuna.", ge=0)


@dataclass(frozen=True)
class GraphNetworkSettings(NetworkSettings):
    width: int = setting(256, "Principal components of the content that cross an edge.", ge=1)


@dataclass(frozen=True)
class DirectedSettings(GraphNetworkSettings):
    width: int = setting(128, "Principal components of the content that cross an edge.", ge=1)


@dataclass(frozen=True)
class LayerSettings(GraphNetworkSettings):
    hidden: int = setting(128, "Hidden units.", ge=1)


@dataclass(frozen=True)
class RidgeSettings(Section):
    penalty: float = setting(0.5, "The ridge penalty on squared weights.", gt=0)


@dataclass(frozen=True)
class MeansSettings(Section):
    name_weight: float = setting(2.0, "How many examples a class's name counts as.", gt=0)


@dataclass(frozen=True)
class MethodSettings(Section):
    text: NetworkSettings = field(default_factory=NetworkSettings)
    words: RidgeSettings = field(default_factory=RidgeSettings)
    means: MeansSettings = field(default_factory=MeansSettings)
    smooth: RidgeSettings = field(default_factory=RidgeSettings)
    explained: RidgeSettings = field(default_factory=RidgeSettings)
    directed: DirectedSettings = field(default_factory=DirectedSettings)
    gcn: GraphNetworkSettings = field(default_factory=GraphNetworkSettings)
    sage: LayerSettings = field(default_factory=LayerSettings)
    gat: LayerSettings = field(default_factory=LayerSettings)


@dataclass(frozen=True)
class BlendSettings(Section):
    pull: float = setting(20.0, "How firmly weights stay near those that each method earns alone.", ge=0)
    folds: int = setting(5, "Folds of the linear model that scores training nodes.", ge=2)
