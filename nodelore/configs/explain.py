"""Settings of the `explain` stage."""

from dataclasses import dataclass

from nodelore.configs.fields import Section, setting


@dataclass(frozen=True)
class ExplainSettings(Section):
    enabled: bool = setting(True, "Explain each node's terms. A URL or a file of replies turns this on.")
    url: str | None = setting(None, "An OpenAI-compatible endpoint. Without it, no text leaves the machine.")
    model: str | None = setting(None, "The endpoint's model.")
    replies: str | None = setting(None, "A table of ready replies, with columns `id` and `reply`.", keyed=False)
    max_cost: float = setting(5.0, "The most that a run may spend, in US dollars.", keyed=False, ge=0)
    local_model: str = setting("HuggingFaceTB/SmolLM2-135M-Instruct", "The embedded model that defines terms.")
