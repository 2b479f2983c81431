"""Values for the settings left at `auto`, from the table's size."""

import dataclasses
import math

from pipeline.settings import ModelSettings


def sized(settings: ModelSettings, rows: int, features: int) -> ModelSettings:
    batch = settings.batch_size
    if batch == "auto":
        batch = _power_of_two(math.sqrt(rows) * 2.6, 32, 1024)
    steps = 3000
    automatic = {
        "batch_size": batch,
        "max_epochs": min(100, max(4, round(steps / math.ceil(rows / batch)))),
        "members": 4,
        "head_dropout": 0.2,
        "numeric_bins": 32,
    }
    chosen = {name: value for name, value in automatic.items() if getattr(settings, name) == "auto"}
    return dataclasses.replace(settings, **chosen)


def _power_of_two(near: float, least: int, most: int) -> int:
    return int(min(most, max(least, 2 ** round(math.log2(near)))))
