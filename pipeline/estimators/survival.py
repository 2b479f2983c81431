"""NAIM for the time to an event, with the methods that scikit-survival's models have."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from pipeline.errors import InputError
from pipeline.estimators.base import NAIMEstimator
from pipeline.settings.data import Column
from pipeline.task.base import Task
from pipeline.task.censoring import concordance
from pipeline.task.survival import Survival, read_durations, read_events


@dataclass(kw_only=True, eq=False, repr=False)
class NAIMSurvival(NAIMEstimator):
    """Predicts when an event happens, from right-censored rows with gaps.

    `y` is scikit-survival's structured array, or two columns: the event, then the duration.
    `predict` is a risk score, higher for sooner. docs/settings.md lists the arguments.
    """

    task_type = Survival

    def predict_risk(
        self, X: Any, times: Sequence[float] | None = None, *, absent: Collection[str] = ()
    ) -> np.ndarray:
        """The probability of the event by each time, [rows, times]; by default, by `horizons_`."""
        answers, task = self._answers(X, absent), cast(Survival, self.model_.task)
        wanted = np.atleast_1d(np.asarray(task.horizons if times is None else times, float))
        if not (wanted >= 0).all():
            raise InputError(f"times must not be negative or missing, unlike {wanted.tolist()}.")
        if (wanted > task.times[-1]).any():
            warnings.warn(
                f"Follow-up ends at {task.times[-1]:g}. Later times get the risk by then.",
                stacklevel=2,
            )
        return task.risks(answers, wanted)

    def predict_set(
        self, X: Any, level: float = 0.9, *, absent: Collection[str] = ()
    ) -> np.ndarray:
        """Booleans [rows, horizons, 2]: whether no event, and the event, is possible by each."""
        return self._plausible(X, level, absent)

    @property
    def horizons_(self) -> list[float]:
        """Round times by which about a quarter, half and three quarters of the events happened."""
        return cast(Survival, self.model_.task).horizons

    def score(self, X: Any, y: Any) -> float:
        """Harrell's concordance."""
        return concordance(_as_targets(y), self.predict(X)).value

    def _read_targets(self, y: Any) -> tuple[Task, np.ndarray]:
        targets = _as_targets(y)
        return Survival.of(targets), targets


def _as_targets(y: Any) -> np.ndarray:
    frame = pd.DataFrame(y)
    if frame.shape[1] != 2:
        raise InputError(
            f"y must have two columns, the event and the duration, not {frame.shape[1]}."
        )
    if frame.iloc[:, 0].nunique() > 2 >= frame.iloc[:, 1].nunique():
        raise InputError("y's first column must be the event, and its second the duration.")
    labelled, happened, _ = read_events(frame.iloc[:, 0], Column(), None)
    if not labelled.all():
        raise InputError(f"y has {np.sum(~labelled)} missing events. Leave those rows out.")
    return np.column_stack([read_durations(frame.iloc[:, 1], Column()), happened])
