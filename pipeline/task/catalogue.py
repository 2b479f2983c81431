"""The tasks by name, and which one a table has."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Column, Data
from pipeline.table.labels import target_kind
from pipeline.task.base import Task
from pipeline.task.classification import Classification
from pipeline.task.regression import Regression
from pipeline.task.survival import Survival

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Survival)}


def task_from_json(facts: Mapping[str, Any]) -> Task:
    return TASKS[facts["name"]].from_json(facts)


def choose_task(cells: pd.Series, column: Column, data: Data, asking: bool) -> type[Task]:
    """As the settings say, or else as the target looks. Unless `asking`, doubt means classes."""
    if data.duration:
        if data.task not in (None, Survival.name):
            raise InputError(f"data.duration is for survival, but data.task is {data.task}.")
        return Survival
    if data.task or column.type == "numeric":
        return TASKS[data.task or Regression.name]
    kind = target_kind(cells, column)
    if kind == "either" and asking:
        raise InputError(
            f"the target {cells.name!r} holds a few different numbers, which could be classes or "
            "amounts. Say which: --task classification, or --task regression."
        )
    return Regression if kind == "amounts" else Classification
