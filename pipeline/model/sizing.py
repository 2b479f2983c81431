"""Values for the settings left at `auto`, from the table's size and shape."""

import dataclasses
import math
from typing import Any

import numpy as np

from pipeline.model.recipes import RECIPES
from pipeline.settings.model import ModelSettings

_ROWS_TO_SEE = 850_000  # over all epochs
_FEW_CELLS = 90_000  # with more, recipes get fewer epochs
_MANY_FEATURES = 32
_FOLDS, _PATIENCE = 5, 30


def sized(
    settings: ModelSettings, rows: int, features: int, rarer_rows: float, has_validation: bool
) -> ModelSettings:
    automatic = (
        _for_recipes(rows, features)
        if settings.recipes
        else _for_one_fit(settings, rows, features, rarer_rows)
    )
    automatic |= {
        "d_embedding": _d_embedding(settings, features),
        "numeric_bins": 32 if rows < 10_000 else 128,
        "distillation": 0.45 if rows < 100_000 else 0.0,  # a few epochs cannot learn the noise
        # Many rows can tell exact values apart, such as fixed amounts. Noise would blur them.
        "noise": round(float(np.interp(rows, [10_000, 20_000], [0.04, 0])), 3),
        "recipes": list(RECIPES),
        "patience": _PATIENCE if has_validation or _asks_to_stop(settings) else None,
    }
    chosen = {name: value for name, value in automatic.items() if getattr(settings, name) == "auto"}
    return dataclasses.replace(settings, **chosen)


def _d_embedding(settings: ModelSettings, features: int) -> int:
    """In a wide table, short tokens are as accurate and give the head half the work."""
    if settings.layers:
        return settings.heads * math.ceil(8 / settings.heads)
    return 8 if features < _MANY_FEATURES else 4


def _asks_to_stop(settings: ModelSettings) -> bool:
    """Recipes otherwise run to their end. Stopping goes by single networks, and their mean does
    best long after each of them has begun to overfit."""
    is_plain = (settings.schedule, settings.monitor, settings.min_epochs) == (
        "one_cycle",
        "log_loss",
        0,
    )
    return not (settings.recipes and is_plain)


def _for_recipes(rows: int, features: int) -> dict[str, Any]:
    return {
        "batch_size": 2 * _batch_size(rows),
        "max_epochs": max(3, round(75 * min(1, _FEW_CELLS / (rows * features)) ** 0.5)),
        "members": _FOLDS,
        "head_dropout": 0.1,
    }


def _for_one_fit(
    settings: ModelSettings, rows: int, features: int, rarer_rows: float
) -> dict[str, Any]:
    evidence = math.log(max(1, rarer_rows))
    scarce, fair, plenty = np.log([300, 1200, 5000])
    # A hidden head learns sooner, and overfits sooner.
    most_epochs = np.interp(evidence, [scarce, fair], [30, 60]) if settings.d_head else 100
    dropout = np.interp(evidence, [scarce, fair, plenty], [0.5, 0.2, 0.1])
    return {
        "batch_size": _batch_size(rows),
        "max_epochs": round(min(most_epochs, max(3, _ROWS_TO_SEE / rows))),
        "members": 8 if rows * features < 200_000 else 4,
        "head_dropout": round(float(dropout), 2),
    }


def _batch_size(rows: int) -> int:
    return int(min(1024, max(32, 2 ** round(math.log2(2.6 * math.sqrt(rows))))))


def fold_count(settings: ModelSettings) -> int:
    """Into how many folds cross-fitting cuts the rows, given settings that are `sized`."""
    if settings.validation_fraction == "auto":
        return max(_FOLDS, int(settings.members))
    return max(2, round(1 / settings.validation_fraction)) if settings.validation_fraction else 0


def held_out_share(settings: ModelSettings, rows: int) -> float:
    """The share of rows to validate on, when `fit` is given no validation rows."""
    if settings.patience is None and settings.schedule == "one_cycle":
        return 0
    if settings.validation_fraction != "auto":
        return settings.validation_fraction
    # In a small table, the rows are worth more to train on than to stop by.
    return 0 if rows < 5000 else min(0.1, 5000 / rows)
