"""Settings of the missing links."""

from dataclasses import dataclass

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class LinkSettings(Section):
    count: int = setting(10, "Missing links to suggest for each node.", ge=0)
    candidates: int = setting(128, "Candidates that are ranked for each node, and never fewer than `count`.", ge=1)
