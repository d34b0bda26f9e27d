"""A bounded, seeded search of a network's training settings on the validation labels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nodelore.configs.methods import NetworkSettings
from nodelore.models.contract import Arrays, Context, Labels

RANGES = {"dropout": (0.1, 0.8), "learning_rate": (1e-3, 2e-2), "weight_decay": (0.2, 10.0)}


def searched(
    settings: NetworkSettings, loss: Callable[[NetworkSettings], float], labels: Labels, context: Context
) -> tuple[NetworkSettings, Arrays]:
    """The best of `settings` and `settings.trials` others, with a record from which a refit takes the same."""
    if context.previous and "searched" in context.previous:
        values = context.previous["searched"].tolist()
    elif settings.trials and (labels.val >= 0).any():
        values = _best(settings, loss, context.seed)
    else:
        return settings, {}
    return _changed(settings, values), {"searched": np.array(values)}


def _best(settings: NetworkSettings, loss: Callable[[NetworkSettings], float], seed: int) -> list[float]:
    import optuna

    tried = [(loss(settings), [getattr(settings, name) for name in RANGES])]
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=4, seed=seed % 2**32))
        for _ in range(settings.trials):
            trial = study.ask()
            values = [trial.suggest_float(name, *ends, log=name != "dropout") for name, ends in RANGES.items()]
            tried.append((loss(_changed(settings, values)), values))
            study.tell(trial, tried[-1][0])
    finally:
        optuna.logging.set_verbosity(verbosity)
    return min(tried)[1]


def _changed(settings: NetworkSettings, values: list[Any]) -> NetworkSettings:
    return replace(settings, **dict(zip(RANGES, values, strict=True)))
