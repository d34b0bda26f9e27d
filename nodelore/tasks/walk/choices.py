"""The choices that settings leave open: which models, and which methods."""

from dataclasses import replace

from nodelore.configs.annotations import ENCODER, MULTILINGUAL_ENCODER
from nodelore.configs.odin import DEEP_ENCODER
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.models import registry
from nodelore.models.contract import Step
from nodelore.models.lookup import find_method
from nodelore.tasks import explain

TUNED = ("finetune", "stage")
PRESET_METHODS = {
    "fast": registry.FAST,
    "standard": (*registry.STANDARD, *TUNED),
    "best": (*registry.BEST, *TUNED, "grammar", "light-odin", "odin"),
}
RANKED = ("backbone", "bm25", "smooth", "sage", "plm", "plm-sage", "light-odin")  # a ranking task's usual rows


def resolve(settings: Settings, foreign_script: bool) -> Settings:
    """The settings with every model and method named."""
    encoder = settings.embed.model or (MULTILINGUAL_ENCODER if foreign_script else ENCODER)
    plm = replace(settings.stage.plm, model=settings.stage.plm.model or encoder)
    deep = settings.embed.model or (MULTILINGUAL_ENCODER if foreign_script else DEEP_ENCODER)
    return replace(
        settings,
        embed=replace(settings.embed, model=encoder),
        finetune=replace(settings.finetune, model=settings.finetune.model or encoder),
        stage=replace(settings.stage, plm=plm),
        odin=settings.odin.changed(model=settings.odin.model or deep),
        light_odin=settings.light_odin.changed(model=settings.light_odin.model or encoder),
        train=replace(settings.train, methods=method_names(settings)),
    )


def method_names(settings: Settings) -> tuple[str, ...]:
    """Checked, and without repeats."""
    ranks = settings.compare.task != "classify"
    names = dict.fromkeys(settings.train.methods or (RANKED if ranks else _of_preset(settings)))
    for name in (*names, *settings.train.without):
        if ranks:
            find_matcher(name, settings)
        elif name in registry.MATCHERS.keys() - registry.METHODS.keys():
            raise InputError(f"{name} does not classify. Compare it on --task link, retrieve or rerank.")
        else:
            find_method(name, settings.train.import_path)
    if kept := tuple(name for name in names if name not in settings.train.without):
        return kept
    raise InputError("No method is left to train. Name some with --methods.")


def find_matcher(name: str, settings: Settings) -> tuple[Step, ...]:
    """A method's steps for a ranking task."""
    if ":" in name:
        return (replace(find_method(name, settings.train.import_path).steps[0], name="match"),)
    if name not in registry.MATCHERS:
        raise InputError(
            f"{name!r} gives no vectors for --task {settings.compare.task}. Choose from "
            f"{', '.join(registry.MATCHERS)}, or name a class as module:Class."
        )
    return registry.MATCHERS[name]


def _of_preset(settings: Settings) -> tuple[str, ...]:
    """Explanations that were asked for get a method that reads them, even in `fast`."""
    reading = ("explained",) if explain.is_on(settings.explain) and settings.train.explanations else ()
    return (*PRESET_METHODS.get(settings.preset, ()), *reading)
