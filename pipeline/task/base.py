"""What a task supplies to the rest of the product.

Targets are an array with one entry for each row. Answers are what a predictor says about rows:
[rows, width], with columns that the task defines, the same for every predictor.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.settings.data import Cell, Column, Data
from pipeline.settings.params import Decision
from pipeline.task.intervals import Design, Estimate, Interval
from pipeline.task.outcomes import Outcomes

if TYPE_CHECKING:
    from torch import Tensor

Thresholds = float | np.ndarray | None  # one for all rows or for each; None or NaN: none


class Metric(NamedTuple):
    title: str
    meaning: str
    direction: int = 1  # 1 if higher is better, -1 if lower, 0 if it has an ideal value


@dataclass(frozen=True)
class Head(ABC):
    """A network's output: a distribution over classes, bins of a number or spans of time.

    It is learned from the training targets. Tensors are [members, width, rows]. The loss is the
    cross-entropy between `completed(wanted(targets))` and `log_distribution(logits)`.
    """

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def wanted(self, targets: np.ndarray) -> np.ndarray:
        """What is known of each row's place in the distribution: [rows, width], float32."""

    @abstractmethod
    def first_logits(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The best logits for a network that knows nothing about the row."""

    @abstractmethod
    def losses(self, targets: np.ndarray, distribution: np.ndarray) -> np.ndarray:
        """Each row's loss under a distribution [rows, width]."""

    @abstractmethod
    def answers(self, distribution: np.ndarray) -> np.ndarray: ...

    def log_distribution(self, logits: "Tensor") -> "Tensor":
        return logits.log_softmax(1)

    def completed(self, wanted: "Tensor", log_distribution: "Tensor") -> "Tensor":
        """`wanted` as a distribution, where a row's outcome is known only in part."""
        return wanted


@dataclass(frozen=True, eq=False)
class Task(ABC):
    name: ClassVar[str]
    metrics: ClassVar[Mapping[str, Metric]]
    headline: ClassVar[str]  # the metric that models are compared by
    loss: ClassVar[str]  # the metric that breaks ties
    baselines: ClassVar[tuple[str, ...]]
    head_type: ClassVar[type[Head]]
    explained_name: ClassVar[str] = "prediction"  # what an explanation adds up to

    @classmethod
    @abstractmethod
    def read(
        cls, cells: pd.DataFrame, columns: list[Column], data: Data
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """From the target's columns: the task, which rows have a target, and those targets."""

    @abstractmethod
    def read_more(
        self, cells: pd.DataFrame, columns: list[Column], positive: Cell | None
    ) -> tuple[Self, np.ndarray, np.ndarray]:
        """The same for rows to score a fitted model on. `positive` overrides the stored label."""

    @abstractmethod
    def describe(self, targets: np.ndarray) -> str:
        """The targets in a phrase that singles out no row."""

    @abstractmethod
    def labels(self, targets: np.ndarray) -> dict[str, np.ndarray]:
        """The targets as users know them, by column."""

    @abstractmethod
    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Small whole numbers that splits keep in proportion. A row's depends on it alone."""

    @abstractmethod
    def evidence(self, targets: np.ndarray) -> float:
        """How much there is to learn from or test on, in rows of a rarer class."""

    @abstractmethod
    def check_learnable(self, targets: np.ndarray) -> None:
        """Refuse training rows that nothing can be learned from."""

    @abstractmethod
    def head(self, targets: np.ndarray) -> Head: ...

    @abstractmethod
    def row_losses(self, targets: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """A proper loss for each row, whose mean `loss` follows."""

    @abstractmethod
    def score(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, float]:
        """Every one of `metrics`; NaN where the rows do not define it."""

    @abstractmethod
    def estimates(
        self, targets: np.ndarray, answers: np.ndarray, thresholds: Thresholds = None
    ) -> dict[str, Estimate]:
        """The metrics that get an interval, the headline among them."""

    @abstractmethod
    def interval(
        self, metric: str, estimate: Estimate, targets: np.ndarray, design: Design
    ) -> Interval: ...

    @abstractmethod
    def merit(self, targets: np.ndarray, answers: np.ndarray) -> float:
        """The headline metric alone."""

    @abstractmethod
    def columns(self, answers: np.ndarray, thresholds: Thresholds) -> dict[str, np.ndarray]:
        """The prediction table that the command line and the server give back."""

    @abstractmethod
    def rival_targets(self, targets: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
        """Targets as a scikit-learn estimator takes them, if it learns from `trained_on`."""

    @abstractmethod
    def rival_answers(self, estimator: Any, inputs: Any, trained_on: np.ndarray) -> np.ndarray:
        """Answers from an estimator that was fitted on the targets `trained_on`."""

    @abstractmethod
    def outcomes(self) -> Outcomes:
        """How one row's answer reads, for sets, suggestions and the app."""

    def coarse(self, targets: np.ndarray) -> np.ndarray:
        """The targets as a few classes, numbered from 0, to look for leaks by."""
        return self.strata(targets)

    def other_columns(self) -> dict[str, str | None]:
        """What the targets are read from besides the target's own column, by setting."""
        return {}

    def watched_columns(self) -> list[str]:
        """Those of `columns` whose spread on new rows is compared with that in training."""
        return ["prediction"]

    def by_times(self, times: Sequence[float]) -> Self:
        """The task with its risks given by other times."""
        raise InputError(f"Times to predict by are for survival, and this is {self.name}.")

    def explained(self, answers: np.ndarray, thresholds: Thresholds, label: Any) -> np.ndarray:
        """For each row, the column of the answers that an explanation is about."""
        if label is not None:
            raise InputError(f"A {self.name} model has no classes, so none can be named.")
        return np.zeros(len(answers), np.intp)

    def choose_threshold(
        self, targets: np.ndarray, answers: np.ndarray, decision: Decision
    ) -> float | None:
        return self.threshold_without_rows(decision)

    def threshold_without_rows(self, decision: Decision) -> float | None:
        self.check_decision(decision)
        return None

    def check_decision(self, decision: Decision) -> None:
        if decision.threshold is not None:
            raise InputError("decision.threshold is for a target of two classes. Set it to null.")

    def row_weights(self, targets: np.ndarray, class_weight: Any) -> np.ndarray:
        if class_weight:
            raise InputError(f"class_weight is set, but a {self.name} model has no classes.")
        return np.ones(len(targets))

    def settings(self) -> dict[str, Any]:
        """What was worked out about the target, as settings under `data`."""
        return {"task": self.name}

    def rivals(self, names: list[str] | Literal["auto"]) -> list[str]:
        return list(self.baselines if names == "auto" else names)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    @classmethod
    def from_json(cls, facts: Mapping[str, Any]) -> Self:
        return cls(**{key: value for key, value in facts.items() if key != "name"})
