"""The tasks, by name."""

from collections.abc import Mapping
from typing import Any

from pipeline.task.base import Task
from pipeline.task.classification import Classification

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification,)}


def task_from_json(facts: Mapping[str, Any]) -> Task:
    return TASKS[facts["name"]].from_json(facts)
