"""The choices that settings leave open: which models, and which methods."""

from dataclasses import replace

from nodelore.configs.annotations import ENCODER, MULTILINGUAL_ENCODER
from nodelore.configs.settings import Settings
from nodelore.errors import InputError
from nodelore.models import registry
from nodelore.models.lookup import find_method

TUNED = ("finetune", "stage")
PRESET_METHODS = {
    "fast": registry.FAST,
    "standard": (*registry.STANDARD, *TUNED),
    "best": (*registry.BEST, *TUNED, "grammar"),
}


def resolve(settings: Settings, foreign_script: bool) -> Settings:
    """The settings with every model and method named."""
    encoder = settings.embed.model or (MULTILINGUAL_ENCODER if foreign_script else ENCODER)
    plm = replace(settings.stage.plm, model=settings.stage.plm.model or encoder)
    classifier = replace(settings.g2rammar.classifier, model=settings.g2rammar.pretrain.model)
    return replace(
        settings,
        embed=replace(settings.embed, model=encoder),
        finetune=replace(settings.finetune, model=settings.finetune.model or encoder),
        stage=replace(settings.stage, plm=plm, selector=replace(settings.stage.selector, model=plm.model)),
        g2rammar=replace(settings.g2rammar, classifier=classifier),
        train=replace(settings.train, methods=method_names(settings)),
    )


def method_names(settings: Settings) -> tuple[str, ...]:
    """Checked, and without repeats."""
    names = dict.fromkeys(settings.train.methods or PRESET_METHODS.get(settings.preset, ()))
    for name in (*names, *settings.train.without):
        find_method(name, settings.train.import_path)
    if kept := tuple(name for name in names if name not in settings.train.without):
        return kept
    raise InputError("No method is left to train. Name some with --methods.")
