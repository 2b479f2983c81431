"""A predictor: a fitted model of any kind, with all that it needs to answer for new rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices
from pipeline.predictor.shapley import shapley_values
from pipeline.table.schema import Features, Schema
from pipeline.task.base import Task


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor(ABC):
    schema: Schema
    task: Task
    encoding: Encoding
    choices: Choices

    @abstractmethod
    def answer(self, values: np.ndarray) -> np.ndarray:
        """The task's answers, as float64, for encoded values [rows, features]."""

    def predict(self, features: Features) -> np.ndarray:
        return self.answer(self.encoding.encode(features))

    def predictions(self, features: Features) -> pd.DataFrame:
        """The table that the command line and the server give back."""
        return pd.DataFrame(self.task.columns(self.predict(features), self.choices.threshold))

    def explain(
        self, features: Features, label: Any = None, orders: int = 32
    ) -> tuple[np.ndarray, np.ndarray]:
        """An empty row's answer, [rows], and the Shapley values that lead from it to each row's,
        [rows, features]. Of classes, they are about `label`, or else the row's predicted one."""
        values = self.encoding.encode(features)
        chosen = self.task.explained(self.answer(values), self.choices.threshold, label)
        empty, contributions = shapley_values(self.answer, values, orders)
        return empty[chosen], contributions[np.arange(len(values)), :, chosen]
