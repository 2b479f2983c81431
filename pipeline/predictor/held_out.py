"""Answers for training rows from a model that did not learn from them, and what they decide."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.predictor.calibration import Calibration, missing_shares
from pipeline.predictor.hiding import hide_at_random
from pipeline.settings.params import Decision
from pipeline.task.base import Task

_MASKED_ROWS = 4000  # fewer rows are masked in several ways
_MOST_COPIES = 8


class HeldOut(NamedTuple):
    """One entry for each view of a row: as it is, or with a random number of values hidden."""

    rows: np.ndarray  # positions among the rows that the learner was given
    targets: np.ndarray
    answers: np.ndarray
    is_whole: np.ndarray
    missing: np.ndarray  # the share of the view's cells that are missing

    @classmethod
    def of(
        cls,
        answer: Callable[[np.ndarray], np.ndarray],
        values: np.ndarray,
        targets: np.ndarray,
        rows: np.ndarray,
        seed: int,
    ) -> "HeldOut":
        copies = min(_MOST_COPIES, math.ceil(_MASKED_ROWS / len(rows)))
        masked = hide_at_random(np.tile(values, (copies, 1)), 1, np.random.default_rng(seed))
        views, each = np.concatenate([values, masked]), np.tile(np.arange(len(rows)), copies + 1)
        is_whole = np.arange(len(views)) < len(rows)
        return cls(rows[each], targets[each], answer(views), is_whole, missing_shares(views))

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: np.ndarray) -> "HeldOut":
        return HeldOut(*(part[kept] for part in self))

    def mean_of(self, score: Callable[[np.ndarray, np.ndarray], float]) -> float:
        """The mean of a score of targets and answers over the whole views and the masked ones."""
        views = self.where(self.is_whole), self.where(~self.is_whole)
        return float(np.mean([score(view.targets, view.answers) for view in views]))


@dataclass(frozen=True)
class Choices:
    """What was decided on held-out answers. It is stored with a model, so it holds no row."""

    threshold: float | None = None
    calibration: Calibration | None = None

    @classmethod
    def make(cls, task: Task, held_out: HeldOut | None, decision: Decision) -> "Choices":
        if held_out is None:
            return cls(task.threshold_without_rows(decision))
        whole = held_out.where(held_out.is_whole)
        return cls(
            task.choose_threshold(whole.targets, whole.answers, decision),
            Calibration.learn(task.outcomes(), held_out),
        )
