"""All that a report is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeline.model.predictor import NAIMPredictor
from pipeline.predictor.importance import Tested
from pipeline.settings.params import Params
from pipeline.table.masks import AS_COLLECTED
from pipeline.task.base import Task
from pipeline.task.dataset import Dataset
from pipeline.trial.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class Evidence:
    dataset: Dataset
    profile: Mapping[str, Any]  # of the dataset
    comparison: Comparison
    models: Mapping[str, NAIMPredictor]  # as published. The comparison's others are baselines.
    champion: str
    tested: Sequence[Tested]  # the champion's model of each fold
    how_tested: str
    params: Params | None  # None where a saved model is scored on new rows
    folds_are_groups: bool = False
    subgroups: Mapping[str, pd.Categorical] = field(default_factory=dict)  # for each row
    # Of new rows: how they differ from the training rows, and why their scores may mislead.
    shifts: Sequence[str] = ()
    unusual: Sequence[str] = ()
    doubts: Sequence[str] = ()

    @property
    def task(self) -> Task:
        return self.comparison.task

    @property
    def model(self) -> NAIMPredictor:
        return self.models[self.champion]

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.comparison.predictions if name not in self.models]

    @property
    def rows(self) -> np.ndarray:
        """The tested rows' places in the dataset."""
        return self.comparison.predictions[self.champion].rows

    @property
    def scores(self) -> dict[str, float]:
        """The champion's, as collected."""
        return self.comparison.as_collected[self.champion]

    @cached_property
    def as_collected(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tested rows' targets, and the champion's answers and thresholds for them."""
        return self.comparison.stacked(self.champion, AS_COLLECTED)

    @property
    def answers(self) -> dict[str, np.ndarray]:
        """Each model's, as collected."""
        return {name: own.as_collected for name, own in self.comparison.predictions.items()}

    @cached_property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        """metrics.json."""
        thresholds = {name: model.choices.threshold for name, model in self.models.items()}
        return self.comparison.metrics(thresholds)
