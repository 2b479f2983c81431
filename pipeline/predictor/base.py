"""A predictor: a fitted model of any kind, with all that it needs to answer for new rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.predictor.calibration import missing_shares
from pipeline.predictor.encoding import Encoding
from pipeline.predictor.held_out import Choices
from pipeline.predictor.population import Population
from pipeline.predictor.shapley import shapley_values
from pipeline.predictor.suggestions import Option, Suggestions, suggest
from pipeline.table.schema import Features, Schema
from pipeline.task.base import Task

_TOO_OLD = (
    "This model is from an earlier release (format 1). It predicts as before, but must be trained "
    "again for sets and suggestions."
)
_NONE_HELD_OUT = (
    "This model held no rows out in training, so it cannot say how sure it is. Train it again on "
    "more rows, or with a `patience` and a `validation_fraction` above 0."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Predictor(ABC):
    schema: Schema
    task: Task
    encoding: Encoding
    choices: Choices
    population: Population | None = None  # None in format 1, and for rivals

    @abstractmethod
    def answer(self, values: np.ndarray) -> np.ndarray:
        """The task's answers, as float64, for encoded values [rows, features]."""

    def informative(self, values: np.ndarray) -> np.ndarray:
        """Which of the encoded cells tell it something."""
        return np.isfinite(values)

    def predict(self, features: Features) -> np.ndarray:
        return self.answer(self.encoding.encode(features))

    def predictions(
        self, features: Features, level: float | None = None, options: list[Option] | None = None
    ) -> pd.DataFrame:
        """The table that the command line and the server give back.

        With a `level` it says how sure each answer is, and with `options` what to measure next.
        """
        values = self.encoding.encode(features)
        answers = self.answer(values)
        columns = self.task.columns(answers, self.choices.threshold)
        if level is not None:
            columns |= self.task.outcomes().columns(self.plausible(values, answers, level))
        table = pd.DataFrame(columns)
        return table if options is None else table.join(self.suggest(values, options).columns())

    def plausible(self, values: np.ndarray, answers: np.ndarray, level: float) -> np.ndarray:
        """The task's sets or intervals, for encoded values and the answers to them."""
        if (calibration := self.choices.calibration) is None:
            raise InputError(_NONE_HELD_OUT if self.population else _TOO_OLD)
        outcomes = self.task.outcomes()
        limits = calibration.limits(outcomes, missing_shares(values), level)
        return outcomes.plausible(answers, limits)

    def suggest(self, values: np.ndarray, options: list[Option]) -> Suggestions:
        """What each option is worth to each encoded row."""
        if self.population is None:
            raise InputError(_TOO_OLD)
        return suggest(self, self.population, values, options)

    def explain(
        self, features: Features, label: Any = None, orders: int = 32
    ) -> tuple[np.ndarray, np.ndarray]:
        """An empty row's answer, [rows], and the Shapley values that lead from it to each row's,
        [rows, features]. Of classes, they are about `label`, or else the row's predicted one."""
        values = self.encoding.encode(features)
        chosen = self.task.explained(self.answer(values), self.choices.threshold, label)
        empty, contributions = shapley_values(self.answer, values, self.informative(values), orders)
        return empty[chosen], contributions[np.arange(len(values)), :, chosen]
