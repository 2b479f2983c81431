"""Values for the settings left at `auto`, from the table's size and shape."""

import dataclasses
import math
from typing import Any

import numpy as np

from pipeline.settings.model import ModelSettings

_ROWS_TO_SEE = 850_000  # over all epochs


def sized(settings: ModelSettings, rows: int, features: int, rarer_rows: float) -> ModelSettings:
    evidence = math.log(max(1, rarer_rows))
    scarce, fair, plenty = np.log([300, 1200, 5000])
    # A hidden head learns sooner, and overfits sooner.
    most_epochs = np.interp(evidence, [scarce, fair], [30, 60]) if settings.d_head else 100
    automatic: dict[str, Any] = {
        "batch_size": min(1024, max(32, 2 ** round(math.log2(2.6 * math.sqrt(rows))))),
        "max_epochs": round(min(most_epochs, max(3, _ROWS_TO_SEE / rows))),
        "members": 8 if rows * features < 200_000 else 4,
        "numeric_bins": 32 if rows < 10_000 else 128,
        "head_dropout": round(
            float(np.interp(evidence, [scarce, fair, plenty], [0.5, 0.2, 0.1])), 2
        ),
    }
    chosen = {name: value for name, value in automatic.items() if getattr(settings, name) == "auto"}
    return dataclasses.replace(settings, **chosen)


def held_out_share(settings: ModelSettings, rows: int) -> float:
    """The share of rows to validate on, when `fit` is given no validation rows."""
    if settings.patience is None and settings.schedule == "one_cycle":
        return 0
    if settings.validation_fraction != "auto":
        return settings.validation_fraction
    # In a small table, the rows are worth more to train on than to stop by.
    return 0 if rows < 5000 else min(0.1, 5000 / rows)
