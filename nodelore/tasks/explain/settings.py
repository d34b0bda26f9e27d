"""Checking the `explain` settings, and reducing them to those that the chosen source reads."""

from dataclasses import replace
from pathlib import Path

from nodelore.configs.explain import ExplainSettings
from nodelore.errors import InputError
from nodelore.text.prompts import PER_NODE, PER_TERM, SLOTS


def resolved(settings: ExplainSettings) -> ExplainSettings:
    """The settings with a definite mode and prompt. Those that go unread are reset, to stay out of the key."""
    check_combination(settings)
    if settings.replies:
        return ExplainSettings(mode="per_node", replies=settings.replies, reply_format=settings.reply_format)
    mode = settings.mode if settings.mode != "auto" else "per_node" if settings.url else "glossary"
    if mode == "glossary" and not settings.url:
        if settings.prompt or settings.prompt_file:
            raise InputError("The embedded glossary takes no prompt. Give --llm-url, or --set explain.mode=per_node.")
        return ExplainSettings(
            mode=mode, local_model=settings.local_model, terms=settings.terms, terms_per_node=settings.terms_per_node
        )
    unread = ["enabled", "prompt_file"]
    unread += ["terms", "terms_per_node"] if mode == "per_node" else ["reply_format"]
    unread += ["local_model", "local_batch"] if settings.url else ["model", "parameters", "max_fallbacks"]
    defaults = {name: getattr(ExplainSettings, name) for name in unread}
    return replace(settings, mode=mode, prompt=template(settings, mode), **defaults)


def check_combination(settings: ExplainSettings) -> None:
    if settings.url and settings.replies:
        raise InputError("Give either --llm-url or --llm-replies, not both.")
    if settings.url and not settings.model:
        raise InputError("--llm-url needs --llm-model: name a model that the endpoint serves.")
    if (settings.input_price is None) != (settings.output_price is None):
        raise InputError("Set both explain.input_price and explain.output_price, in dollars for a million tokens.")
    if settings.prompt and settings.prompt_file:
        raise InputError("Set either explain.prompt or explain.prompt_file, not both.")


def template(settings: ExplainSettings, mode: str) -> str:
    text = settings.prompt or (PER_NODE if mode == "per_node" else PER_TERM)
    if settings.prompt_file:
        try:
            text = Path(settings.prompt_file).expanduser().read_text("utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
            raise InputError(f"{settings.prompt_file}: {cause}. Check explain.prompt_file.") from None
    if SLOTS[mode] not in text:
        raise InputError(f"{settings.prompt_file or 'explain.prompt'}: the template has no {SLOTS[mode]}. Add one.")
    return text
