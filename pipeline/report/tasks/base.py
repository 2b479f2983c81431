"""What a task's part of the report supplies."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, TypeVar, cast

from pipeline.report.blocks import Section
from pipeline.report.evidence import Evidence
from pipeline.task.base import Task

T = TypeVar("T", bound=Task)


class TaskPage(ABC, Generic[T]):
    chance: ClassVar[tuple[str, float]]  # a metric, and what guessing scores on it

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.task = evidence, cast(T, evidence.task)

    @abstractmethod
    def key_metrics(self) -> list[str]:
        """Those to show by subgroup and by missing rate, the headline first."""

    @abstractmethod
    def sections(self) -> Iterator[Section]: ...

    def tolerance(self) -> float:
        """A loss in the headline metric that is too small to matter."""
        return 0.01

    def in_use(self) -> list[str]:
        """Sentences for the answer, on what the model does for those who act on it."""
        return []

    def about_scores(self) -> list[str]:
        """Sentences that a reader of the metrics needs."""
        return []


def page_of(evidence: Evidence) -> TaskPage[Task]:
    module = importlib.import_module(f"{__package__}.{evidence.task.name}")
    return cast(TaskPage[Task], module.Page(evidence))
