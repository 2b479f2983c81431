"""Judging a network on rows that the answering members did not learn from."""

import math
from collections.abc import Callable

import numpy as np

from pipeline.model.folds import Examples, Folds
from pipeline.model.network import NAIM
from pipeline.predictor.hiding import hide_at_random
from pipeline.task.base import Head, Task

_MOST_ROWS = 5000
_MASKED_ROWS, _MOST_COPIES = 1000, 4


class Validation:
    """Views of the rows: first as they are, then masked. Few rows are masked in several ways."""

    def __init__(
        self, task: Task, head: Head, rows: Examples, folds: Folds, masked: bool, seed: int
    ) -> None:
        self.task, self.head, self.folds = task, head, folds
        rng = np.random.default_rng([seed, 0])
        sample = rows.rows(rng.permutation(len(rows.targets))[:_MOST_ROWS])
        self.rows = len(sample.targets)
        copies = min(_MOST_COPIES, math.ceil(_MASKED_ROWS / self.rows)) if masked else 0
        self.whole = slice(self.rows)
        self.masked = slice(self.rows, None) if copies else self.whole
        self.views = sample.rows(np.tile(np.arange(self.rows), copies + 1))
        self.views.values[self.rows :] = hide_at_random(self.views.values[self.rows :], 1, rng)
        self.views.weights[self.rows :] /= max(1, copies)

    def watching(self, network: NAIM) -> Callable[[], np.ndarray]:
        """Gives the distribution for each view, under the weights that `network` then has."""
        folds = np.unique(self.views.folds).tolist()
        places = [np.flatnonzero(self.views.folds == fold) for fold in folds]
        judges = [network.part(self.folds.judges(fold)) for fold in folds]

        def distribution() -> np.ndarray:
            result = np.empty((len(self.views.targets), self.head.width))
            for own, judge in zip(places, judges, strict=True):
                result[own] = judge.distribution(self.views.values[own], self.head)
            return result

        return distribution

    def losses(self, distribution: np.ndarray) -> np.ndarray:
        """Weighted, as [views of a row, rows]. The first view is the whole row."""
        weighted = self.head.losses(self.views.targets, distribution) * self.views.weights
        return np.asarray(weighted.reshape(-1, self.rows))

    def task_loss(self, answers: np.ndarray, views: slice) -> float:
        """The sum over some views of the loss that the task is scored by, such as squared error."""
        losses = self.task.row_losses(self.views.targets[views], answers)
        return float(np.nansum(losses * self.views.weights[views]))

    def scores(self, distribution: np.ndarray) -> dict[str, float]:
        """Those that these rows define."""
        answers = self.head.answers(distribution[self.whole])
        merit = self.task.merit(self.views.targets[self.whole], answers)
        weight = float(self.views.weights.sum(dtype=float)) or math.nan
        scores = {
            "validation_loss": float(self.losses(distribution).sum()) / weight,
            f"validation_{self.task.headline}": merit,
        }
        return {name: score for name, score in scores.items() if math.isfinite(score)}
