"""Settings of the methods on frozen features, and of their blend."""

from dataclasses import dataclass

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class LexicalSettings(Section):
    components: int = setting(512, "LSA components.", ge=1)


@dataclass(frozen=True)
class NetworkSettings(Section):
    hidden: int = setting(256, "Hidden units.", ge=1)


@dataclass(frozen=True)
class BlendSettings(Section):
    folds: int = setting(5, "Folds of the linear model that scores training nodes.", ge=2)


@dataclass(frozen=True)
class LinkSettings(Section):
    count: int = setting(10, "Missing links to suggest for each node.", ge=0)
